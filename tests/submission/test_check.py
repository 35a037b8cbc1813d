"""What `check` says beyond the layouts of test_hosts.py."""

import json
import stat
import sys
import zipfile
from pathlib import Path

import pytest

from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.bots import find_bot
from luxkit.arena.match.official import play_officially
from luxkit.submission.check import check_archive
from luxkit.submission.pack import gather
from luxkit.tui.cli import run
from tests.helpers import json_lines, luxkit, pipe_bot, write
from tests.submission.layouts import (
    RELAY,
    SHELL_BOT,
    archive_of,
    function,
    main_py,
    relay_to_python,
)

slow = pytest.mark.slow


def checked(files, python=sys.executable):
    return check_archive(archive_of(files), python, quick=True)


def faults(files, python=sys.executable):
    findings = checked(files, python).findings
    return " ".join(f"{finding.cause}; {finding.fix}" for finding in findings if finding.fatal)


@pytest.mark.parametrize(
    ("name", "fix"),
    [("bot/main.py", "pack the folder's contents"), ("agent.py", "name the entry point main.py")],
)
def test_main_py_must_be_at_the_top(name, fix):
    assert fix in faults({name: main_py()})


@slow
@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("import onnxruntime", "image has no onnxruntime"),
        ("import textual", "image has no textual"),
        ("import importlib; importlib.import_module('syrupy')", "image has no syrupy"),
        ("import tomllib", "Python 3.7, which has no tomllib"),
        ("import luxkit.arena.maps", "luxkit is not installed on the host"),
        ("import nnabla", "image has nnabla, but this Python does not"),
    ],
)
def test_an_import_fails_unless_the_image_has_it(line, fix):
    assert fix in faults({"main.py": function(top=line)})


@slow
def test_a_relays_python_is_held_to_the_image_too():
    assert "image has no textual" in faults(relay_to_python("import textual"))


@slow
def test_the_images_packages_and_the_archives_own_are_found():
    top = """
import importlib.util, sqlite3
import jsonschema  # Its release here needs packages that the image lacks.
from textual import mine
assert importlib.util.find_spec("onnxruntime") is None
"""
    assert faults({"main.py": function(top=top), "textual.py": "mine = 1"}) == ""


@slow
def test_a_relays_python_is_the_one_asked_for(old_python):
    files = relay_to_python("import pickle; pickle.load(open('m.pkl', 'rb'))")
    assert faults(files) == ""
    assert "pickle protocol: 5; it was written or saved for another" in faults(files, old_python)


@slow
def test_files_are_where_kaggle_unpacks_them():
    read = "import os; open(os.path.join({}, 'agent/w.txt')).close()"
    files = {"main.py": function(top=read.format("'/kaggle_simulations'")), "w.txt": ""}
    assert faults(files) == ""
    files["main.py"] = function(top=read.format("os.sep, 'kaggle_simulations'"))
    assert "cannot be imitated" in faults(files)


@slow
def test_a_slow_start_fails_only_the_cli():
    once = "import os, time\nif not os.path.exists('s'): open('s', 'w').close(); time.sleep(3.2)"
    report = checked({"main.py": main_py(once)})
    assert report.passed and report.hosts == {"kaggle": "plays", "cli": "fails"}
    assert "start-up included" in next(iter(report.findings)).fix


@slow
@pytest.mark.parametrize("team", [0, 1])
def test_a_crash_in_one_seat_fails_both_hosts(team):
    report = checked({"main.py": main_py(body=f"assert team != {team}")})
    assert report.hosts == {"kaggle": "fails", "cli": "fails"} and not report.passed
    assert {game.team for games in report.findings.values() for game in games} == {team}


@slow
def test_an_illegal_move_and_stray_text_each_get_one_warning():
    report = checked({"main.py": main_py(result="[*commands, 'bcity u_%d' % (team + 1), 'oops']")})
    fixes = {finding.cause.split("'")[1].split()[0]: finding.fix for finding in report.findings}
    assert report.passed and "logging" in fixes["oops"]
    assert "legal" in fixes["bcity"] and "logging" not in fixes["bcity"]
    assert sum("oops" in finding.cause for finding in report.findings) == 1


