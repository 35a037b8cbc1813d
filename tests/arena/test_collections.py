"""Replays as people keep them, through the one reader behind replay, watch and --demos."""

import bz2
import gzip
import io
import json
import lzma
import shutil
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from luxkit.arena.engine.result import Failure
from luxkit.arena.errors import LuxkitError
from luxkit.arena.replay import SeveralGames, find_replays, read_replay, search, write_replay
from luxkit.arena.replay.cache import ReplayCache
from luxkit.arena.replay.cli_format import write_cli
from luxkit.arena.replay.record import Remark
from luxkit.trainer.imitation.library import Library
from luxkit.tui.cli import run
from tests.helpers import json_lines, kaggle_episode, make_fifo, write

CRASH = Failure("error", 1, "crashed")


@pytest.fixture
def won(game):
    """A short game that Red wins, for each name of its rival."""
    return lambda rival: replace(
        game, names=("Red", rival), commands=game.commands[:3], failures=(None, CRASH)
    )


@pytest.fixture
def download(won):
    for number in "123":
        write(f"download/{number}/{number}.json", json.dumps(kaggle_episode(won(number), 1)))
        write(f"download/{number}/{number}_info.json", '{"id": 1, "agents": []}')
    write("download/README.md", "Three games")
    write("download/__MACOSX/._1.json", "{ not JSON")
    return Path("download")


def rivals(path):
    return [found.game.names[1] for found in find_replays(Path(path))]


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def page(replay):
    data = json.dumps({"debug": False, "environment": kaggle_episode(replay)}, indent=2)
    return f'<html lang="en"><script>\nwindow.kaggle = {data};\n</script></html>'


def iframe(replay):
    return '<iframe srcdoc="{}"></iframe>'.format(page(replay).replace('"', "&quot;"))


@pytest.mark.parametrize("kind", ["folder", "zip", "tar", "gztar", "bztar", "xztar"])
def test_a_download_gives_its_games_and_no_complaint(download, kind, capsys):
    path = download if kind == "folder" else Path(shutil.make_archive("all", kind, download))
    assert run(["replay", str(path), "--json"]) == 0
    output, errors = capsys.readouterr()
    files = sorted(line["file"] for line in json_lines(output))
    assert (files, errors) == ([f"{path}/{n}/{n}.json" for n in "123"], "")
    library = Library(path, ())
    assert library.summary() == "Using 3 recorded games: 2 to train on, 1 held out."
    (held,) = (game.replay.names[1] for game in library.held_out())
    rng = np.random.default_rng(0)
    assert {library.draw(rng).replay.names[1] for _ in range(20)} == set("123") - {held}
    with pytest.raises(SeveralGames):
        read_replay(path)


def test_sidecars_that_a_shell_pattern_names_are_passed_over(download, capsys):
    assert run(["replay", *map(str, download.glob("[123]/*.json"))]) == 0
    assert capsys.readouterr().err == ""
    assert run(["replay", "download/1/1_info.json"]) == 1


@pytest.mark.parametrize(
    "pack",
    [
        gzip.compress,
        bz2.compress,
        lzma.compress,
        lambda content: zipped({"game.json": content}),
        lambda content: zipped({"a.zip": zipped({"b/game.json.gz": gzip.compress(content)})}),
    ],
)
def test_one_game_opens_however_it_is_packed_and_named(won, pack):
    Path("download.bin").write_bytes(pack(write_cli(won("b"))))
    assert read_replay(Path("download.bin")) == won("b")


def test_notebooks_and_their_pages_give_each_game_that_they_show(won):
    outputs = [{"data": {"text/html": iframe(won(name)).splitlines(True)}} for name in "ab"]
    cells = [{"source": []}, {"outputs": [{"text": ["hello"]}, *outputs]}]
    write("work/1.ipynb", json.dumps({"nbformat": 4, "cells": cells}))
    write("work/2.html", page(won("c")))
    write("work/3.html", iframe(won("d")) + iframe(won("e")))
    write("work/4.html", "<p>No game here</p>")
    assert rivals("work") == list("abcde")


