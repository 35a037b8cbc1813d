"""The value network in a board policy's file. It reads the planes, and none of the features."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np

from .inputs import TrainedInputs
from .operators import OPERATORS
from .reading import BOARD_FORMAT, Card, PolicyError, open_policy, reading_the_card
from .runtime import Runtime

CELLS_PER_BONUS = 24
"""The output `bonus` counts in units of one city tile for this many cells of the map."""

NO_CRITIC = "has no critic, as it is not a board network"


class Forecast(NamedTuple):
    """What a critic expects of some games."""

    owners: np.ndarray
    """[game, y, x, team] the probability of holding a tile there, with 0 beyond a smaller map."""
    bonus: np.ndarray
    """[game] team 0's reward to come beside the lead in tiles, in city tiles."""
    win: np.ndarray
    """[game] team 0's win probability."""

    @classmethod
    def from_outputs(cls, owners: np.ndarray, bonus: np.ndarray, win: np.ndarray) -> Forecast:
        """Convert the graph's logits to probabilities, and its bonus to city tiles."""
        sigmoid, cells = OPERATORS["Sigmoid"], owners.shape[1] * owners.shape[2]
        return cls(sigmoid(owners), cells / CELLS_PER_BONUS * bonus, sigmoid(win))

    @property
    def value(self) -> np.ndarray:
        """[game] team 0's lead now plus all its reward to come, in city tiles."""
        return (self.owners[..., 0] - self.owners[..., 1]).sum((1, 2)) + self.bonus


class Critic:
    def __init__(self, card: Card, inputs: TrainedInputs, runtime: Runtime) -> None:
        self.card, self._inputs, self._runtime = card, inputs, runtime

    def forecast(self, planes: np.ndarray) -> Forecast:
        """Predict the games of [game, y, x, plane] boards."""
        row, cell = np.zeros((1, len(self.card["features"])), np.float32), np.zeros(1, np.int64)
        _, *outputs = self._runtime(row, self._inputs.planes(planes, 3), cell, cell)
        return Forecast.from_outputs(*outputs)


def load_critic(path: Path) -> Critic:
    """Return a board policy's critic, even if the features have changed. Raises PolicyError."""
    file = open_policy(path)
    if file.card["format"] != BOARD_FORMAT:
        raise PolicyError(NO_CRITIC)
    with reading_the_card():
        planes_alone = TrainedInputs({**file.card, "features": {}})
    return Critic(file.card, planes_alone, Runtime(file, use_onnxruntime=True))
