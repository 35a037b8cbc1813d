"""Opens a policy file, and proves that it is fed the features it was trained on.

The file names its features, and carries a few positions with a signature of each feature's values
on them. Features added since are left out of its input; one that has changed or gone is refused.
"""

from __future__ import annotations

import functools
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from ..features.names import FEATURE_NAMES
from ..game.protocol import parse_state
from .decider import Decider, Scorer
from .numpy_runtime import evaluate, unknown_operators
from .onnx_file import Model, read_model

SHIPPED_POLICY = Path(__file__).resolve().parents[1] / "policy.onnx"
POLICY_FORMAT = 1
METADATA_KEY = "luxkit"
MAX_POLICY_BYTES = 100 * 2**20


class PolicyError(Exception):
    """The message completes the sentence "the policy ..."."""


class OtherFeatures(PolicyError):
    pass


class Policy:
    """Scores rows of this code's features: the advantage of each action, in city tiles."""

    def __init__(self, path: Path, use_onnxruntime: bool = True) -> None:
        content, self.model, self.card = open_policy(path)
        self.temperature = float(self.card["temperature"])
        names = list(self.card["features"])
        rows = probe_rows(self.card["probes"])
        differing = differing_features(self.card["features"], rows)
        if differing:
            more = f" and {len(differing) - 3} more" if len(differing) > 3 else ""
            raise OtherFeatures(f"was made for other features ({', '.join(differing[:3])}{more})")
        self._columns: Any = [FEATURE_NAMES.index(name) for name in names]
        if tuple(names) == FEATURE_NAMES:
            self._columns = slice(None)
        try:
            self._run = (use_onnxruntime and _onnxruntime(content)) or _numpy(self.model)
            self(rows)
        except PolicyError:
            raise
        except Exception as error:  # onnxruntime's errors share no narrower class.
            raise PolicyError(f"cannot be run ({' '.join(str(error).split())[:200]})") from error

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        if len(rows) == 0:
            return np.zeros(0, np.float32)
        scores = self._run(rows[:, self._columns]).reshape(len(rows))
        if not np.isfinite(scores).all():
            raise PolicyError("returned NaN or infinity")
        return scores


def probe_rows(probes: list[dict[str, Any]]) -> np.ndarray:
    """Team 0's rows in each of the positions."""
    turn = Decider()
    try:
        games = [parse_state(p["lines"], p["size"], p["size"], p["turn"]) for p in probes]
    except (ValueError, LookupError, TypeError) as error:
        raise PolicyError("is corrupt") from error
    return np.concatenate([turn.options(game, 0).rows for game in games])


def signatures(rows: np.ndarray) -> dict[str, float]:
    """A weighted sum of each feature, which almost any change to its values or order moves."""
    weights = 1 + np.arange(len(rows)) * 0.618034 % 1
    return {name: float(total) for name, total in zip(FEATURE_NAMES, weights @ rows)}


def differing_features(trained: dict[str, float], rows: np.ndarray) -> list[str]:
    """The features whose signatures on the probes' `rows` are no longer the `trained` ones."""
    current = signatures(rows)
    return [name for name in trained if not abs(current.get(name, np.inf) - trained[name]) < 1e-3]


def open_policy(path: Path) -> tuple[bytes, Model, dict[str, Any]]:
    """The file, its graph and its card, whatever features it was made for."""
    if not path.is_file():
        raise PolicyError("is missing")
    if path.stat().st_size > MAX_POLICY_BYTES:
        raise PolicyError(f"is over the limit of {MAX_POLICY_BYTES >> 20} MB")
    content = path.read_bytes()
    try:
        model = read_model(content)
        card = json.loads(model.metadata.get(METADATA_KEY, "null"))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise PolicyError("is corrupt, or not an ONNX file") from error
    if (
        not isinstance(card, dict)
        or not {"format", "features", "probes", "temperature"} <= card.keys()
    ):
        raise PolicyError("does not say which features it was trained on")
    if card["format"] != POLICY_FORMAT:
        raise PolicyError(f"has format {card['format']}, which needs a newer luxkit")
    return content, model, card


def _onnxruntime(content: bytes) -> Scorer | None:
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
    name = session.get_inputs()[0].name
    return lambda rows: session.run(None, {name: rows})[0]


def _numpy(model: Model) -> Scorer:
    unknown = unknown_operators(model)
    if unknown:
        raise PolicyError(f"needs {', '.join(unknown)}, which bot/policy/numpy_runtime.py lacks")
    return functools.partial(evaluate, model)
