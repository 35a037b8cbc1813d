"""Archives as people make them: unpacked as `tar x` would, and played if `check` passes them."""

import io
import os
import tarfile
import zipapp
from pathlib import Path

import pytest

from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.bots import find_bot
from luxkit.arena.match.time_control import TimeControl
from luxkit.arena.programs.archives import unpack
from luxkit.arena.programs.relays import start_fault
from luxkit.tui.cli import run
from tests.helpers import pipe_bot, play, write
from tests.submission.layouts import RELAY, SHELL_BOT, archive_of, function, lay_out, main_py

FILE, FOLDER, LINK, HARD = tarfile.REGTYPE, tarfile.DIRTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE


def tar_of(*members, name="bot.tar.gz", mode="w:gz"):
    """Each member is its name, its type, and its text or target."""
    with tarfile.open(name, mode) as tarred:
        for path, kind, text in members:
            entry = tarfile.TarInfo(path)
            entry.type = kind
            entry.size, entry.linkname = (len(text), "") if kind == FILE else (0, text)
            tarred.addfile(entry, io.BytesIO(text.encode()))
    return Path(name)


def unpacked(*members):
    Path("out").mkdir()
    unpack(tar_of(*members), Path("out"))
    return Path("out")


def is_heard(bot):
    replay = play(bot, "idle")
    return replay.failures == (None, None) and replay.commands[0][0][1].startswith("r ")


def test_empty_folders_and_links_that_stay_inside_are_kept():
    out = unpacked(
        ("./", FOLDER, ""),
        ("./snapshots", FOLDER, ""),
        ("./best", LINK, "runs/latest/../7/w"),
        ("./runs/latest", LINK, "7"),
        ("./runs/7/w", FILE, "weights"),
        ("./twin", HARD, "./runs/7/w"),
        ("./runs/top", LINK, ".."),
        ("./later", LINK, "not/yet"),
        ("./circle", LINK, "circle"),
    )
    assert (out / "snapshots").is_dir() and os.readlink(out / "later") == "not/yet"
    for name in ("best", "runs/latest/w", "twin", "runs/top/twin"):
        assert (out / name).read_text() == "weights"


@pytest.mark.parametrize(
    "members",
    [
        [("a", LINK, "../mine")],
        [("a", LINK, "..\\mine")],
        [("a", LINK, "../out/b")],
        [("a", LINK, "{here}/mine")],
        [("a", HARD, "../mine")],
        [("a", LINK, "d/top/../mine"), ("d/top", LINK, "..")],
        [("d/a", LINK, "../b"), ("a", HARD, "d/a")],
        [("a", LINK, ".."), ("a/mine", FILE, "theirs")],
        [("d/top", LINK, ".."), ("d/top/a", LINK, "../mine")],
        [("../theirs", FOLDER, "")],
        [("a", tarfile.FIFOTYPE, "")],
    ],
)
def test_nothing_is_written_or_linked_outside(members):
    write("mine", "mine")
    with pytest.raises(LuxkitError, match=r"outside|device|damaged"):
        unpacked(*((name, kind, text.format(here=Path.cwd())) for name, kind, text in members))
    assert sorted(os.listdir()) == ["bot.tar.gz", "mine", "out"]
    assert Path("mine").read_text() == "mine"
    assert not any(path.is_symlink() for path in Path("out").rglob("*"))


def test_hard_links_count_towards_the_size_limit(monkeypatch):
    monkeypatch.setattr("luxkit.arena.programs.archives.MAX_UNPACKED_BYTES", 5)
    with pytest.raises(LuxkitError, match="trim it"):
        unpacked(("a", FILE, "abc"), ("b", HARD, "a"))


def test_a_linked_file_is_there_on_a_system_without_symbolic_links(monkeypatch):
    def refuse(*_):
        raise OSError("a required privilege is not held")

    monkeypatch.setattr(Path, "symlink_to", refuse)
    assert (unpacked(("a", FILE, "abc"), ("b", LINK, "a")) / "b").read_text() == "abc"


@pytest.mark.parametrize(
    ("name", "mode"), [("a.gz", "w:gz"), ("a (1)", "w"), ("a.onnx", "w:xz"), ("a.py", "w:bz2")]
)
def test_an_archive_is_known_by_its_content(name, mode):
    tar_of(("main.py", FILE, ""), name=name, mode=mode)
    archive_of({"main.py": ""}).rename(f"zipped {name}")
    assert find_bot(name).kind == find_bot(f"zipped {name}").kind == "archive"


def test_a_program_that_ends_in_a_zip_is_still_a_program():
    zipapp.create_archive(pipe_bot("pass", "app/__main__.py").parent, "bot", "/usr/bin/env python3")
    assert find_bot("bot").kind == "program"


def test_a_python_file_plays_under_a_name_in_capitals():
    assert is_heard(write("BOT.PY", function()))


@pytest.mark.parametrize(
    "line",
    [
        "open('/kaggle_simulations/agent/main.py')",
        "assert 'GFOOTBALL_DATA_DIR' in __import__('os').environ",
    ],
)
def test_a_submission_that_counts_on_kaggle_plays(line):
    assert is_heard(write("alone.py", function(top=line)))
    late = main_py("import later", body="seen['updates'][0] == 'rp 0 1' and later.need()")
    assert is_heard(archive_of({"main.py": late, "later.py": f"def need(): {line}"}))


def test_a_folder_is_not_told_that_it_is_on_kaggle():
    top = "import os; assert 'GFOOTBALL_DATA_DIR' not in os.environ"
    assert is_heard(lay_out({"main.py": function(top=top)}, "bot"))


@pytest.mark.parametrize(
    ("program", "content", "mode", "fix"),
    [
        ("./target/bot", "", 0o644, "compiles nothing: build"),
        ("./main.out", "MZ", 0o755, "build the program for Linux"),
        ("./main.out", SHELL_BOT, 0o644, "make the file executable"),
        ("no-such-language", "", 0o644, "install that"),
    ],
    ids=["not built", "built on Windows", "not executable", "no interpreter"],
)
def test_a_relay_that_cannot_start_its_program_gets_one_line(program, content, mode, fix):
    files = {"main.py": RELAY.format(command=[program]), "main.out": content, "main.cpp": ""}
    (lay_out(files, "kit") / "main.out").chmod(mode)
    with pytest.raises(LuxkitError, match=f"^kit cannot start its program .*{program}.*{fix}"):
        find_bot("kit").player(TimeControl())


def test_the_bot_command_refuses_an_unbuilt_kit_in_one_line(capsys):
    lay_out({"main.py": RELAY.format(command=["./target/bot"])}, "kit")
    assert run(["bot", "kit"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("luxkit: kit cannot start its program")


def test_a_relay_that_builds_its_own_program_plays():
    build = "import shutil; shutil.copy('source', 'main.out')\n"
    files = {"main.py": build + RELAY.format(command=["./main.out"]), "source": SHELL_BOT}
    assert is_heard(archive_of(files))


@pytest.mark.parametrize(
    "line",
    [
        "/bin/sh: 1: ./main.out: not found",
        "Error: Unable to access jarfile main.jar",
        "Error: Cannot find module '/bot/dist/main.js'",
    ],
)
def test_a_shell_java_or_node_may_be_the_one_to_miss_the_program(line):
    cause, fix = start_fault(f"{line}\nBrokenPipeError: [Errno 32] Broken pipe\n")
    assert line in cause and "build the program" in fix


def test_a_shells_complaint_is_not_blamed_for_another_crash():
    assert not start_fault("/bin/sh: 1: nvidia-smi: not found\nZeroDivisionError\n")
