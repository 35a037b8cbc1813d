"""The examples, at a tiny budget."""

import json
import re
import runpy
import sys
from pathlib import Path

import matplotlib
import pytest
import torch

import luxkit
from luxkit.arena.evaluation.results_file import read_results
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


def test_ppo_scores_its_actions_as_it_drew_them_and_is_packed(monkeypatch, capsys):
    model = run_script(monkeypatch, "sb3_ppo.py", "--steps", "64")["model"]
    assert model._n_updates > 0 and "will play" in capsys.readouterr().out
    observation = torch.from_numpy(model._last_obs)
    actions, _, drawn = model.policy(observation)
    assert torch.allclose(model.policy.evaluate_actions(observation, actions)[1], drawn)
    legal = observation[:, 64:].permute(0, 2, 3, 1).reshape(len(actions), -1, 15)
    assert actions.any() and legal.gather(2, actions.view(-1, 144, 2) + torch.tensor([0, 11])).all()


def test_the_dqn_is_short_learns_and_is_packed(monkeypatch, capsys):
    assert len((ROOT / "examples" / "dqn.py").read_text().splitlines()) < 150
    run_script(monkeypatch, "dqn.py", "--steps", "600", "--games", "16")
    assert "will play" in capsys.readouterr().out
    assert luxkit.evaluate("my_dqn.onnx", "idle", maps=8, size=12).tiles[0] > 2


def test_the_search_confirms_its_winner_on_other_maps(monkeypatch):
    scope = run_script(monkeypatch, "search_settings.py", "--trials", "1", "--fresh-maps", "1")
    seeds = [{game.result.seed for game in read_results(file)} for file in Path().glob("*/*.jsonl")]
    assert sorted(map(list, seeds)) == [[0], [1]] and "@DUSK=" in scope["confirmed"].a
    assert scope["confirmed"].failures == [0, 0]


def test_a_u_net_imitates_and_plays_under_the_competitions_python(monkeypatch, capsys, old_python):
    for seed in range(3):
        play("rules", "greedy", seed).save(Path("games", f"{seed}.json"))
    run_script(monkeypatch, "imitate_unet.py", "games", "--epochs", "2")
    first, second = map(float, re.findall(r"loss ([\d.]+)", capsys.readouterr().out))
    assert second < first
    report = luxkit.check("unet.zip", python=old_python, quick=True)
    assert report.passed and all(t.network_turns > 0 == t.fallback_turns for t in report.trials)
