"""No command replaces what it did not make, and each says so before its slow work."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import write_atomically, write_with_receipt
from luxkit.arena.replay import read_replay
from luxkit.tui.cli import run
from tests.helpers import LUXKIT, ROOT, make_fifo
from tests.tui.helpers import saved

pytestmark = pytest.mark.slow

OFFICIAL_REPLAY = json.dumps({"seed": 1, "allCommands": [], "version": "3.1.0"}, separators=",:")
OTHERS = {
    "code": lambda path: path.write_text("print('mine')\n"),
    "json": lambda path: path.write_text('{"format": 1, "outcome": {}}'),
    "brace": lambda path: path.write_text("{"),
    "official replay": lambda path: path.write_text(OFFICIAL_REPLAY),
    "fifo": make_fifo,
    "broken link": lambda path: path.symlink_to("gone"),
    "folder": Path.mkdir,
}
WRITERS = [
    ("match idle idle --out out/x", "x"),
    ("eval idle idle --out out/x", "x"),
    ("lab planning --out out", "planning.csv"),
    ("lab planning --out out", "planning.png"),
    ("ablate study.toml --out out", "table.md"),
    ("ablate study.toml --out out", "curves.png"),
]


@pytest.fixture
def no_slow_work(monkeypatch):
    for name in (
        "luxkit.arena.match.referee.Referee.play_turn",
        "luxkit.tui.commands.lab.run_experiment",
        "luxkit.tui.commands.ablate.Workers",
    ):
        monkeypatch.setattr(name, lambda *_: pytest.fail("the work began"))


@pytest.mark.parametrize("kind", OTHERS)
@pytest.mark.parametrize(("command", "name"), WRITERS)
def test_what_lies_in_the_way_is_left_alone(command, name, kind, no_slow_work, capsys):
    Path("study.toml").write_bytes((ROOT / "docs" / "ablation.toml").read_bytes())
    Path("out").mkdir()
    OTHERS[kind](path := Path("out", name))
    before = path.lstat()
    assert run(command.split()) == 1
    assert str(path) in capsys.readouterr().err.splitlines()[-1]
    after = path.lstat()
    assert (after.st_ino, after.st_size) == (before.st_ino, before.st_size)
    assert os.listdir("out") == [name]


def test_a_file_where_a_folder_is_needed_is_refused(no_slow_work, capsys):
    Path("out").write_text("mine")
    assert run(["match", "idle", "idle", "--out", "out/deeper/x.json"]) == 1
    assert "out is not a folder" in capsys.readouterr().err


def test_a_match_replaces_its_own_replay():
    for seed in "12":
        assert run(["match", "idle", "idle", "--seed", seed, "--out", "game.json"]) == 0
    assert read_replay(Path("game.json")).seed == 2


def test_a_table_is_ours_until_someone_edits_it():
    table = Path("table.md")
    for content in (b"one", b"two", b"three"):
        write_with_receipt(table, content)
    table.write_bytes(table.read_bytes() + b", and my notes")
    with pytest.raises(LuxkitError, match="not as luxkit wrote it"):
        write_with_receipt(table, b"four")
    assert table.read_bytes() == b"three, and my notes"


def test_nothing_ever_replaces_a_fifo():
    make_fifo("pipe")
    with pytest.raises(LuxkitError, match="not a plain file"):
        write_atomically(Path("pipe"), b"")
    assert Path("pipe").is_fifo()


def test_a_table_and_a_page_cannot_share_a_file(game, capsys):
    assert run(["replay", saved(game), "--csv", "x", "--html", os.path.abspath("X")]) == 1
    assert "both name x" in capsys.readouterr().err and os.listdir() == ["game.json"]


def test_files_are_written_though_nobody_reads_the_output(game):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*LUXKIT, "replay", saved(game), "--states", "--html", "x.html", "--csv", "x.csv"]
    assert subprocess.run(command, stdout=writer, stderr=writer).returncode == 0
    os.close(writer)
    assert Path("x.html").exists() and Path("x.csv").exists()
