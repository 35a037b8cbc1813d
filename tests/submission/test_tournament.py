"""`luxkit tournament`"""

import csv
import gzip
import html
import json
import os
import re
import shutil
import tempfile
from pathlib import Path
from urllib.parse import unquote

import psutil
import pytest

import luxkit
from luxkit.arena.evaluation.results_file import read_results
from luxkit.submission.entries import find_entries
from luxkit.tui.cli import run
from luxkit.tui.output import meter
from tests.helpers import is_running, start_luxkit, wait_for, write

pytestmark = pytest.mark.slow

ODD_NAME = "=Zoë 李雷 <img src=x> & co"
BOT = """\
import os, sys, tempfile
def agent(observation, _):
    turn, team = observation.step, observation.player
    {body}
    tiles = [line.split() for line in observation.updates if line.startswith("ct %d" % team)]
    return ["r %s %s" % (tile[3], tile[4]) for tile in tiles]
"""
LITTER = """if turn == 0:
        for folder in (".", "..", os.path.expanduser("~"), tempfile.gettempdir()):
            open(os.path.join(folder, "luxkit-test-litter"), "x")"""


def hand_in(name, body="pass", folder="class"):
    return write(Path(folder, name, "main.py"), BOT.format(body=body))


def hold(**options):
    return luxkit.tournament("class", "site", **{"maps": 1, "size": 12, "jobs": 1} | options)


def all_published(site):
    files = (file for file in Path(site).rglob("*") if file.is_file())
    return b"".join(
        gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        for file in files
    ).decode()


@pytest.fixture(scope="module")
def held(tmp_path_factory):
    """The folder of a finished tournament, and its standings."""
    home = tmp_path_factory.mktemp("tournament")
    hand_in(ODD_NAME, LITTER, home / "class")
    hand_in("packed", LITTER, home)
    shutil.make_archive(home / "class" / "team one", "gztar", home / "packed")
    shaky = "if turn > 50: print('PRIVATE'); return [os.getcwd()] if turn < 55 else 1 / 0"
    hand_in("shaky", shaky, home / "class")
    hand_in("broken", "raise ValueError('PRIVATE')", home / "class")
    write(home / "class" / "torn.zip", "junk")
    return home, luxkit.tournament(home / "class", home / "site", maps=1, size=12, jobs=1)


@pytest.fixture
def again(held):
    shutil.copytree(held[0], ".", dirs_exist_ok=True)


def test_entries_are_found_under_the_names_that_they_were_handed_in_with():
    for name in ("a.b.tar.gz", "twin.zip", "twin/main.py", "notes.txt", ".DS_Store", "site/x"):
        write(f"class/{name}", "")
    write("class/Ann_12_file/submission.zip", "")
    assert find_entries(Path("class"), ignore=Path("class/site")) == {
        "Ann_12_file": Path("class/Ann_12_file/submission.zip"),
        "a.b": Path("class/a.b.tar.gz"),
        "twin": Path("class/twin"),
        "twin.zip": Path("class/twin.zip"),
    }


def test_broken_entries_forfeit_and_the_rest_play_from_both_seats(held):
    home, standings = held
    assert list(standings.forfeits) == ["broken", "torn"]
    assert "ValueError: PRIVATE" in standings.forfeits["broken"]
    *_, last = standings.placings
    assert (last.name, last.rank, last.losses, last.failures) == ("shaky", 3, 4, 4)
    assert last.low < last.rating < last.high
    games = read_results(home / "site" / "results.jsonl")
    assert len({(game.a.name, game.b.name, game.swapped) for game in games}) == len(games) == 6


def test_no_game_meets_the_files_of_another(held):
    assert [placing.failures for placing in held[1].placings[:2]] == [0, 0]
    assert not Path(tempfile.gettempdir(), "luxkit-test-litter").exists()


