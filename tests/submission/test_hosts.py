"""Our imitation of the hosts, held to the real ones on a table of layouts."""

import json
import os
import subprocess
import sys

import pytest

from luxkit.arena.match.baselines import BASELINES
from luxkit.arena.match.bots import find_bot
from luxkit.arena.match.referee import Fixture, Referee
from luxkit.arena.match.time_control import TimeControl
from luxkit.submission.check import check_archive
from tests.submission.layouts import LAYOUTS, archive_of, lay_out

pytestmark = pytest.mark.slow

LOADER = """
import json, os, sys
from kaggle_environments import make

def plays(main):
    env.run([lambda *_: [], main])
    return env.state[1].status == "DONE" and "rp 1 1" in env.state[0].observation.updates

settings = {"seed": 2021, "width": 12, "height": 12, "episodeSteps": 4}
env, verdicts = make("lux_ai_2021", configuration=settings), []
for main in sys.argv[1:]:
    if not os.fork():  # So that no bot gets another's modules. They share the engine in turn.
        try:
            os._exit(0 if plays(main) else 1)
        finally:
            os._exit(1)
    verdicts.append(os.wait()[1] == 0)
print(json.dumps(verdicts))
"""


@pytest.fixture(scope="module")
def loaders(kaggle, newest_kaggle, tmp_path_factory):
    """For each layout, the releases that play it from the second seat."""
    home = tmp_path_factory.mktemp("loader")
    mains = [
        lay_out(layout.contents, home / str(index)) / "main.py"
        for index, layout in enumerate(LAYOUTS.values())
    ]
    playing = {name: set() for name in LAYOUTS}
    for release, path in (("old", ""), ("new", str(newest_kaggle))):
        said = subprocess.check_output(
            [sys.executable, "-c", LOADER, *mains],
            cwd=home,
            env={**os.environ, "PYTHONPATH": path},
            input=b"",
            timeout=300,
        )
        for name, plays in zip(LAYOUTS, json.loads(said.splitlines()[-1]), strict=True):
            playing[name] |= {release} if plays else set()
    return playing


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_table_says_what_the_real_loaders_do(name, loaders):
    assert loaders[name] == set(LAYOUTS[name].plays.split()) - {"cli"}


@pytest.mark.parametrize("name", LAYOUTS)
def test_check_gives_each_hosts_verdict(name):
    layout = LAYOUTS[name]
    report = check_archive(archive_of(layout.contents), quick=True)
    on_kaggle = "old new" in layout.plays or name == "a wrapped list"
    assert report.passed == on_kaggle
    assert report.hosts == {
        "kaggle": "plays" if on_kaggle else "fails",
        "cli": "plays" if "cli" in layout.plays else "fails",
    }
    assert layout.said in " ".join(f"{finding.cause}; {finding.fix}" for finding in report.findings)


@pytest.mark.parametrize("name", [name for name in LAYOUTS if LAYOUTS[name].plays])
def test_what_plays_on_any_host_plays_in_a_match(name):
    bot = find_bot(str(lay_out(LAYOUTS[name].contents, "bot")))
    with Referee([BASELINES["idle"], bot.player(TimeControl())], [Fixture(2021, 12)]) as referee:
        for _ in range(3):
            referee.play_turn()
    assert referee.result(0).failures == (None, None)
    assert referee.games[0].research.tolist() == [0, 1]
    assert not referee.rejected.any()
