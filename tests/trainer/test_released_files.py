"""What users stored with an earlier release still opens. `released/` holds a tiny run of each."""

import json
import shutil
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
import torch

from luxkit.arena.match.referee import Fixture
from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.policy.file import Policy, probe_rows
from luxkit.trainer.ablation.runs import Outcome, Trial, _stored
from luxkit.trainer.checkpoint import load_checkpoint
from luxkit.trainer.inheritance import inherit
from luxkit.trainer.learner import Learner
from luxkit.trainer.run_folder import RunFolder
from luxkit.trainer.train import train
from tests.helpers import ROOT, write
from tests.trainer.test_learning import TINY


@pytest.fixture(params=sorted((ROOT / "tests" / "released").iterdir()), ids=lambda path: path.name)
def run(request):
    return RunFolder(shutil.copytree(request.param, Path("run")))


def assert_scores_alike(network, path):
    policy = Policy(path)
    rows = probe_rows(policy.card["probes"])
    assert len(policy.card["features"]) < len(FEATURE_NAMES) and policy(rows).std() > 1e-4
    np.testing.assert_allclose(network.score_array(rows), policy(rows), atol=1e-6)


def test_a_checkpoint_opens_whole_with_no_weight_on_newer_features(run):
    learner = Learner(replace(run.stored_settings(), precision="float32"))
    load_checkpoint(learner, run.checkpoint, resume=True)
    assert_scores_alike(learner.best, run.policy)
    old, new = torch.load(run.checkpoint), learner.state()
    assert new["counters"] == old["counters"] and len(new["league"]) == len(old["league"]) > 0
    columns = [FEATURE_NAMES.index(name) for name in old["features"]]
    for name in ("exp_avg", "exp_avg_sq"):
        before, after = (state["optimiser"]["state"][0][name] for state in (old, new))
        assert after[:, columns].equal(before)


def test_a_run_trains_on_and_takes_the_code_that_its_next_policy_needs(run):
    write(run.code / "hosts.py", "# The release's own.")
    settings = run.stored_settings()
    assert train(replace(settings, steps=settings.steps + 1), run.path).steps == settings.steps + 1
    assert (run.code / "hosts.py").read_bytes() == (ROOT / "bot" / "hosts.py").read_bytes()


def test_a_soap_run_resumes_after_a_feature_is_added():
    settings = replace(TINY, optimiser="soap")
    train(settings, Path("run"))
    state = torch.load("run/checkpoint.pt")
    del state["features"][FEATURE_NAMES[-1]]
    networks = [state[name] for name in ("online", "target", "average", "best")]
    for tensors in (*networks, *state["optimiser"]["state"].values()):
        for name, values in tensors.items():
            tensors[name] = values[
                tuple(slice(-1 if size == len(FEATURE_NAMES) else None) for size in values.shape)
            ]
    torch.save(state, "run/checkpoint.pt")
    assert train(replace(settings, steps=4), Path("run")).steps == 4


def test_a_policy_starts_a_run(run):
    settings = replace(run.stored_settings(), precision="float32")
    learner = Learner(replace(settings, seed=9, init=str(run.policy)))
    inherit(learner, copy=pytest.fail)
    assert_scores_alike(learner.online.advantage, run.policy)


def test_an_ablations_outcome_still_counts(run):
    trial = Trial("v", run.stored_settings(), Path("trial"), [Fixture(1, 12)])
    outcome = Outcome("v", 0, 10, 0.5, 4.0, 9.0, False, [])
    recipe = [json.loads(run.config.read_text())["settings"], trial.recipe[1]]
    stored = {"format": 1, "outcome": asdict(outcome), "recipe": recipe}
    write(trial.outcome_file, json.dumps(stored))
    assert _stored(trial) == outcome
    assert _stored(replace(trial, settings=replace(trial.settings, gamma=0.5))) is None
