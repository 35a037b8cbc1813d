"""Runs a policy file's graph, with onnxruntime if it is installed and otherwise with numpy."""

from __future__ import annotations

import functools
import os
from contextlib import contextmanager
from typing import Callable, Iterator

import numpy as np

from .numpy_runtime import evaluate, folded, unknown_operators
from .onnx_file import Model
from .reading import PolicyError, PolicyFile

_Backend = Callable[["dict[str, np.ndarray]"], "list[np.ndarray]"]


class Runtime:
    def __init__(self, file: PolicyFile, use_onnxruntime: bool) -> None:
        self._inputs = file.model.inputs
        with running_the_graph():
            self._run = (use_onnxruntime and _onnxruntime(file.content)) or _numpy(file.model)

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        """Return the graph's outputs. Raises PolicyError if the first is not finite."""
        outputs = self.unchecked(*inputs)
        if not np.isfinite(outputs[0]).all():
            raise PolicyError("returned NaN or infinity")
        return outputs

    def unchecked(self, *inputs: np.ndarray) -> list[np.ndarray]:
        return self._run(dict(zip(self._inputs, inputs)))


@contextmanager
def running_the_graph() -> Iterator[None]:
    """Raise any failure inside as a PolicyError."""
    try:
        yield
    except PolicyError:
        raise
    except Exception as error:  # onnxruntime's errors share no narrower class.
        raise PolicyError(f"cannot be run ({' '.join(str(error).split())[:200]})") from error


def _onnxruntime(content: bytes) -> _Backend | None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        import onnxruntime
    except ImportError:
        return None
    onnxruntime.disable_telemetry_events()  # The host may have imported it before us.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    return functools.partial(session.run, None)


def _numpy(model: Model) -> _Backend:
    unknown = unknown_operators(model)
    if unknown:
        raise PolicyError(f"needs {', '.join(unknown)}, which bot/policy/operators.py lacks")
    return functools.partial(evaluate, folded(model))
