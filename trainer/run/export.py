"""Writes the advantage network as a policy file, once it is shown to compute the same scores."""

import functools
import io
import json
import tempfile
import threading
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch

from luxkit.arena.engine.state_text import format_state
from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import write_atomically
from luxkit.arena.match.baselines import BASELINES
from luxkit.arena.match.referee import Fixture, Referee
from luxkit.bot.policy.file import (
    METADATA_KEY,
    POLICY_FORMAT,
    Policy,
    PolicyError,
    probe_rows,
    signatures,
)
from luxkit.trainer.networks.rows import Advantage

_OPSET = 13
"""Old enough for the onnxruntime that Python 3.7 can install."""
_PROBES = ((Fixture(7, 12), (4, 33, 111, 186, 275, 352)), (Fixture(3, 16), (69, 228)))
"""Games of the rule bot, and the turns of each that a policy's features are checked on."""
_exporting = threading.Lock()
"""torch's exporter keeps global state."""


def export_policy(
    network: Advantage, path: Path, temperature: float, about: dict[str, Any]
) -> None:
    """It is to be played at `temperature`, and `about` says how it was made."""
    network = network.in_float32()
    _, rows = _probes()
    card = {"format": POLICY_FORMAT, "temperature": temperature, **feature_card(), **about}
    model = _to_onnx(network, rows)
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(card)})
    content = model.SerializeToString()
    _check_agreement(content, rows, network.score_array(rows))
    write_atomically(path, content)


def feature_card() -> dict[str, Any]:
    """What a file needs to say which features it was trained on."""
    probes, rows = _probes()
    return {"features": signatures(rows), "probes": probes}


def _to_onnx(network: Advantage, rows: np.ndarray) -> onnx.ModelProto:
    file = io.BytesIO()
    with _exporting, warnings.catch_warnings():
        # The newer exporter cannot write an opset this old.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            network,
            (torch.from_numpy(rows),),
            file,  # type: ignore[arg-type]
            input_names=["rows"],
            output_names=["advantage"],
            dynamic_axes={"rows": {0: "row"}, "advantage": {0: "row"}},
            opset_version=_OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())


def _check_agreement(content: bytes, rows: np.ndarray, expected: np.ndarray) -> None:
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "policy.onnx")
        draft.write_bytes(content)
        try:
            gap = np.abs(Policy(draft)(rows) - expected).max()
        except PolicyError as error:
            raise LuxkitError(f"the exported policy {error}; check the network") from error
    if gap > 1e-4 * max(np.abs(expected).max(), 1):
        raise LuxkitError(f"ONNX and torch differ by {gap:.2g}; use layers that export exactly")


@functools.cache
def _probes() -> tuple[list[dict[str, Any]], np.ndarray]:
    probes = []
    for fixture, turns in _PROBES:
        referee = Referee([BASELINES["rules"]] * 2, [fixture])
        while referee.play_turn():
            if (turn := int(referee.games[0].turn)) in turns:
                lines = format_state(referee.games).split("\n")
                probes.append({"size": fixture.size, "turn": turn, "lines": lines})
    return probes, probe_rows(probes)
