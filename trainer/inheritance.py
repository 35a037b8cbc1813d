"""Starts a run from `--init`: with its weights or, for another network or thrift, with a copy."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from luxkit.arena.errors import LuxkitError
from luxkit.bot.policy.decider import Scorer
from luxkit.bot.policy.file import Policy, PolicyError, probe_rows
from luxkit.trainer.checkpoint import load_checkpoint
from luxkit.trainer.learner import Learner
from luxkit.trainer.migration import widen
from luxkit.trainer.network import Advantage
from luxkit.trainer.run_folder import RunFolder
from luxkit.trainer.thrift import thrifty

Copier = Callable[[Scorer, float], None]
"""Teaches the learner's online advantage network the given scores, at a learning rate."""

_RATE_FROM_SCRATCH, _RATE_FROM_ITS_WEIGHTS = 3e-3, 8e-4


def inherit(learner: Learner, copy: Copier) -> None:
    settings = learner.settings
    take = _from_policy if settings.starts_from_policy else _from_run
    teacher, has_weights = take(learner, Path(settings.init))
    copies = bool(settings.thrift) or not has_weights
    if copies:
        rate = _RATE_FROM_ITS_WEIGHTS if has_weights else _RATE_FROM_SCRATCH
        copy(thrifty(teacher, settings.thrift), rate)
    if copies or settings.starts_from_policy:
        learner.start_from_policy(learner.online.advantage.state_dict())


def _from_run(learner: Learner, path: Path) -> tuple[Scorer, bool]:
    """The run's policy, and whether the learner now has its weights.

    If not, it still has the critic, but not the league, whose members have the old shape.
    """
    folder = RunFolder(path)
    shape = (folder.stored_settings() or learner.settings).shape
    if shape == learner.settings.shape:
        load_checkpoint(learner, folder.checkpoint, resume=False)
        return learner.average.score_array, True
    teacher = Learner(replace(learner.settings, **shape._asdict()))
    load_checkpoint(teacher, folder.checkpoint, resume=False)
    for network in (learner.online, learner.target):
        network.critic.load_state_dict(teacher.online.critic.state_dict())
    return teacher.average.score_array, False


def _from_policy(learner: Learner, path: Path) -> tuple[Scorer, bool]:
    """Likewise for a policy file. It holds no critic, so ours stays as it is."""
    try:
        policy = Policy(path)
    except PolicyError as error:
        raise LuxkitError(f"the policy {path} {error}; give --init another") from error
    return policy, _take_weights(learner, policy)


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
