"""Feeds a policy file the inputs that it was trained on, out of those that today's code computes.

Features and planes that were added since are left out. One that has changed or gone is refused.
"""

from __future__ import annotations

import numpy as np

from ..features.names import FEATURE_NAMES
from ..features.planes import PLANE_NAMES
from .probes import Probes
from .reading import ROWS_FORMAT, Card, OtherFeatures


class TrainedInputs:
    def __init__(self, card: Card) -> None:
        has_planes = card["format"] != ROWS_FORMAT
        self.probes = Probes(card["probes"], has_planes)
        differing = self.probes.differing(card)
        if differing:
            more = f" and {len(differing) - 3} more" if len(differing) > 3 else ""
            raise OtherFeatures(f"was made for other features ({', '.join(differing[:3])}{more})")
        self._columns = _indices(tuple(card["features"]), FEATURE_NAMES)
        self._planes = _indices(tuple(card["planes"]), PLANE_NAMES) if has_planes else None

    def rows(self, rows: np.ndarray) -> np.ndarray:
        """Return the known columns of [row, feature]."""
        return rows if self._columns is None else rows[:, self._columns]

    def planes(self, planes: np.ndarray, axis: int) -> np.ndarray:
        """Return the known planes, which run along `axis`."""
        return planes if self._planes is None else planes.take(self._planes, axis)


def _indices(known: tuple[str, ...], current: tuple[str, ...]) -> list[int] | None:
    """Return where each known name is now, or None if nothing has moved."""
    return None if known == current else list(map(current.index, known))
