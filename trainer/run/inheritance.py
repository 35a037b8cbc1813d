"""Starts a run from `--init`: the best policy of another run, or a policy file."""

from operator import ge
from pathlib import Path

import numpy as np
import torch

from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import expand_path
from luxkit.bot.policy.file import Policy, PolicyError
from luxkit.bot.policy.numpy_runtime import folded
from luxkit.trainer.learner import Learner
from luxkit.trainer.networks.widening import Weights, with_new_features, with_new_units
from luxkit.trainer.run.checkpoint import opened_checkpoint
from luxkit.trainer.run.folder import RunFolder, network_of
from luxkit.trainer.targets import blend


def inherit(learner: Learner) -> str:
    """Give every network of the learner those weights. Returns a sentence on what they are."""
    path = expand_path(learner.settings.init)
    _check_shape(learner, path)
    take = _from_policy if learner.settings.starts_from_policy else _from_run
    taken = take(learner, path)
    blend(learner.target, learner.online, 1.0)
    for network in (learner.average, learner.best):
        blend(network, learner.online.advantage, 1.0)
    learner.join_league()
    return f"Starting from {taken}."


def _check_shape(learner: Learner, path: Path) -> None:
    for name, theirs in network_of(learner.settings.init).items():
        ours = getattr(learner.settings, name)
        is_wider = name == "hidden" and len(ours) == len(theirs) and all(map(ge, ours, theirs))
        if ours != theirs and not is_wider:
            raise LuxkitError(
                f"{path} has {name} {theirs}, and only its hidden layers can be widened; "
                f"leave out --{name.replace('_', '-')}"
            )


def _from_run(learner: Learner, path: Path) -> str:
    """A row network's V is the run's latest, as no other is kept."""
    folder = RunFolder(path)
    with opened_checkpoint(folder.checkpoint) as state:
        known, online = list(state["features"]), state["online"]
        has_best = state["counters"]["history"] or folder.policy.exists()
        _load_policy(learner, state["best" if has_best else "average"], known, path)
        if learner.settings.network == "rows":
            critic = learner.online.critic
            weights = {name: online[f"critic.{name}"] for name in critic.state_dict()}
            critic.load_state_dict(with_new_features(weights, critic, known))
    if has_best:
        return f"the best policy of {path}, the one in its policy.onnx"
    return f"the latest weights of {path}, which has no policy yet"


def _from_policy(learner: Learner, path: Path) -> str:
    """A row network's file holds no V, so ours stays as it is."""
    try:
        policy = Policy(path)
    except PolicyError as error:
        raise LuxkitError(f"the policy {path} {error}; give --init another") from error
    _load_policy(
        learner, _weights_of(policy, learner.online.advantage), list(policy.card["features"]), path
    )
    ours = policy.probes.scores(learner.online.advantage.in_float32().score_array)
    if not np.allclose(ours, policy.probes.scores(policy), rtol=1e-3, atol=1e-5):
        raise _other_layers(path)
    return f"the policy {path}"


def _weights_of(policy: Policy, network: torch.nn.Module) -> Weights:
    """Weights keep their names in the file, but for a row network's head: it is read last."""
    model = policy.model
    if policy.sees_board:  # Equal weights are stored once, so the copies must be worked out.
        stored = folded(model).weights
        return {name: torch.tensor(stored[name]) for name in network.state_dict() if name in stored}
    weights = {name: torch.tensor(values) for name, values in model.weights.items()}
    for product in [node for node in model.nodes if node.operator == "MatMul"][-1:]:
        if product.inputs[1] in weights:
            weights["head.weight"] = weights.pop(product.inputs[1]).T
    return weights


def _load_policy(learner: Learner, weights: Weights, known: list[str], path: Path) -> None:
    network = learner.online.advantage
    if weights.keys() != network.state_dict().keys():
        raise _other_layers(path)
    try:
        network.load_state_dict(with_new_units(with_new_features(weights, network, known), network))
    except (RuntimeError, IndexError) as error:
        raise _other_layers(path) from error


def _other_layers(path: Path) -> LuxkitError:
    return LuxkitError(
        f"{path} has other layers than trainer/networks/rows.py builds; restore those, or "
        "leave out --init"
    )
