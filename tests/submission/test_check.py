"""Each fault that has sunk a real submission, and what `check` says about it."""

import io
import json
import pickle
import sys
import tarfile
import textwrap
import zipfile
from pathlib import Path

import pytest

from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.bots import find_bot
from luxkit.submission.check import check_archive
from luxkit.submission.pack import build_archive
from tests.helpers import luxkit

MAIN = """
import sys
{top}
def agent(observation, configuration):
    team = observation["player"]
    {body}
    return ["m u_%d c" % (team + 1)]
{bottom}
if __name__ == "__main__":
    updates = []
    for line in sys.stdin:
        updates.append(line.strip())
        if updates[-1] == "D_DONE":
            print(",".join(agent({{"player": int(updates[0]), "updates": updates}}, None)))
            print("D_FINISH", flush=True)
"""


def main_py(top="", body="", bottom=""):
    return MAIN.format(top=textwrap.dedent(top), body=body, bottom=bottom)


def archive_of(files):
    with zipfile.ZipFile("bot.zip", "w") as zipped:
        for name, content in files.items():
            zipped.writestr(name, content)
    return Path("bot.zip")


def faults(files, python=sys.executable):
    report = check_archive(archive_of(files), python, quick=True)
    return " ".join(
        f"{finding.cause}; {finding.fix}" for finding in report.findings if finding.fatal
    )


FAULTS = {
    "a class is the last callable": (
        {"main.py": main_py(bottom="class Observation: pass")},
        "import `agent` after everything else",
    ),
    "one folder too deep": ({"bot/main.py": main_py()}, "pack the folder's contents"),
    "no entry point": ({"agent.py": main_py()}, "name the entry point main.py"),
    "a module was left out": ({"main.py": main_py("import lux.game")}, "put lux in the archive"),
    "it leans on the kit": (
        {"main.py": main_py("import luxkit.arena.maps")},
        "luxkit is not installed on the host",
    ),
    "it needs onnxruntime": (
        {"main.py": main_py("import onnxruntime")},
        "image has no onnxruntime",
    ),
    "__file__": ({"main.py": main_py("HERE = __file__")}, "__raw_path__"),
    "the working directory": (
        {"main.py": main_py("open('w.txt').close()"), "w.txt": ""},
        "another folder",
    ),
    "a lazy import": (
        {"main.py": main_py(body="import helper"), "helper.py": ""},
        "import helper at the top",
    ),
    "an installed namesake": (
        {"main.py": main_py("from rich import plan"), "rich.py": "plan = 1"},
        "rename yours",
    ),
    "the team from updates": (
        {
            "main.py": main_py(
                body="team = int(sys.__dict__.setdefault('t', observation['updates'][0]))"
            )
        },
        "observation.player",
    ),
    "a slow start": ({"main.py": main_py("import time; time.sleep(3.5)")}, "start-up included"),
    "no loop": (
        {"main.py": "def agent(o, c): return ['m u_%d c' % (o.player + 1)]"},
        "must read each turn from stdin",
    ),
    "a swallowed error": ({"main.py": main_py(body="return []")}, "never sent a valid command"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_fails_with_its_fix(fault):
    files, fix = FAULTS[fault]
    assert fix in faults(files)


def test_a_model_saved_by_a_newer_python_fails_under_the_hosts(old_python):
    load = "import pickle\nMODEL = pickle.load(open(__file__.replace('model.py', 'm.pkl'), 'rb'))"
    files = {"main.py": main_py("import model"), "model.py": load, "m.pkl": pickle.dumps([1], 5)}
    assert faults(files) == ""
    assert "saved for another Python" in faults(files, old_python)


def test_an_archive_may_have_its_own_package_called_bot():
    assert faults({"main.py": main_py("from bot import mine"), "bot/__init__.py": "mine = 1"}) == ""


def test_a_javascript_archive_is_piped_through_its_main_js(official):
    script = """let team;
        require("readline").createInterface({input: process.stdin}).on("line", (l) => {
        team ??= +l; if (l === "D_DONE") console.log(`m u_${team + 1} c\\nD_FINISH`) })"""
    assert faults({"main.py": FAULTS["no loop"][0]["main.py"], "main.js": script}) == ""


def test_an_archive_whose_network_never_plays_fails():
    with zipfile.ZipFile(io.BytesIO(build_archive(find_bot("dqn"), "bot.zip"))) as packed:
        files = {
            name: b"junk" if name.endswith(".onnx") else packed.read(name)
            for name in packed.namelist()
        }
    assert "the network never played" in faults(files)


def test_a_sound_archive_passes_the_whole_check_with_its_figures(official):
    report = json.loads(luxkit("check", archive_of({"main.py": main_py()}), "--json").stdout)
    assert (report["passed"], report["games"], report["official"]) == (True, 9, True)
    assert report["startup"] > 0 and report["worst_turn"] > 0 and report["memory"] > 2**20


def test_a_failing_archive_exits_with_an_error():
    done = luxkit("check", archive_of({"bot/main.py": ""}), check=False)
    assert done.returncode == 1 and "FAILS" in done.stdout


@pytest.mark.parametrize("name", ["../escaped.py", "..\\escaped.py", "/escaped.py"])
def test_a_path_outside_the_archive_is_refused(name):
    with pytest.raises(LuxkitError, match="outside itself"):
        check_archive(archive_of({"main.py": "", name: ""}))


def test_a_link_is_refused():
    with tarfile.open("bot.tar.gz", "w:gz") as tarred:
        link = tarfile.TarInfo("main.py")
        link.type, link.linkname = tarfile.SYMTYPE, "../elsewhere.py"
        tarred.addfile(link)
    with pytest.raises(LuxkitError, match="link"):
        check_archive(Path("bot.tar.gz"))


@pytest.mark.parametrize(
    ("size", "message"), [(100, "damaged"), (101 * 2**20, "over Kaggle's 100 MB")]
)
def test_a_damaged_or_oversized_archive_is_refused(size, message):
    with open("bot.zip", "wb") as file:
        file.write(b"PK")
        file.truncate(size)
    with pytest.raises(LuxkitError, match=message):
        check_archive(Path("bot.zip"))
