"""A few positions that a file carries, to prove that it is fed the inputs it was trained on.

It keeps a signature of each feature's values on them, and of each plane's if it sees the board.
"""

from __future__ import annotations

from typing import Sequence

import numpy as np

from ..features.cells import team_view
from ..features.names import FEATURE_NAMES
from ..features.planes import PLANE_NAMES
from ..game.protocol import parse_state
from .decider import Decider, RowScoring, board_of
from .reading import Card


class Probes:
    """Team 0's view of each position."""

    def __init__(self, positions: list[Card], with_boards: bool) -> None:
        decider, self.rows, self.boards = Decider(), [], []
        for position in positions:
            size = position["size"]
            game = parse_state(position["lines"], size, size, position["turn"])
            options = decider.options(game, 0)
            self.rows.append(options.rows)
            self.boards.append(board_of(game, 0, options) if with_boards else None)

    def scores(self, score: RowScoring) -> np.ndarray:
        return np.concatenate([score(rows, board) for rows, board in zip(self.rows, self.boards)])

    def planes_of_size(self, size: int) -> np.ndarray:
        """[1, plane, y, x]: the first position, repeated to fill a map of that size."""
        assert self.boards[0]
        planes, cells = self.boards[0].planes, np.arange(size)
        return team_view(planes.take(cells, 1, mode="wrap").take(cells, 2, mode="wrap"), 0)

    def signatures(self) -> dict[str, dict[str, float]]:
        found = {"features": _signatures(FEATURE_NAMES, self.rows)}
        planes = [board.planes.reshape(-1, len(PLANE_NAMES)) for board in self.boards if board]
        return {**found, "planes": _signatures(PLANE_NAMES, planes)} if planes else found

    def differing(self, card: Card) -> list[str]:
        """The inputs that are no longer as the file knew them. Any may be added."""
        now, names = self.signatures(), []
        for kind, current in now.items():
            for name, trained in card[kind].items():
                names += [] if abs(current.get(name, np.inf) - trained) < 1e-3 else [name]
        return names


def _signatures(names: Sequence[str], parts: list[np.ndarray]) -> dict[str, float]:
    """A weighted sum of each column, which almost any change to its values or order moves."""
    table = np.concatenate(parts)
    weights = 1 + np.arange(len(table)) * 0.618034 % 1
    return {name: float(total) for name, total in zip(names, weights @ table)}
