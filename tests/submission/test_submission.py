"""Archives that `pack` writes, under the real referees."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from luxkit.arena.match.bots import find_bot
from luxkit.arena.match.official import play_officially
from luxkit.arena.programs.archives import unpack
from luxkit.arena.replay import read_replay
from luxkit.bot.agent import NETWORK_TRACE, TRACE_VARIABLE
from luxkit.submission.check import check_archive
from luxkit.submission.pack import build_archive
from tests.helpers import luxkit, pipe_bot, play

pytestmark = pytest.mark.slow

KAGGLE_MATCH = """
import json, sys
from kaggle_environments import make
env = make("lux_ai_2021", configuration={"seed": 4, "width": 12, "height": 12})
env.run(sys.argv[1:])
json.dump(env.toJSON(), open("episode.json", "w"))
json.dump(env.logs, open("logs.json", "w"))
"""


def unpacked(name, folder):
    archive = Path(f"{folder}.tar.gz")
    archive.write_bytes(build_archive(find_bot(str(name)), archive.name))
    unpack(archive, Path(folder))
    return Path(folder, "main.py")


def test_a_packed_run_plays_as_the_run_does(run_folder):
    luxkit("pack", run_folder, "--out", "mine.zip")
    assert play("mine.zip", "rules").commands == play(run_folder, "rules").commands


def test_the_archive_wins_under_the_official_cli_from_either_seat(official):
    bots = [unpacked("dqn", "ours").absolute(), pipe_bot("pass").absolute()]
    for team in range(2):
        game = play_officially(
            bots[:: 1 - 2 * team], 4, 12, variables={TRACE_VARIABLE: "1"}, turn_seconds=10
        )
        assert game.complaints == []
        assert not any(rejection.is_mistake for rejection in game.replay.rejections)
        assert game.stderr[team].splitlines() == [NETWORK_TRACE] * game.replay.result.turns
        assert game.replay.result.winner == team


def test_two_versions_play_their_own_moves_in_one_kaggle_process(kaggle, run_folder, monkeypatch):
    monkeypatch.setenv(TRACE_VARIABLE, "1")
    bots = [unpacked(run_folder, "new"), unpacked("dqn", "old")]
    subprocess.run(
        [sys.executable, "-c", KAGGLE_MATCH, *bots], check=True, timeout=300, capture_output=True
    )
    episode = read_replay(Path("episode.json"))
    assert episode.result.as_json()["status"] == ["ok", "ok"]
    logs = [
        log["stderr"].strip() for step in json.loads(Path("logs.json").read_text()) for log in step
    ]
    assert logs == [NETWORK_TRACE] * 2 * episode.result.turns
    assert episode.commands[:20] == play(run_folder, "dqn", seed=4).commands[:20]


def test_the_network_plays_on_the_competitions_python(old_python):
    versions = "import sys, numpy, importlib.util as u; "
    versions += "print(sys.version[:3], numpy.__version__, u.find_spec('onnxruntime'))"
    assert subprocess.check_output([old_python, "-c", versions], text=True).split() == [
        "3.7",
        "1.19.5",
        "None",
    ]
    luxkit("pack", "--no-check")
    report = check_archive(Path("submission.zip"), old_python, quick=True)
    assert report.findings == {}
    assert (report.as_json()["network_turns"], report.as_json()["fallback_turns"]) == (4 * 45, 0)


def test_an_archive_turns_telemetry_off_before_any_of_its_code_loads():
    main = unpacked("rules", "bot")
    (hosts,) = main.parent.glob("*/hosts.py")
    hosts.write_text("import os; print(os.environ['ORT_DISABLE_TELEMETRY']); os._exit(0)")
    bare = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    assert subprocess.check_output([sys.executable, "-u", main], env=bare, text=True) == "1\n"
