"""Turns a torch module into an ONNX graph, and opens the result as a bot would."""

import io
import tempfile
import threading
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch

from luxkit.arena.errors import LuxkitError
from luxkit.bot.policy.file import Policy, PolicyError

Axes = list[tuple[str, list[str]]]

_OPSET = 13
"""Old enough for the onnxruntime that Python 3.7 can install."""
_exporting = threading.Lock()
"""torch's exporter keeps global state."""


def to_onnx(
    network: torch.nn.Module,
    example: list[np.ndarray],
    inputs: Axes,
    outputs: Axes,
    fold: bool = True,
) -> onnx.ModelProto:
    """Unless it may `fold` them, weights are left as they are, under their names."""
    file = io.BytesIO()
    with _exporting, warnings.catch_warnings():
        # The newer exporter cannot write an opset this old. What the tracer warns of is checked.
        warnings.simplefilter("ignore")
        try:
            torch.onnx.export(
                network,
                tuple(map(torch.from_numpy, example)),
                file,  # type: ignore[arg-type]
                input_names=[name for name, _ in inputs],
                output_names=[name for name, _ in outputs],
                dynamic_axes={
                    name: {at: axis for at, axis in enumerate(axes) if axis}
                    for name, axes in inputs + outputs
                },
                do_constant_folding=fold,
                opset_version=_OPSET,
                dynamo=False,
            )
        except RuntimeError as error:
            problem = " ".join(str(error).split())[:200]
            raise LuxkitError(f"torch cannot export it ({problem}); use other layers") from error
    return onnx.load_from_string(file.getvalue())


def draft_policy(content: bytes, use_onnxruntime: bool = True) -> Policy:
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "policy.onnx")
        draft.write_bytes(content)
        try:
            return Policy(draft, use_onnxruntime)
        except PolicyError as error:
            raise LuxkitError(f"the exported policy {error}; check the network") from error