def test_the_site_links_every_game_and_keeps_names_as_text(held):
    site = held[0] / "site"
    index = (site / "index.html").read_text("utf-8")
    linked = {site / unquote(link) for link in re.findall(r'href="(games/[^"]*html)["#]', index)}
    assert linked == set(site.glob("games/*.html")) and len(linked) == 6
    assert any(page.name.startswith("team-one-v-Zoë-李雷-img") for page in linked)
    assert all('src="../player.js"' in page.read_text("utf-8") for page in linked)
    assert f">{html.escape(ODD_NAME)}<" in index and "<img" not in re.sub('"[^"]*"', "", index)
    assert "exited with code 1 on turn 0 (ValueError)" in index and "on turn 55" in index
    rows = list(csv.DictReader((site / "standings.csv").read_text("utf-8-sig").splitlines()))
    assert {row["name"] for row in rows} == {f"'{ODD_NAME}", "team one", "shaky", "broken", "torn"}


def test_no_path_or_stderr_is_published(held):
    published = all_published(held[0] / "site")
    assert not re.search(f"PRIVATE|luxkit-game-|{re.escape(held[0].name)}", published)


def test_stderr_is_published_if_asked_and_cannot_then_be_passed_off_as_left_out(again):
    shutil.rmtree(Path("class", ODD_NAME))
    assert hold(stderr=True).reused == 0
    assert "ValueError: PRIVATE" in (index := Path("site/index.html").read_text("utf-8"))
    assert "ZeroDivisionError" in index and "luxkit-game-" not in all_published("site")
    with pytest.raises(luxkit.LuxkitError, match="holds the bots' stderr"):
        hold()


def test_a_replaced_entry_costs_only_its_own_games_and_plays_from_its_copy(again):
    main = hand_in("shaky", "pass")
    standings = hold(report=lambda *_: main.write_text("broken("))
    assert standings.reused == 2 and not any(placing.failures for placing in standings.placings)


def test_the_terminal_gets_a_line_for_each_entry(again, capsys):
    assert run(["tournament", "class", "--out", "site", "--maps", "1", "--size", "12"]) == 0
    out, err = capsys.readouterr()
    assert len(out.splitlines()) == 6 and f"  {ODD_NAME}\n" in out and "Reused 6" in err


def test_a_killed_tournament_leaves_no_process_and_resumes(again):
    results = Path("site/results.jsonl")
    flags = "--out", "site", "--maps", 2, "--size", 12, "--jobs", 1
    killed = start_luxkit("tournament", "class", *flags)
    wait_for(lambda: results.read_text().count("\n") > 6)
    children = psutil.Process(killed.pid).children(recursive=True)
    killed.kill()
    wait_for(lambda: not any(is_running(child.pid) for child in children), 20)
    killed.communicate()
    assert 6 < hold(maps=2).reused < 12
    games = [json.loads(line)["replay"] for line in results.read_text().splitlines()]
    assert len(set(games)) == len(games) == 12


def test_a_cluster_sends_back_the_games_and_their_pages(again, cluster):
    for page in (pages := list(Path("site").glob("games/shaky*.html"))):
        page.unlink()
    assert hold(scheduler=cluster[0]).reused == 4 and all(map(Path.exists, pages))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("nowhere", "not a folder"),
        ("class/a", "has a main.py"),
        ("class --out .", "would publish the submissions"),
        ("class --out mine", "not as luxkit wrote it"),
        ("class --maps 0", "give --maps"),
        ("class", "needs two entries"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(command, cause, capsys):
    write("class/a/main.py", "(")
    write("mine/index.html", "my own")
    assert run(["tournament", *command.split()]) == 1
    assert cause in capsys.readouterr().err.splitlines()[-1]
    assert sorted(os.listdir()) == ["class", "mine"] and os.listdir("mine") == ["index.html"]


def test_the_time_left_leaves_out_stored_games(monkeypatch, capsys):
    monkeypatch.setattr(meter.time, "monotonic", iter([0, 0, 20]).__next__)
    shown = meter.Meter("games")
    shown.show(90, 100)
    shown.show(92, 100)
    monkeypatch.undo()
    assert capsys.readouterr().err == "92 of 100 games, 1:20 left\n"
