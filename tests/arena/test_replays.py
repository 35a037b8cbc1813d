import csv
import json
import subprocess
import sys
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.official import PACKAGE, find_modules
from luxkit.arena.match.results import Failure
from luxkit.arena.replay import MAX_REPLAY_BYTES, read_replay, write_replay
from luxkit.arena.replay.cli_format import write_cli
from luxkit.arena.replay.record import Remark
from tests.helpers import json_lines, kaggle_episode, luxkit


def saved(document, name="game.json", **options):
    Path(name).write_text(json.dumps(document, **options))
    return Path(name)


def test_a_replay_keeps_failures_and_stderr(game):
    failed = replace(
        game,
        failures=(Failure("timeout", 4, "ran out of time"), None),
        remarks=[Remark(2, 0, "é\n")],
    )
    write_replay(Path("game.json"), failed)
    assert read_replay(Path("game.json")) == failed
    assert failed.result.winner == 1


def test_a_kaggle_episode_gives_the_same_states_and_result(game):
    episode = read_replay(saved(kaggle_episode(game)))
    assert episode.result == game.result
    assert list(episode.state_texts()) == list(game.state_texts())
    assert episode.commands == game.commands


def test_a_kaggle_bot_that_failed_loses_whatever_the_board_says(game):
    result = read_replay(saved(kaggle_episode(game, failed_at=9))).result
    assert (result.winner, result.as_json()["status"]) == (0, ["ok", "timeout"])
    assert result.failures[1].turn == 9


def test_an_unfinished_game_has_no_winner(game):
    result = read_replay(saved(kaggle_episode(replace(game, commands=game.commands[:50])))).result
    assert (result.turns, result.finished, result.winner) == (50, False, None)


def test_a_stateful_replay_gives_the_lines_that_bots_were_sent(official):
    luxkit("pack", "rules", "--no-check", "--out", "rules.tar.gz")
    tarfile.open("rules.tar.gz").extractall(".", filter="data")
    script = find_modules() / PACKAGE / "lib/es5/bin/index.js"
    flags = [
        "--statefulReplay",
        "--seed=7",
        "--width=12",
        "--height=12",
        "--out=game.json",
        "--maxtime=30000",
    ]
    subprocess.run(
        ["node", script, "main.py", "main.py", "--python", sys.executable, *flags],
        timeout=200,
        capture_output=True,
    )
    stateful = read_replay(Path("game.json"))
    assert stateful.result.turns > 40
    assert list(stateful.state_texts()) == list(replace(stateful, recorded=None).state_texts())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_encoding_line_ends_and_layout_change_nothing(game, encoding):
    pretty = json.dumps(json.loads(write_cli(game)), indent=2, sort_keys=True)
    Path("game.txt").write_text(pretty, encoding=encoding, newline="\r\n")
    assert read_replay(Path("game.txt")).result == game.result


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": "2.2.0"}, "rules 2.2.0"),
        ({"mapType": "debug"}, "'debug' map"),
        ({"width": 99}, "the limit is 32"),
        ({"allCommands": [[]] * 5000}, "limit of 2000 turns"),
        ({"allCommands": [[{"agentID": 2, "command": "r 1 1"}]]}, "no team"),
        ({"luxkit": {"format": 99}}, "upgrade luxkit"),
    ],
)
def test_a_replay_that_cannot_be_rebuilt_is_refused(game, change, message):
    with pytest.raises(LuxkitError, match=message):
        read_replay(saved(json.loads(write_cli(game)) | change))


def test_a_huge_file_is_refused_unread():
    with open("huge.json", "wb") as file:
        file.truncate(MAX_REPLAY_BYTES + 1)
    with pytest.raises(LuxkitError, match="256 MB limit"):
        read_replay(Path("huge.json"))


def test_each_bad_file_gets_one_line_and_the_rest_are_read(game):
    content = write_cli(game)
    files = {
        "cut.json": content[:999],
        "empty.json": b"",
        "good.json": content,
        "other.json": b'{"a": 1}',
        "photo.png": b"\x89PNG\xff",
    }
    for name, data in files.items():
        Path(name).write_bytes(data)
    done = luxkit("replay", *files, "missing.json", "--json", check=False)
    assert done.returncode == 1
    assert [line["tiles"] for line in json_lines(done.stdout)] == [list(game.result.tiles)]
    causes = ["cut short", "empty", "not a Lux replay", "not JSON", "No such file"]
    assert all(cause in line for cause, line in zip(causes, done.stderr.splitlines(), strict=True))


def test_names_cannot_send_escapes_to_the_terminal(game):
    write_replay(Path("game.json"), replace(game, names=("\x1b[2Jevil\nline", "b")))
    output = luxkit("replay", "game.json").stdout
    assert "evil" in output and "\x1b" not in output and output.count("\n") == 1


def test_states_prints_only_protocol_lines(game):
    write_replay(Path("game.json"), game)
    lines = luxkit("replay", "game.json", "--states").stdout.splitlines()
    assert (lines[0], lines[-1], lines.count("D_DONE")) == (
        "rp 0 0",
        "D_DONE",
        game.result.turns + 1,
    )


JUNK = st.recursive(
    st.none() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2),
    max_leaves=3,
)


@given(data=st.data(), kaggle=st.booleans(), junk=JUNK)
def test_junk_anywhere_in_a_file_is_read_or_refused_and_never_crashes(
    game, tmp_path_factory, data, kaggle, junk
):
    short = replace(game, commands=game.commands[:2])
    document = parent = json.loads(
        json.dumps(kaggle_episode(short)) if kaggle else write_cli(short)
    )
    while True:
        key = data.draw(
            st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent)))
        )
        if (
            not (parent[key] and isinstance(parent[key], dict | list))
            or data.draw(st.integers(0, 4)) == 0
        ):
            break
        parent = parent[key]
    parent[key] = junk
    try:
        replay = read_replay(saved(document, tmp_path_factory.getbasetemp() / "junk.json"))
        assert len(replay.states()) == replay.result.turns + 1
    except LuxkitError as error:
        assert "\n" not in str(error)


def test_the_real_samples_give_their_known_results(shared):
    tarfile.open(shared / "replays" / "samples.tar.xz").extractall(".", filter="data")
    samples = list(csv.DictReader((shared / "replays" / "samples.tsv").open(), delimiter="\t"))
    assert len(samples) == 13
    for sample in samples:
        if sample["map"] == "not stored":
            with pytest.raises(LuxkitError, match=r"rules 2\.2\.0|does not name"):
                read_replay(Path(sample["file"]))
            continue
        result = read_replay(Path(sample["file"])).result
        found = f"{result.size}x{result.height}", str(result.turns), "{}-{}".format(*result.tiles)
        assert found == (sample["map"], sample["turns"], sample["final_tiles"])
        assert any(result.failures) == any(
            word in sample["file"] for word in ("error", "timeout", "failed")
        )
        assert result.finished == ("unfinished" not in sample["file"])
