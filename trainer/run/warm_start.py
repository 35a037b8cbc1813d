"""Starts a run from `--init`: the best policy of another run, or a policy file."""

from pathlib import Path

import numpy as np
import torch

from luxkit.arena.errors import LuxkitError
from luxkit.bot.policy.file import Policy
from luxkit.bot.policy.numpy_runtime import folded
from luxkit.bot.policy.reading import PolicyError
from luxkit.trainer.learner import Learner
from luxkit.trainer.networks.interface import Network
from luxkit.trainer.networks.widening import InputNames, StateDict, with_new_inputs, with_new_units
from luxkit.trainer.run.checkpoint import known_inputs, opened_checkpoint
from luxkit.trainer.run.folder import RunFolder
from luxkit.trainer.run.migration import BOARD_HEAD_FACTOR, BOARD_RESCALING
from luxkit.trainer.run.origin import SHAPE, card_of, inherited_settings, init_path, run_format_of
from luxkit.trainer.targets import soft_update


def warm_start(learner: Learner) -> str:
    """Gives every network of the learner those weights. Returns a sentence on what they are."""
    path = init_path(learner.settings.init)
    _check_shape(learner, path)
    taken = (_from_policy if path.suffix == ".onnx" else _from_run)(learner.online, path)
    for network in (learner.target, learner.average, learner.best):
        soft_update(network, learner.online, 1.0)
    learner.counters.slope_of_best = card_of(learner.settings.init).get("slope")
    learner.join_league()
    return f"Starting from {taken}."


def _check_shape(learner: Learner, path: Path) -> None:
    for name, theirs in inherited_settings(learner.settings.init).items():
        ours = getattr(learner.settings, name)
        can_grow = name in ("hidden", "trunk_width") and np.shape(ours) == np.shape(theirs)
        is_wider = can_grow and np.all(np.greater_equal(ours, theirs))
        if name in (*SHAPE, "critic_hidden") and ours != theirs and not is_wider:
            raise LuxkitError(
                f"{path} has {name} {theirs}, and its layers can only be widened; "
                f"leave out --{name.replace('_', '-')}, or copy it with --teacher"
            )


def _from_run(network: Network, path: Path) -> str:
    with opened_checkpoint(RunFolder(path).checkpoint) as state:
        has_best = state["counters"]["history"] or RunFolder(path).policy.exists()
        weights = state["best" if has_best else "average"]
        if weights.keys() != network.state_dict().keys():
            raise _other_layers(path)
        _load(network, weights, known_inputs(state), path)
    if has_best:
        return f"the best policy of {path}, the one in its policy.onnx"
    return f"the latest weights of {path}, which has no policy yet"


def _from_policy(network: Network, path: Path) -> str:
    """Load a policy file's weights, and return a phrase that names it.

    Whatever the file does not hold, such as a row network's V, stays as it is.
    """
    try:
        policy = Policy(path)
    except PolicyError as error:
        raise LuxkitError(f"the policy {path} {error}; give --init another") from error
    weights, scale = _weights_of(policy, network), 1.0
    if policy.critic and run_format_of(policy.card) < 3:
        weights["head"], scale = weights["head"] * BOARD_HEAD_FACTOR, BOARD_RESCALING
    _load(network, weights, known_inputs(policy.card), path)
    ours = policy.probes.scores(network.in_float32().score_as_file)
    if not np.allclose(ours, scale * policy.probes.scores(policy), rtol=1e-3, atol=1e-5):
        raise _other_layers(path)
    return f"the policy {path}"


def _weights_of(policy: Policy, network: Network) -> StateDict:
    """Return a file's weights by the network's names.

    Equal weights are stored once, so the copies must be worked out.
    """
    model = folded(policy.model)
    stored = {name: torch.from_numpy(np.array(values)) for name, values in model.weights.items()}
    products = [node.inputs[1] for node in model.nodes if node.operator == "MatMul"]
    found = network.weights_in(stored, "".join(products[-1:]))
    return {name: found[name] for name in network.state_dict() if name in found}


def _load(network: Network, weights: StateDict, known: InputNames, path: Path) -> None:
    try:
        network.load_state_dict(with_new_units(with_new_inputs(weights, network, known), network))
    except (RuntimeError, IndexError) as error:
        raise _other_layers(path) from error


def _other_layers(path: Path) -> LuxkitError:
    return LuxkitError(
        f"{path} has other layers than trainer/networks/ builds; restore those, or copy it with "
        "--teacher in place of --init"
    )
