"""A policy file, opened and ready to play."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..features.planes import Board
from .critic import NO_CRITIC, Forecast
from .inputs import TrainedInputs
from .lookahead import MAX_PLANS
from .own_model import CellNet, PickingNet
from .reading import (
    BOARD_FORMAT,
    CELLS_FORMAT,
    PICKS_FORMAT,
    ROWS_FORMAT,
    PolicyError,
    open_policy,
    reading_the_card,
)
from .runtime import Runtime, running_the_graph
from .trained import BoardNet, RowNet

TRUE_SLOPES = 0.7, 1.4
"""Scores count as Q-values if the slope of `trainer/slope.py` lies between these."""
_NETWORKS = {
    ROWS_FORMAT: RowNet,
    BOARD_FORMAT: BoardNet,
    CELLS_FORMAT: CellNet,
    PICKS_FORMAT: PickingNet,
}


class Policy:
    """Scores each legal action with the file's network. Raises PolicyError if it cannot."""

    def __init__(self, path: Path, use_onnxruntime: bool = True) -> None:
        file = open_policy(path)
        self.model, self.card = file.model, file.card
        with reading_the_card():
            self.temperature = float(self.card["temperature"])
            self.plans = range(1, MAX_PLANS + 1).index(self.card.get("plans", 1)) + 1
            """How many plans its critic compares each turn, by looking ahead."""
            self.sizes = [int(size) for size in self.card.get("sizes", ())]
            """The only map sizes that it plays, if it does not play all."""
            self.in_tiles = TRUE_SLOPES[0] <= (self.card.get("slope") or 0) <= TRUE_SLOPES[1]
            """Whether its scores were measured to be what actions are worth in city tiles."""
            inputs, runtime = TrainedInputs(self.card), Runtime(file, use_onnxruntime)
            self.network = _NETWORKS[self.card["format"]](self.card, inputs, runtime)
        self.probes, self.critic = inputs.probes, self.network.critic
        with running_the_graph():
            self.network.trial_scores()

    def __call__(self, rows: np.ndarray, board: Board | None = None) -> np.ndarray:
        """Return [row] scores for [row, feature]."""
        return self.network.scores(rows, board) if len(rows) else np.zeros(0, np.float32)

    def forecast(self, planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return [game] team 0's chance to win, and [game, y, x, team] that of holding a cell."""
        owners, _, win = self._forecast(planes)
        return win, owners

    def value(self, planes: np.ndarray) -> np.ndarray:
        """Return [game] team 0's lead now plus all its reward to come, in city tiles."""
        return self._forecast(planes).value

    def _forecast(self, planes: np.ndarray) -> Forecast:
        if self.critic is None:
            raise PolicyError(NO_CRITIC)
        return self.critic.forecast(planes)
