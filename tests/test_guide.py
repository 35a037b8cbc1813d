"""The examples in docs/guide.md, applied to a copy of the source."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from luxkit.tui.cli import run
from tests.helpers import ROOT, TINY_RUN, json_lines, luxkit, write

pytestmark = pytest.mark.slow

GUIDE = (ROOT / "docs" / "guide.md").read_text(encoding="utf-8")
STUDY = """
from pathlib import Path
from luxkit.trainer.ablation.study import read_study
print(read_study(Path("study.toml")).variants["curious"].research_bonus)
"""
WITH_A_NEW_PLANE = """
import luxkit, numpy as np, torch
from luxkit.bot.features.planes import PLANE_NAMES
from luxkit.trainer.learner import Learner
from luxkit.trainer.run.plan import plan_run
from luxkit.trainer.run.warm_start import warm_start
old = torch.load("board/checkpoint.pt")["online"]["trunk.stem"]
luxkit.train("board")
new, added = torch.load("board/checkpoint.pt")["online"]["trunk.stem"], [24, 49]
assert [PLANE_NAMES[at] for at in added] == ["units_0", "units_1"]
assert not new[:, added].any() and np.array_equal(np.delete(new, added, axis=1), old)
warm_start(Learner(plan_run(None, None, {"init": "dqn"})[1]))  # It checks the scores.
"""
WATCH = """
import asyncio
from tests.tui.test_viewer import shown, watching, with_q_values
async def main():
    async with watching("new", "old") as pilot:
        await with_q_values(pilot)
        await pilot.press("home")
        print(await shown(pilot))
asyncio.run(main())
"""


def blocks(language):
    return re.findall(f"```{language}\n(.*?)```", GUIDE, re.DOTALL)


def edit(file, old, new):
    source = Path("clone", file).read_text(encoding="utf-8")
    assert source.count(old) == 1
    Path("clone", file).write_text(source.replace(old, new), encoding="utf-8")


@pytest.fixture
def clone(monkeypatch, run_folder):
    """Commands now run a copy of the kit. The folder "old" is a run of the unedited one."""
    for folder in ("bot", "arena", "trainer", "submission", "tui", "src"):
        shutil.copytree(ROOT / folder, Path("clone", folder), symlinks=True)
    shutil.copytree(run_folder, "old")
    monkeypatch.setenv(
        "PYTHONPATH", os.pathsep.join(map(str, (Path("clone/src").absolute(), ROOT)))
    )


def outcome(*bots):
    (result,) = json_lines(luxkit("match", *bots, "--size", 12, "--seed", 1, "--json").stdout)
    assert result["status"] == ["ok", "ok"] and result["stderr"] == ["", ""]
    return result["turns"], result["tiles"], result["units"]


def test_the_rule_bot_plays_and_packs():
    write("mybot/main.py", blocks("python")[0])
    for command in blocks("sh")[0].splitlines():
        luxkit(*command.split()[1:])
    assert outcome("mybot.zip", "idle") == outcome("mybot", "idle")


@pytest.mark.parametrize("command", blocks("sh")[1].splitlines())
def test_the_commands_that_need_no_edit_train(command):
    write("mybot/main.py", blocks("python")[0])
    assert run([*command.split()[1:], *TINY_RUN, "--games", "10", "--out", "run"]) == 0
    assert Path("run/policy.onnx").exists()


@pytest.mark.parametrize("index", [1, 2])
def test_the_environment_examples_run(index, capsys):
    exec(blocks("python")[index], {})
    assert capsys.readouterr().out.startswith(("{'team_0'", "["))


def apply_diffs(of_the_trunk):
    for diff in blocks("diff"):
        header, *lines = diff.splitlines(keepends=True)
        old, new = (
            "".join(line[1:] for line in lines if line[0] in marks) for marks in (" -", " +")
        )
        if header.endswith("trunk.py\n") == of_the_trunk:
            edit(header.split()[1], old, new)


def test_after_the_edits_everything_works_and_old_policies_play_as_before(clone):
    before = outcome("dqn", "old")
    apply_diffs(of_the_trunk=False)
    luxkit("train", "--out", "new", *TINY_RUN, "--research-bonus", 0.1)
    write("study.toml", "[variants.curious]\nresearch_bonus = 0.5")
    assert "0.5" in subprocess.check_output([sys.executable, "-c", STUDY], encoding="utf-8")
    luxkit("pack", "new")
    assert all(word in Path("new/policy.onnx").read_bytes() for word in (b"research_lead", b"Erf"))
    assert "by new" in subprocess.check_output([sys.executable, "-c", WATCH], encoding="utf-8")
    assert outcome("dqn", "old") == before
    assert "another shape" in luxkit("train", "--out", "old", "--steps", 9, check=False).stderr

    shutil.copytree(ROOT / "tests" / "released" / "0.4.0-board", "board")
    subprocess.run([sys.executable, "-c", WITH_A_NEW_PLANE], check=True)
    apply_diffs(of_the_trunk=True)
    luxkit("train", "--out", "conv", *TINY_RUN, "--teacher", "dqn", "--steps", 2, "--plans", 1)
    assert all(word in Path("conv/policy.onnx").read_bytes() for word in (b"units_0", b"Conv"))
    luxkit("pack", "conv", "--no-check")
    assert outcome("submission.zip", "idle") == outcome("conv", "idle")


def test_a_changed_feature_is_refused_but_the_run_folder_and_archive_play_on(clone):
    before = outcome("old", "rules")
    edit("bot/features/rows.py", "row.turn = turn / TURNS", "row.turn = 1 - turn / TURNS")
    assert (
        "other features (turn)" in luxkit("match", "old/policy.onnx", "rules", check=False).stderr
    )
    luxkit("pack", "old", "--no-check")
    assert outcome("old", "rules") == outcome("submission.zip", "rules") == before
