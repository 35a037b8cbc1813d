"""The commands of docs/tutorial.md, run in order at a tiny budget."""

import re
import shlex
from pathlib import Path

import pytest

from luxkit.trainer.run.plan import plan_run
from luxkit.tui.cli import run
from luxkit.tui.commands.train import TrainFlags
from luxkit.tui.commands.watch import WatchFlags, build_viewer
from luxkit.tui.flags import parse_flags
from tests.helpers import ROOT, write
from tests.tui.helpers import piloted, shown

pytestmark = pytest.mark.slow

TUTORIAL = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
STEPS, BUDGETS = TUTORIAL.split("## What to run with the time you have")
TINY_FLAGS = {
    "train": "--steps 1 --games 2 --sizes 12 --threads 1 --evaluations 1 --evaluation-maps 1",
    "eval": "--maps 1 --size 12 --jobs 1",
    "ablate": "--jobs 1",
    "pack": "--no-check",
    "check": "--quick",
}
"""These go after the tutorial's own flags, which are therefore still parsed."""
TINY_STUDY = {"seeds": [0], "maps": 1, "steps": 1, "games": 2, "evaluations": 1}


def shrink_the_study():
    study = (ROOT / "docs" / "ablation.toml").read_text(encoding="utf-8")
    for name, value in (TINY_STUDY | {"evaluation_maps": 1}).items():
        study, count = re.subn(f"(?m)^{name} = .*", f"{name} = {value}", study)
        assert count == 1
    write("docs/ablation.toml", study)


@piloted
async def watch(args):
    async with build_viewer(parse_flags(WatchFlags, args)).run_test() as pilot:
        assert await shown(pilot)


def follow(command):
    _, name, *args = shlex.split(command)
    if name == "watch":
        watch(args)
    else:
        assert run([name, *args, *TINY_FLAGS.get(name, "").split()]) == 0, command


def test_the_steps_run_and_leave_the_files_that_the_tutorial_names():
    shrink_the_study()
    _install, *blocks = re.findall("```sh\n(.*?)```", STEPS, re.DOTALL)
    for command in "".join(blocks).splitlines():
        assert command.startswith("luxkit ")
        follow(command)
    named = re.findall(r"`((?:runs|reports|ablations)/[\w./]+)`", STEPS)
    assert named and [path for path in named if not Path(path).exists()] == []


@pytest.mark.parametrize("command", re.findall("`(luxkit .*?)`", BUDGETS))
def test_each_command_in_the_table_of_budgets_gives_valid_settings(command):
    _, name, *args = command.split()
    flags = parse_flags(TrainFlags, args)
    named = [arg[2:].replace("-", "_") for arg in args if arg.startswith("--")]
    changes = {key: value for key, value in vars(flags.settings).items() if key in named}
    _, settings = plan_run(None, flags.preset, changes)
    assert name == "train" and settings.minutes == float(args[1])
