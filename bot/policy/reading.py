"""Reads a policy file: an ONNX graph, and a JSON card that says how to play it.

Format 1 maps rows to advantages. Format 2 also takes a `Board`, and holds the critic. Format 3 is a
user's own model, from planes to scores for each cell, and format 4 is one that also picks its
actions as in the Gymnasium environment.
"""

from __future__ import annotations

import json
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Dict, Iterator, NamedTuple

from .onnx_file import Model, read_model

SHIPPED_POLICY = Path(__file__).resolve().parents[1] / "policy.onnx"
ROWS_FORMAT, BOARD_FORMAT, CELLS_FORMAT, PICKS_FORMAT = 1, 2, 3, 4
OWN_MODEL_FORMATS = CELLS_FORMAT, PICKS_FORMAT
OTHER_SIZE = "plays only maps of size"
METADATA_KEY = "luxkit"
MAX_POLICY_BYTES = 100 * 2**20

Card = Dict[str, Any]
"""A file's JSON metadata: its format, inputs and temperature, and how it was trained."""


class PolicyError(Exception):
    """The message completes the sentence "the policy ..."."""


class OtherFeatures(PolicyError):
    """An input that the policy was trained on has changed or gone."""


class PolicyFile(NamedTuple):
    content: bytes
    model: Model
    card: Card


def open_policy(path: Path) -> PolicyFile:
    """Read a policy file, whatever features it was made for. Raises PolicyError."""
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
    if card["format"] not in (ROWS_FORMAT, BOARD_FORMAT, *OWN_MODEL_FORMATS):
        raise PolicyError(f"has format {card['format']}, which needs a newer luxkit")
    return PolicyFile(content, model, card)


@contextmanager
def reading_the_card() -> Iterator[None]:
    """Raise a PolicyError for an entry of the card that is missing, or of the wrong kind."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise PolicyError("is corrupt") from error
