"""Saves and restores a learner. A checkpoint is tensors and numbers: loading one runs no code."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, NotRequired, cast

import torch

from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import write_atomically
from luxkit.bot.policy.probes import Probes
from luxkit.bot.policy.reading import Card
from luxkit.trainer.learner import NETWORK_ROLES, Learner, LearnerState
from luxkit.trainer.networks.interface import Network
from luxkit.trainer.networks.widening import InputNames, add_columns, with_new_inputs
from luxkit.trainer.run.export import feature_card
from luxkit.trainer.run.migration import CHECKPOINT_FORMAT, migrated_checkpoint


class Checkpoint(LearnerState):
    """It names its inputs as a policy's card does."""

    format: int
    probes: list[Card]
    features: dict[str, float]
    planes: NotRequired[dict[str, float]]


class LoadedCheckpoint(NamedTuple):
    format: int
    has_new_inputs: bool
    """Whether features or planes were added since it was saved."""


def save_checkpoint(learner: Learner, path: Path) -> None:
    file = io.BytesIO()
    card = feature_card(learner.online.reads_planes)
    torch.save({"format": CHECKPOINT_FORMAT, **card, **learner.state()}, file)
    write_atomically(path, file.getvalue())


def load_checkpoint(learner: Learner, path: Path) -> LoadedCheckpoint:
    """Restore the learner from the file. Inputs that are new since then get a weight of zero."""
    with opened_checkpoint(path) as state:
        known = known_inputs(state)
        try:
            if known.are_fewer:
                _add_inputs(state, known, learner.online)
            learner.restore(state)
        except RuntimeError as error:
            raise LuxkitError(
                f"{path} holds a network of another shape; undo your edit to trainer/networks/, "
                "or train in a new --out"
            ) from error
    return LoadedCheckpoint(state["format"], known.are_fewer)


@contextmanager
def opened_checkpoint(path: Path, any_features: bool = False) -> Iterator[Checkpoint]:
    """Its contents in today's format. A part that turns out to be missing is reported as damage."""
    if not path.is_file():
        raise LuxkitError(f"{path} is missing; name a run that has one, or its policy.onnx")
    try:
        state = _read(path)
        if not any_features:
            _check_features(state, path)
        yield state
    except (LuxkitError, OSError):
        raise
    except Exception as error:  # torch.load names no narrower class.
        raise LuxkitError(
            f"{path} is damaged or not a checkpoint; "
            f"start a new run with --init {path.with_name('policy.onnx')}"
        ) from error


def _read(path: Path) -> Checkpoint:
    content = io.BytesIO(path.read_bytes())
    if zipfile.ZipFile(content).testzip():  # torch writes checksums, and never reads them.
        raise ValueError("a checksum is wrong")
    content.seek(0)
    state = torch.load(content, map_location="cpu", weights_only=True)
    if state["format"] not in range(1, CHECKPOINT_FORMAT + 1):
        raise LuxkitError(f"{path} has format {state['format']}; upgrade luxkit")
    return cast(Checkpoint, migrated_checkpoint(state))


def _check_features(state: Checkpoint, path: Path) -> None:
    if differing := Probes(state["probes"], "planes" in state).differing(dict(state)):
        raise LuxkitError(
            f"{path.parent} was trained on other features ({', '.join(differing[:3])}); it still "
            "plays, but train in a new --out or restore them from its bot/ folder"
        )


def known_inputs(card: Card | Checkpoint) -> InputNames:
    """Return the inputs that a checkpoint, or a policy with this card, was trained on."""
    return InputNames(list(card["features"]), list(card.get("planes", ())))


def _add_inputs(state: Checkpoint, known: InputNames, network: Network) -> None:
    """Gives the features and planes that the checkpoint never saw a weight of zero."""
    for name in NETWORK_ROLES:
        state[name] = with_new_inputs(state[name], network, known)
    state["league"] = [with_new_inputs(old, network, known) for old in state["league"]]
    for number, (name, weight) in enumerate(network.named_parameters()):
        moments = state["moments"].get(number, {})
        moments |= {kind: add_columns(name, old, weight, known) for kind, old in moments.items()}