def test_links_are_followed_once_and_a_fifo_is_never_opened(download):
    Path("mine").mkdir()
    Path("mine/games").symlink_to("../download")
    Path("mine/again").symlink_to(".")
    make_fifo("mine/pipe.json")
    assert rivals("mine") == list("123")


def test_a_bad_member_gets_its_own_error_and_the_rest_are_read(won):
    good = write_cli(won("b"))
    files = {"a.json": good[:99], "b.json.gz": gzip.compress(good)[:-20], "c.json": good}
    Path("all.zip").write_bytes(zipped(files))
    first, second, third = find_replays(Path("all.zip"))
    assert first.name == "all.zip/a.json" and "cut short" in str(first.game)
    assert "cut short" in str(second.game) and third.game == won("b")


def long_header():
    header = tarfile.TarInfo("name")
    header.type, header.size = tarfile.GNUTYPE_LONGNAME, 2**32
    return header.tobuf(tarfile.GNU_FORMAT)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(b" " * 2**21), "MB limit"),
        (zipped({f"{n}.json": b" " * 2**19 for n in range(50)}), "that is not games"),
        (zipped({f"{n}.gz": gzip.compress(b" " * 2**19) for n in range(50)}), "that is not games"),
        (zipped({f"{n}.txt": b"" for n in range(2000)}), "that is not games"),
        (gzip.compress(long_header()), "MB limit"),
        (zipped({"notes.txt": b"none"}), "holds no Lux replays"),
    ],
    ids=["gzip", "many", "many packed twice", "empty", "header", "no games"],
)
def test_a_bomb_is_refused(content, cause, monkeypatch):
    monkeypatch.setattr(search, "MAX_REPLAY_BYTES", 2**20)
    monkeypatch.setattr(search, "_MAX_WASTE", 2**22)
    Path("bomb").write_bytes(content)
    *others, last = find_replays(Path("bomb"))
    assert cause in str(last.game) and len(others) < 10


def test_a_file_packed_without_end_is_refused(won):
    content = write_cli(won("b"))
    for _ in range(20):
        content = gzip.compress(content)
    Path("onion.gz").write_bytes(content)
    with pytest.raises(LuxkitError, match="packed over"):
        read_replay(Path("onion.gz"))


def test_a_shelf_gives_every_game_back_whole_to_any_thread(game, won):
    games = [game, replace(won("a"), remarks=[Remark(1, 0, "é")], policies=("f00", ""))]
    games.append(replace(games[1], recorded=[text.split("\n") for text in games[1].state_texts()]))
    cache = ReplayCache()
    with ThreadPoolExecutor(4) as pool:
        taken = list(pool.map(cache.take, list(map(cache.put, games)) * 10))
    assert taken == games * 10
    assert taken[0].states().tobytes() == game.states().tobytes()


def test_demos_say_why_games_were_left_out(download, won):
    shutil.copy("download/1/1.json", "download/copy.json")
    write("download/cut.json", '{"steps": [')
    write("download/old.json", json.dumps(kaggle_episode(won("x"), 1) | {"version": "2.0.0"}))
    write_replay(download / "open.json", replace(won("y"), failures=(None, None)))
    used, left_out = Library(download, ()).summary().split("\n")
    assert used.startswith("Using 3 ")
    for reason in (
        "1 seen before",
        "1 unreadable",
        "cut.json",
        "under other rules",
        "(unfinished)",
    ):
        assert reason in left_out
    assert Library(download, ["Y"]).draw(np.random.default_rng(0)).teams == [1]


@pytest.mark.parametrize(
    ("teams", "cause"),
    [
        ((), r"1 with no winner \(both bots failed\)"),
        (["red"], "1 in which the named team failed"),
        (["Green"], "choose --teams from 'Red', 'b'"),
    ],
)
def test_demos_say_why_no_game_is_of_use(won, teams, cause):
    write_replay(Path("games/1.json"), replace(won("b"), failures=(CRASH, CRASH)))
    with pytest.raises(LuxkitError, match=cause):
        Library(Path("games"), teams)
