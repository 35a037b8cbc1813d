"""Writes a network as a policy file, once it is shown to compute the same scores."""

import functools
import json
from pathlib import Path

import numpy as np
import onnx

from luxkit.arena.engine.state_text import format_state
from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import write_atomically
from luxkit.arena.match.baselines import BASELINES
from luxkit.arena.match.referee import Fixture, Referee
from luxkit.bot.policy.file import Policy
from luxkit.bot.policy.probes import Probes
from luxkit.bot.policy.reading import BOARD_FORMAT, METADATA_KEY, ROWS_FORMAT, Card, PolicyError
from luxkit.trainer.networks.interface import Network
from luxkit.trainer.run.tracing import draft_policy, to_onnx

_PROBES = ((Fixture(7, 12), (4, 33, 111, 186, 275, 352)), (Fixture(3, 16), (69, 228)))
"""Games of the rule bot, and the turns of each that a policy's features are checked on."""
_AXES = [
    ("rows", ["row"]),
    ("planes", ["game", "y", "x"]),
    ("here", ["row"]),
    ("there", ["row"]),
    ("advantage", ["row"]),
    ("owners", ["game", "y", "x"]),
    ("bonus", ["game"]),
    ("win", ["game"]),
]
"""The four inputs and four outputs of a board network, with their axes that vary in length."""


def export_policy(network: Network, path: Path, temperature: float, about: Card) -> None:
    """Write the network as a policy that plays at `temperature`, with `about` in its card."""
    write_atomically(path, _policy_file(network, temperature, about))


def check_exports(network: Network) -> None:
    """Refuses a network that could be trained, and then not played or packed."""
    _policy_file(network, 0.0, {})


def _policy_file(network: Network, temperature: float, about: Card) -> bytes:
    network, sees_board = network.in_float32(), network.reads_planes
    probes, version = _probes(sees_board), BOARD_FORMAT if sees_board else ROWS_FORMAT
    card = {"format": version, "temperature": temperature, **feature_card(sees_board), **about}
    expected = probes.scores(network.score_as_file)
    if board := probes.boards[0]:
        inputs = [probes.rows[0], *board[:3]]
        model = to_onnx(network.exported, inputs, _AXES[:4], _AXES[4:], fold=False)
    else:
        model = to_onnx(network.exported, probes.rows[:1], _AXES[:1], _AXES[4:5])
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(card)})
    content = model.SerializeToString()
    for use_onnxruntime in (True, False):
        _check_agreement(draft_policy(content, use_onnxruntime), probes, expected)
    return content


def feature_card(sees_board: bool) -> Card:
    """What a file needs to say which inputs it was trained on."""
    return {**_probes(sees_board).signatures(), "probes": _positions()}


def _check_agreement(policy: Policy, probes: Probes, expected: np.ndarray) -> None:
    try:
        gap = np.abs(probes.scores(policy) - expected).max()
    except PolicyError as error:
        raise LuxkitError(f"the exported policy {error}; check the network") from error
    if gap > 1e-4 * max(np.abs(expected).max(), 1):
        raise LuxkitError(f"ONNX and torch differ by {gap:.2g}; use layers that export exactly")


@functools.cache
def _probes(with_boards: bool) -> Probes:
    return Probes(_positions(), with_boards)


@functools.cache
def _positions() -> list[Card]:
    probes = []
    for fixture, turns in _PROBES:
        referee = Referee([BASELINES["rules"]] * 2, [fixture])
        while referee.play_turn():
            if (turn := int(referee.games[0].turn)) in turns:
                lines = format_state(referee.games).split("\n")
                probes.append({"size": fixture.size, "turn": turn, "lines": lines})
    return probes
