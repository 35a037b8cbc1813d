"""Turns a torch module into an ONNX graph, and opens the result as a bot would."""

import io
import re
import tempfile
import threading
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import onnx
import torch

from luxkit.arena.errors import LuxkitError
from luxkit.bot.policy.file import Policy
from luxkit.bot.policy.reading import PolicyError

Axes = list[tuple[str, list[str]]]

_OPSET = 16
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
    """The graph of what the network does to the example.

    Unless it may `fold` them, weights are left as they are, under their names.
    """
    file = io.BytesIO()
    no_graph_dump = mock.patch.object(torch._C, "_jit_onnx_log", lambda *_: None)
    with _exporting, no_graph_dump, warnings.catch_warnings():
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
        except Exception as error:  # The exporter, and the user's code in it, may raise anything.
            raise LuxkitError(
                f"torch cannot export {_unsupported_part(error)}; use other layers"
            ) from error
    return onnx.load_from_string(file.getvalue())


def _unsupported_part(error: Exception) -> str:
    unsupported = re.search(r"(?:the|export of) operator '?(?:aten::)?([\w:]+)", str(error))
    return f"the model's use of {unsupported[1]}" if unsupported else f"it ({first_line(error)})"


def first_line(error: Exception) -> str:
    """The start of an error's message, without the graph or source that torch may append."""
    first = re.split(r"\n|\[Caused by", str(error).strip())[0]
    return " ".join(first.split())[:200] or type(error).__name__


def draft_policy(content: bytes, use_onnxruntime: bool = True) -> Policy:
    """Opens a policy that is not yet written."""
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "policy.onnx")
        draft.write_bytes(content)
        try:
            return Policy(draft, use_onnxruntime)
        except PolicyError as error:
            raise LuxkitError(f"the exported policy {error}; check the network") from error
