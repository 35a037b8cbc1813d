"""Starting a run from another run, or from a policy file."""

import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from luxkit.arena.env.decisions import observe
from luxkit.arena.errors import LuxkitError
from luxkit.bot.policy.choice import score_table
from luxkit.bot.policy.file import SHIPPED_POLICY, Policy, probe_rows
from luxkit.trainer.thrift import waste
from luxkit.trainer.train import train
from tests.trainer.test_learning import TINY

FROZEN = replace(TINY, steps=1, learning_rate=1e-12, final_learning_rate=1e-12)
OTHER_NETWORK = {"activation": "silu", "late_scale": 0.1, "weighting": "spread"}


def phases_of(settings, folder="run"):
    phases = []
    train(settings, Path(folder), lambda progress: phases.append(progress.phase))
    return phases


@pytest.mark.parametrize("network", [{}, OTHER_NETWORK])
def test_a_run_from_a_policy_file_takes_its_weights_and_first_fits_the_critic(network):
    train(replace(TINY, **network), Path("old"))
    settings = replace(TINY, **network, init="old/policy.onnx", clone_share=1.0)
    assert phases_of(settings) == ["warming up"] * 3
    before, after = (Policy(Path(folder, "policy.onnx")) for folder in ("old", "run"))
    rows = probe_rows(before.card["probes"])
    np.testing.assert_allclose(after(rows), before(rows), atol=1e-6)


def test_a_policy_of_another_shape_is_copied(game):
    settings = replace(FROZEN, **OTHER_NETWORK, init=str(SHIPPED_POLICY), copy_rounds=12)
    assert phases_of(settings) == ["copying"] * 12 + ["warming up"]
    seen = observe(games := game.states(range(0, 60, 2)), np.arange(2 * len(games)))
    wanted, got = (
        score_table(seen.legal, Policy(path)(seen.rows)).argmax(axis=1)
        for path in (SHIPPED_POLICY, Path("run/policy.onnx"))
    )
    assert (wanted == got).mean() > 1.5 * (1 / np.bitwise_count(seen.legal)).mean()


@pytest.mark.parametrize("init", ["", "policy.onnx"])
def test_weights_that_fit_are_not_taken_if_they_would_mean_something_else(run_folder, init):
    settings = replace(FROZEN, init=str(run_folder / init), critic_hidden=(128, 64), copy_rounds=1)
    assert phases_of(replace(settings, activation="silu"))[0] == "copying"


def test_a_copy_of_a_run_keeps_its_critic():
    train(TINY, Path("old"))
    train(replace(FROZEN, hidden=(8, 8), init="old", copy_rounds=1, seed=1), Path("run"))
    old, new = (torch.load(f"{folder}/checkpoint.pt")["online"] for folder in ("old", "run"))
    torch.testing.assert_close(new["critic.worth.weight"], old["critic.worth.weight"])


def test_thrift_is_copied_into_the_weights(game):
    train(TINY, Path("old"))
    assert phases_of(replace(FROZEN, init="old"), "plain") == ["learning"]
    train(replace(FROZEN, init="old", thrift=5.0, copy_rounds=8), Path("run"))
    seen = observe(games := game.states(range(0, 60, 2)), np.arange(2 * len(games)))
    wasted = score_table(seen.legal, waste(seen.rows))

    def waste_of(folder):
        table = score_table(seen.legal, Policy(Path(folder, "policy.onnx"))(seen.rows))
        return np.take_along_axis(wasted, table.argmax(axis=1)[:, None], axis=1).sum()

    assert waste_of("run") < 0.7 * waste_of("plain")


def test_thrift_needs_a_policy_to_change():
    with pytest.raises(LuxkitError, match="add --init"):
        train(replace(TINY, thrift=1.0), Path("run"))


def test_stopping_while_copying_leaves_no_half_copied_run():
    stop = threading.Event()
    with pytest.raises(LuxkitError, match="stopped while copying"):
        train(replace(TINY, init=str(SHIPPED_POLICY)), Path("run"), lambda _: stop.set(), stop)
    assert not Path("run").exists()
