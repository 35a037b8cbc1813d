"""A user's own model, which maps one team's planes to scores for each cell."""

from __future__ import annotations

import zlib

import numpy as np

from ..features.cells import CHANNEL_OF, CHANNELS, team_view
from ..features.planes import Board
from .cell_choice import picked_rows, picks_on_top, sampled
from .inputs import TrainedInputs
from .reading import OTHER_SIZE, Card, PolicyError
from .runtime import Runtime
from .trained import RowNet


class CellNet(RowNet):
    """Gives each row the score that the model has for its action on its actor's cell."""

    sees_board = True

    def __init__(self, card: Card, inputs: TrainedInputs, runtime: Runtime) -> None:
        super().__init__(card, inputs, runtime)
        self._sizes = [int(size) for size in card["sizes"]]

    def cell_scores(self, planes: np.ndarray) -> np.ndarray:
        """Run the model on one team's view: [1, plane, y, x] -> [1, channel, y, x]."""
        if planes.shape[2] not in self._sizes or planes.shape[2] != planes.shape[3]:
            raise PolicyError(f"{OTHER_SIZE} {', '.join(map(str, self._sizes))}")
        scores = self._runtime.unchecked(self._inputs.planes(planes, 1))[0]
        if not (scores < np.inf).all():  # Minus infinity forbids an action.
            raise PolicyError("returned NaN or infinity")
        return scores

    def trial_scores(self) -> np.ndarray:
        return self.cell_scores(self._inputs.probes.planes_of_size(self._sizes[0]))

    def scores(self, rows: np.ndarray, board: Board | None) -> np.ndarray:
        """Run the model on one seat at a time, so that it need not cope with batches."""
        assert board
        game, place = np.divmod(board.here // 2, board.planes.shape[1] * board.planes.shape[2])
        seats, channel = 2 * game + board.here % 2, CHANNEL_OF.reshape(-1)[board.action]
        scores = np.empty(len(seats), np.float32)
        for seat in np.unique(seats).tolist():
            planes, ours = team_view(board.planes[seat // 2, None], seat % 2), seats == seat
            scores[ours] = self._seat_scores(planes, channel[ours], place[ours])
        return scores

    def _seat_scores(
        self, planes: np.ndarray, channel: np.ndarray, place: np.ndarray
    ) -> np.ndarray:
        """Return [row] scores for one team, whose rows have those channels and places."""
        return self.cell_scores(planes).reshape(CHANNELS, -1)[channel, place]


class PickingNet(CellNet):
    """Also picks one action for each cell, as in the Gymnasium environment."""

    picks_by_cell = True

    def __init__(self, card: Card, inputs: TrainedInputs, runtime: Runtime) -> None:
        super().__init__(card, inputs, runtime)
        self._masked, self._temperature = bool(card["masked"]), float(card["temperature"])

    def _seat_scores(
        self, planes: np.ndarray, channel: np.ndarray, place: np.ndarray
    ) -> np.ndarray:
        """Put each pick on top. The position seeds the sample, so that games repeat."""
        cells = self.cell_scores(planes).reshape(CHANNELS, -1)
        noisy = sampled(cells, self._temperature, zlib.crc32(planes.data))
        picked = picked_rows(noisy, channel, place, self._masked)
        return picks_on_top(cells[channel, place], channel, picked)
