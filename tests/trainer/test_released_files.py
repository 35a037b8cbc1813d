"""What users stored with an earlier release still opens. `released/` holds a tiny run of each."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.policy.file import Policy
from luxkit.trainer.learner import Learner
from luxkit.trainer.run.checkpoint import load_checkpoint
from luxkit.trainer.run.folder import RunFolder
from luxkit.trainer.run.plan import plan_run
from luxkit.trainer.run.warm_start import warm_start
from tests.helpers import ROOT
from tests.trainer.helpers import tiny_run

RELEASED = ROOT / "tests" / "released"


@pytest.fixture(params=["0.1.0", "0.2.0", "0.3.0"])
def run(request):
    return RunFolder(shutil.copytree(RELEASED / request.param, Path("run")))


def assert_scores_alike(network, path):
    policy = Policy(path)
    rows = np.concatenate(policy.probes.rows)
    assert policy(rows).std() > 1e-5
    np.testing.assert_allclose(network.score_as_file(rows, None), policy(rows), atol=1e-7)


def test_a_checkpoint_opens_whole_with_no_weight_on_newer_features(run):
    learner = Learner(replace(run.stored_settings(), precision="float32"))
    load_checkpoint(learner, run.checkpoint)
    assert_scores_alike(learner.best, run.policy)
    old, new = torch.load(run.checkpoint), learner.state()
    for point in new["counters"]["history"]:
        assert [point.pop(name) for name in ("lead", "slope", "slope_margin")] == [None] * 3
    assert new["counters"].items() >= old["counters"].items()
    assert len(new["league"]) == len(old["league"]) > 0
    columns = [FEATURE_NAMES.index(name) for name in old["features"]]
    for name in ("exp_avg", "exp_avg_sq"):
        before, after = old["optimiser"]["state"][0][name], new["moments"][0][name]
        assert after[:, columns].equal(before)


def test_a_run_trains_on_as_it_was_set_up(run, challenges):
    written, settings = json.loads(run.config.read_text())["settings"], run.stored_settings()
    assert (settings.clip, settings.huber) == (20, written.get("huber", 3))
    assert (settings.rivals, settings.rivals_share) == (("rules",), written["rules_share"])
    assert settings.demo_weight == 4 * written["demo_weight"]
    assert settings.bootstrap == written["bootstrap"]
    assert tiny_run(base=settings, steps=3)["counters"]["steps"] == 3
    assert run.stored_settings() == replace(settings, steps=3)


def test_a_run_says_what_it_goes_on_without_and_keeps_a_record(challenges):
    run = RunFolder(shutil.copytree(RELEASED / "0.3.0", Path("run")))
    said = tiny_run(base=run.stored_settings(), steps=3)["said"]
    assert "urges = 0.1" in said and "weighting = spread" in said and "thrift" not in said
    assert json.loads(run.config.read_text())["dropped"]["urges"] == 0.1


def test_a_run_that_gains_features_takes_the_code_that_its_next_policy_needs(challenges):
    run = RunFolder(shutil.copytree(RELEASED / "0.2.0", Path("run")))
    tiny_run(base=run.stored_settings(), steps=3)
    names = Path("features", "names.py")
    assert (run.code / names).read_bytes() == (ROOT / "bot" / names).read_bytes()


def test_a_run_that_used_soap_goes_on_with_adam(challenges):
    run = RunFolder(shutil.copytree(RELEASED / "0.3.0", Path("run")))
    run.config.write_text(run.config.read_text().replace('"adam"', '"soap"'))
    state = torch.load(run.checkpoint)
    for moments in state["optimiser"]["state"].values():
        moments["momentum"], moments["scale"] = moments.pop("exp_avg"), moments.pop("exp_avg_sq")
    torch.save(state, run.checkpoint)
    assert "optimiser = soap" in tiny_run(base=run.stored_settings(), steps=3)["said"]


@pytest.mark.parametrize("init", ["run", "run/policy.onnx"])
def test_a_run_or_its_policy_starts_a_new_run(run, init):
    learner = Learner(replace(run.stored_settings(), precision="float32", seed=9, init=init))
    warm_start(learner)
    assert_scores_alike(learner.online, run.policy)


@pytest.fixture(params=["0.4.0", "0.4.0-board"])
def run_of_format_2(request):
    return RunFolder(shutil.copytree(RELEASED / request.param, Path("run")))


def assert_plays_alike(network, temperature, path):
    """A board network's scores have been rescaled, and its temperature with them."""
    policy = Policy(path)
    ours, theirs = (policy.probes.scores(it) for it in (network.score_as_file, policy))
    assert theirs.std() > 1e-6
    np.testing.assert_allclose(ours / temperature, theirs / policy.temperature, atol=1e-4)


def test_a_run_of_either_network_keeps_its_policy_and_curves_and_trains_on(
    run_of_format_2, challenges
):
    run, old = run_of_format_2, torch.load(run_of_format_2.checkpoint)
    _, settings = plan_run(run.path, None, {"steps": old["counters"]["steps"] + 1})
    load_checkpoint(learner := Learner(settings), run.checkpoint)
    assert_plays_alike(learner.best, settings.play_temperature, run.policy)
    challenges.append(0.0)
    before, new = run.policy.read_bytes(), tiny_run(base=settings)
    assert run.policy.read_bytes() == before and len(new["progress"]) == 1
    assert new["counters"]["reached"] == 1 and len(new["league"]) == len(old["league"]) > 0
    np.testing.assert_equal(new["counters"]["curve"][:-1], old["counters"]["curve"])
    for ours, theirs in zip(new["counters"]["history"], old["counters"]["history"], strict=False):
        assert ours.items() >= theirs.items()
    assert ("drift" in new["said"]) == (settings.network == "board")


@pytest.mark.parametrize("init", ["run", "run/policy.onnx"])
def test_a_run_of_either_network_or_its_policy_starts_a_new_run(run_of_format_2, init):
    _, settings = plan_run(Path("new"), None, {"init": init, "precision": "float32"})
    warm_start(learner := Learner(settings))
    assert_plays_alike(learner.online, settings.play_temperature, run_of_format_2.policy)
    assert not Policy(run_of_format_2.policy).in_tiles
