"""Starts a run from `--init`: with its weights or, if its network is another, with a copy."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from arena.errors import LuxkitError
from bot.plain import Scorer
from bot.policy import Policy, PolicyError, probe_rows
from trainer.checkpoint import load_checkpoint
from trainer.learner import Learner
from trainer.migration import widen
from trainer.network import Advantage
from trainer.run_folder import RunFolder

Copier = Callable[[Scorer], None]
"""Teaches the learner's online advantage network the given scores."""


def inherit(learner: Learner, copy: Copier) -> None:
    path = Path(learner.settings.init)
    if learner.settings.starts_from_policy:
        _from_policy(learner, path, copy)
    else:
        _from_run(learner, RunFolder(path), copy)


def _from_run(learner: Learner, folder: RunFolder, copy: Copier) -> None:
    """A copy keeps the critic, but not the league, whose members have the old shape."""
    shape = (folder.stored_settings() or learner.settings).shape
    if shape == learner.settings.shape:
        load_checkpoint(learner, folder.checkpoint, resume=False)
        return
    teacher = Learner(replace(learner.settings, **shape._asdict()))
    load_checkpoint(teacher, folder.checkpoint, resume=False)
    for network in (learner.online, learner.target):
        network.critic.load_state_dict(teacher.online.critic.state_dict())
    copy(teacher.average.score_array)
    learner.start_from_policy(learner.online.advantage.state_dict())


def _from_policy(learner: Learner, path: Path, copy: Copier) -> None:
    """A policy file holds no critic, so ours stays as it is."""
    try:
        policy = Policy(path)
    except PolicyError as error:
        raise LuxkitError(f"the policy {path} {error}; give --init another") from error
    if not _take_weights(learner, policy):
        copy(policy)
    learner.start_from_policy(learner.online.advantage.state_dict())


def _take_weights(learner: Learner, policy: Policy) -> bool:
    """Whether the file's weights, in our network, give the file's scores."""
    # The exporter keeps the names of the body's weights, and transposes the head's.
    stored = {name: torch.tensor(values) for name, values in policy.model.weights.items()}
    weights = {name: values for name, values in stored.items() if name.startswith("body.")}
    for name in stored.keys() - weights.keys():
        weights["head.weight"] = stored[name].t()
    trial = Advantage(learner.settings.shape)
    try:
        trial.load_state_dict(widen(weights, trial, list(policy.card["features"])))
    except RuntimeError:
        return False
    rows = probe_rows(policy.card["probes"])
    if not np.allclose(trial.score_array(rows), policy(rows), rtol=1e-3, atol=1e-5):
        return False
    learner.online.advantage.load_state_dict(trial.state_dict())
    return True
