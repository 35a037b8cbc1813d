"""The examples, at a tiny budget."""

import json
import re
import runpy
import sys
from pathlib import Path

import matplotlib
import pytest

import luxkit
from tests.helpers import ROOT, play

pytestmark = pytest.mark.slow


def run_script(monkeypatch, name, *args):
    monkeypatch.setattr(sys, "argv", [name, *args, "--maps", "1"])
    return runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")


def test_the_notebook_leaves_a_checked_submission():
    matplotlib.use("agg")
    cells = json.loads((ROOT / "examples" / "first_submission.ipynb").read_bytes())["cells"]
    install, *code = ("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    tiny = (
        "\n".join(code)
        .replace("MAPS = 2, 20", "MAPS = 0.02, 1")
        .replace("(packed)", "(packed, quick=True)")
    )
    exec(tiny, scope := {})
    assert "%pip" in install and scope["run"].finished and scope["packed"].report.passed


def test_stable_baselines_trains_with_no_wrapper_and_is_packed(monkeypatch, capsys):
    scope = run_script(monkeypatch, "sb3_ppo.py", "--steps", "64")
    assert scope["model"]._n_updates > 0 and "will play" in capsys.readouterr().out


def test_a_u_net_imitates_and_plays_under_the_competitions_python(monkeypatch, capsys, old_python):
    for seed in range(3):
        play("rules", "greedy", seed).save(Path("games", f"{seed}.json"))
    run_script(monkeypatch, "imitate_unet.py", "games", "--epochs", "2")
    first, second = map(float, re.findall(r"loss ([\d.]+)", capsys.readouterr().out))
    assert second < first
    report = luxkit.check("unet.zip", python=old_python, quick=True)
    assert report.passed and all(t.network_turns > 0 == t.fallback_turns for t in report.trials)
