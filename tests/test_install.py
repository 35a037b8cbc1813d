"""The ways to install luxkit. `scripts/test-wheel` tries the sdist and the wheel."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.helpers import ROOT, write


@pytest.mark.parametrize(
    "link",
    [lambda path: path.symlink_to("../../bot"), Path.touch, lambda _: None],
    ids=["a link", "a file as on Windows", "nothing as in an sdist"],
)
def test_a_clone_gives_its_five_packages_and_none_of_the_users_files(link):
    for name in ("bot/__init__.py", "api.py", "mine.py", "src/luxkit/api/__init__.py"):
        write(name, "")
    write("src/gymnasium.py", "def register(*args, **options): pass")
    shutil.copy(ROOT / "src/luxkit/__init__.py", "src/luxkit")
    link(Path("src/luxkit/bot"))
    script = """
import importlib.util, luxkit.api, luxkit.bot
mine = importlib.util.find_spec("luxkit.mine")
print(*luxkit.api.__path__, *luxkit.bot.__path__, mine, sep="\\n")
"""
    variables = os.environ | {"PYTHONPATH": str(Path("src").absolute())}
    said = subprocess.check_output([sys.executable, "-c", script], env=variables, text=True)
    assert said.splitlines() == [*map(os.path.abspath, ("src/luxkit/api", "bot")), "None"]


def pip_commands():
    """Each `pip install` that the docs, the examples and the kit's messages advise."""
    files = [ROOT / "README.md", ROOT / "scripts/setup", *ROOT.glob("examples/*.*")]
    for pattern in ("docs/*.md", "arena/**/*.py", "trainer/**/*.py", "tui/**/*.py"):
        files += ROOT.glob(pattern)
    texts = (file.read_text("utf-8", "replace") for file in files)
    return [command for text in texts for command in re.findall(r"pip install[^`\n]*", text)]


def test_no_advice_replaces_the_editable_install():
    ours = [command for command in pip_commands() if re.search(r"\[(train|cluster|test)", command)]
    assert (
        ours and [command for command in ours if not re.search(" (-e|--editable) ", command)] == []
    )


def test_the_cpu_build_that_we_advise_is_within_the_cap_on_torch():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    (cap,) = re.findall(
        r"torch>=[\d.]+,(<[\d.]+)", " ".join(project["optional-dependencies"]["train"])
    )
    advised = [command for command in pip_commands() if "whl/cpu" in command]
    assert advised and all(f'"torch{cap}"' in command for command in advised)
