"""Starting a run from another run, or from a policy file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import luxkit
from luxkit.arena.env.decisions import observe
from luxkit.arena.errors import LuxkitError
from luxkit.arena.maps import new_games
from luxkit.bot.policy.file import Policy
from luxkit.bot.policy.reading import SHIPPED_POLICY
from luxkit.trainer.frames import Frame
from luxkit.trainer.learner import Learner
from luxkit.trainer.networks import rows
from luxkit.trainer.run.plan import plan_run
from luxkit.trainer.run.warm_start import warm_start
from luxkit.tui.cli import run
from tests.helpers import SMALL_POLICY
from tests.trainer.helpers import same, scores_of, tiny_run

FROZEN = {"steps": 1, "learning_rate": 1e-12, "final_learning_rate": 0.0}


def test_a_run_gives_its_best_policy_not_its_last_and_its_critic(challenges):
    challenges.append(0.0)
    old = tiny_run("old", steps=2, evaluations=2)
    new = tiny_run(init="old", seed=1, **FROZEN)
    assert "best policy of old" in new["said"] and not same(old["best"], old["average"])
    np.testing.assert_allclose(
        scores_of("run/policy.onnx"), scores_of("old/policy.onnx"), atol=1e-7
    )
    for name in ("online", "target"):
        np.testing.assert_allclose(
            new[name]["advantage.head.weight"], old["best"]["advantage.head.weight"]
        )
        np.testing.assert_allclose(
            *(run["critic.worth.weight"] for run in (new[name], old["best"]))
        )
    assert same(new["league"][0], old["best"])


def test_the_inherited_policy_stays_until_it_is_beaten(challenges):
    old = tiny_run("old")
    challenges.append(0.2)
    new = tiny_run(init="old")
    assert same(new["best"], old["best"]) and not same(new["average"], old["best"])
    assert np.array_equal(scores_of("run/policy.onnx"), scores_of("old/policy.onnx"))


@pytest.mark.parametrize("hidden", [(192, 96), (200, 128)])
def test_a_policy_file_gives_its_scores_and_then_only_v_learns_for_a_while(challenges, hidden):
    network = {"hidden": hidden, "activation": "silu", "late_scale": 0.08}
    state = tiny_run(**network, init=str(SMALL_POLICY), clone_share=1.0, steps=2)
    assert [progress.phase for progress in state["progress"]] == ["warming up"] * 2
    np.testing.assert_allclose(scores_of("run/policy.onnx"), scores_of(SMALL_POLICY), atol=1e-5)
    assert state["best"]["advantage.body.2.weight"][-1].abs().min() > 0  # A new unit can learn.


def test_the_command_takes_the_network_of_init_unless_told_otherwise():
    _, settings = plan_run(None, "lecture", {"init": SMALL_POLICY})
    assert (settings.hidden, settings.activation, settings.late_scale) == ((192, 96), "silu", 0.08)
    _, settings = plan_run(None, None, {"init": SMALL_POLICY, "hidden": [256, 96]})
    assert settings.hidden == (256, 96)


def test_a_wider_board_network_starts_with_the_same_advantages_and_values():
    _, same = plan_run(None, None, {"init": "dqn", "precision": "float32"})
    wider = replace(same, trunk_width=same.trunk_width + 4, hidden=[n + 8 for n in same.hidden])
    frame, outputs = Frame.of(observe(new_games([1, 2], [12, 16]), np.arange(4)), True), []
    for learner in map(Learner, (same, wider)):
        warm_start(learner)
        outputs.append(learner.online.predict(frame))
    torch.testing.assert_close(outputs[0].scores, outputs[1].scores)
    torch.testing.assert_close(outputs[0].values, outputs[1].values, atol=1e-4, rtol=0)
    assert learner.online.trunk.stem[-1].abs().min() > 0  # A new channel can learn.


@pytest.mark.slow
def test_training_goes_on_from_the_shipped_policy(challenges):
    _, settings = plan_run(None, None, {"init": "dqn", "games": 2, "steps": 1})
    challenges.append(0.0)
    tiny_run(base=settings)
    assert settings.network == "board"
    np.testing.assert_allclose(scores_of("run/policy.onnx"), scores_of(SHIPPED_POLICY), atol=1e-6)
    ours, theirs = Policy(Path("run/policy.onnx")), Policy(SHIPPED_POLICY)
    assert (ours.temperature, ours.plans) == (theirs.temperature, theirs.plans)
    assert ours.card["lineage"][0] == "It began with the weights of dqn."
    assert any(line.startswith("dqn ") and "Toad Brigade" in line for line in ours.card["lineage"])


@pytest.mark.parametrize("init", ["dqn-small", str(SMALL_POLICY)])
@pytest.mark.parametrize(("score", "is_unchanged"), [(0.4, True), (0.6, False)])
def test_a_policy_plays_as_its_source_and_says_so_until_it_is_beaten(
    challenges, capsys, init, score, is_unchanged
):
    challenges.append(score)
    result = luxkit.train("run", init=init, steps=1, games=2, evaluations=1)
    assert Policy(Path("run/policy.onnx")).temperature == Policy(SMALL_POLICY).temperature
    assert ("none of your training" in capsys.readouterr().err) == is_unchanged
    assert ("still" in repr(result)) == is_unchanged
    assert run(["pack", "run", "--no-check"]) == 0
    printed = capsys.readouterr().out
    assert "It began with the weights of dqn-small." in printed and "Toad Brigade" in printed
    assert ("no training of yours" in printed) == is_unchanged


@pytest.mark.parametrize("change", [{"hidden": (4,)}, {"hidden": (8, 8)}, {"late_scale": 0.5}])
def test_weights_are_not_taken_where_they_would_mean_something_else(challenges, change):
    tiny_run("old")
    with pytest.raises(LuxkitError, match="leave out --" + next(iter(change)).replace("_", "-")):
        tiny_run(init="old", **change)
    assert not Path("run").exists()


def test_a_policy_of_an_edited_network_is_refused(challenges, monkeypatch):
    tiny_run("old")
    monkeypatch.setattr(rows, "_ACTIVATIONS", dict.fromkeys(("relu", "silu"), rows.nn.Tanh))
    with pytest.raises(LuxkitError, match="other layers"):
        tiny_run(init="old/policy.onnx")
