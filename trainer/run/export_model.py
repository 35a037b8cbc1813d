"""Writes anyone's torch module, from planes to scores for each cell, as a policy file."""

import copy
import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from luxkit.arena.env.cells import CellView
from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import check_replaceable, write_atomically
from luxkit.arena.maps import new_game
from luxkit.bot.features.cells import CHANNELS, PLANES
from luxkit.bot.game.constants import MAP_SIZES
from luxkit.bot.policy.file import CELLS_FORMAT, METADATA_KEY, PolicyError, open_policy
from luxkit.trainer.run.export import feature_card
from luxkit.trainer.run.tracing import draft_policy, to_onnx


class _StableBaselines(nn.Module):
    """The actor of an actor-critic policy. Its logits run over y, then x, then the channels."""

    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.features, self.actor = policy.pi_features_extractor, policy.mlp_extractor
        self.head, self.size = policy.action_net, policy.observation_space.shape[-1]

    def forward(self, planes: Tensor) -> Tensor:
        logits = self.head(self.actor.forward_actor(self.features(planes)))
        return logits.reshape(-1, self.size, self.size, CHANNELS).permute(0, 3, 1, 2)


def export_model(model: Any, path: Path, temperature: float) -> list[int]:
    """Returns the map sizes that it can play."""
    check_replaceable(path, _is_exported)
    if path.suffix != ".onnx" or not 0 <= temperature < np.inf:
        raise LuxkitError("give a file name that ends in .onnx, and a temperature of 0 or more")
    module = _plain_module(model)
    trials = _trials(module)
    card = {"format": CELLS_FORMAT, "temperature": temperature, "sizes": list(trials)}
    axes = ["", "", "y", "x"] if len(trials) > 1 else []
    example = next(iter(trials.values()))[0]
    graph = to_onnx(module, [example], [("planes", axes)], [("scores", axes)])
    described = card | feature_card(True) | {"features": {}}
    onnx.helper.set_model_props(graph, {METADATA_KEY: json.dumps(described)})
    content = graph.SerializeToString()
    for use_onnxruntime in (True, False):
        _check_agreement(content, trials, use_onnxruntime)
    write_atomically(path, content)
    return list(trials)


def _plain_module(model: Any) -> nn.Module:
    """A copy on the CPU, so that the caller's is left as it is."""
    model = model if isinstance(model, nn.Module) else getattr(model, "policy", None)
    if not isinstance(model, nn.Module):
        raise LuxkitError("export takes a torch module, or a Stable-Baselines3 model or policy")
    module = _StableBaselines(model) if hasattr(model, "pi_features_extractor") else model
    return copy.deepcopy(module).cpu().float().eval()


@torch.no_grad()
def _trials(module: nn.Module) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """Planes and the module's scores for them, on each size that it runs on."""
    trials, problems = {}, []
    for size in MAP_SIZES:
        planes, wanted = CellView.of(new_game(1, size), 0).planes(), (1, CHANNELS, size, size)
        try:
            scores = module(torch.from_numpy(planes))
        except Exception as error:  # It is the user's code, and may raise anything.
            problems.append(f"fails ({' '.join(str(error).split())[:150]})")
            continue
        if (shape := getattr(scores, "shape", None)) == wanted:
            trials[size] = planes, scores.numpy()
        else:
            problems.append(f"gives {list(shape) if shape else type(scores).__name__}")
    if not trials:
        raise LuxkitError(
            f"on a 12x12 map the model {problems[0]}; it must map [batch, {len(PLANES)}, y, x] "
            f"to [batch, {CHANNELS}, y, x]"
        )
    return trials


def _check_agreement(
    content: bytes, trials: dict[int, tuple[np.ndarray, np.ndarray]], use_onnxruntime: bool
) -> None:
    policy = draft_policy(content, use_onnxruntime)
    for size, (planes, expected) in trials.items():
        try:
            scores = policy.cell_scores(planes)
        except Exception as error:  # onnxruntime's errors share no narrower class.
            problem = " ".join(str(error).split())[:150]
            raise LuxkitError(
                f"once exported, the model fails on {size}x{size} ({problem}); use other layers"
            ) from error
        if scores.shape != expected.shape or not np.allclose(scores, expected, 1e-3, 1e-4):
            raise LuxkitError(
                f"once exported, the model gives other scores on {size}x{size}; take every size "
                "from a tensor's shape, and use no `if` on sizes or values"
            )


def _is_exported(path: Path) -> bool:
    """A trained policy is ours too, but only `train` may replace one."""
    try:
        return bool(open_policy(path)[2]["format"] == CELLS_FORMAT)
    except PolicyError:
        return False