@slow
def test_a_kit_in_another_language_is_given_to_the_cli_by_its_own_program():
    files = {"main.py": RELAY.format(command=["./main.out"]), "main.out": SHELL_BOT, "main.cpp": ""}
    report = checked(files)
    assert report.findings == {} and report.hosts == {"kaggle": "plays", "cli": "plays"}


@slow
def test_an_archive_whose_network_never_plays_fails():
    files = gather(find_bot("dqn")).files
    files |= {name: b"junk" for name in files if name.endswith(".onnx")}
    assert "the network never played" in faults(files)


@slow
def test_a_chatty_bot_passes_the_whole_check_with_its_figures(official):
    chat = "import sys; print('TD Error 0.3\\n[ERROR] timed out', 'x' * 2000, file=sys.stderr)"
    archive = archive_of({"main.py": main_py(body=chat)})
    report = json.loads(luxkit("check", archive, "--json").stdout)
    assert (report["passed"], report["games"], report["official"]) == (True, 9, True)
    assert report["hosts"] == {"kaggle": "plays", "cli": "plays"} and report["findings"] == []
    assert report["startup"] > 0 and report["worst_turn"] > 0 and report["memory"] > 2**20


@slow
def test_a_silent_exit_under_the_official_referee_is_noticed(official):
    bot = pipe_bot("if turn == 2 and team: sys.exit(0)").absolute()
    (complaint,) = play_officially([bot, bot], 1, 12, turn_seconds=10).complaints
    assert "agent 1" in complaint


@slow
def test_one_python_file_is_a_submission():
    write("sibling.py", "")
    assert check_archive(write("mine.py", function()), quick=True).passed
    done = luxkit("check", write("mine.py", function(top="import sibling")), check=False)
    assert done.returncode == 1 and "put sibling in" in done.stdout and "FAILS" in done.stdout


def test_an_interpreter_that_is_none_is_refused():
    with pytest.raises(LuxkitError, match="no Python"):
        checked({"main.py": ""}, "nowhere/python")


@pytest.mark.parametrize("name", ["../escaped.py", "..\\escaped.py", "/escaped.py"])
def test_a_path_outside_the_archive_is_refused(name):
    with zipfile.ZipFile("bot.zip", "w") as zipped:
        zipped.writestr(name, "")
    with pytest.raises(LuxkitError, match="outside itself"):
        check_archive(Path("bot.zip"))


@slow
def test_a_link_that_stays_inside_plays_with_a_warning():
    files = {"main.py": function(top="open('/kaggle_simulations/agent/best')"), "runs/7": ""}
    archive = archive_of(files)
    with zipfile.ZipFile(archive, "a") as zipped:
        link = zipfile.ZipInfo("best")
        link.external_attr = stat.S_IFLNK << 16
        zipped.writestr(link, "runs/7")
    report = check_archive(archive, quick=True)
    assert report.passed and "it holds a link, best" in repr(report)


@slow
def test_the_variable_that_tells_kaggle_is_set_on_kaggle_alone():
    top = "import os; assert ('GFOOTBALL_DATA_DIR' in os.environ) != (__name__ == '__main__')"
    assert checked({"main.py": main_py(top)}).hosts == {"kaggle": "plays", "cli": "plays"}


@pytest.mark.parametrize(
    ("size", "message"), [(100, "damaged"), (101 * 2**20, "over Kaggle's 100 MB")]
)
def test_a_damaged_or_oversized_archive_is_refused(size, message):
    with open("bot.zip", "wb") as file:
        file.write(b"PK")
        file.truncate(size)
    with pytest.raises(LuxkitError, match=message):
        check_archive(Path("bot.zip"))


@slow
def test_a_folder_of_submissions_is_checked_to_the_end(capsys):
    write("class/a broken.zip", "junk")
    write("class/b folder/main.py", function())
    assert run(["check", "class", "--quick", "--json"]) == 1
    broken, folder = json_lines(capsys.readouterr().out)
    assert "damaged" in broken["error"] and folder["passed"] and "b folder" in folder["archive"]
