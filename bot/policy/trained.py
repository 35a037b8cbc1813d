"""The networks that `luxkit train` writes, which score a row of features for each legal action."""

from __future__ import annotations

import numpy as np

from ..features.planes import Board
from .critic import Critic, Forecast
from .inputs import TrainedInputs
from .reading import Card
from .runtime import Runtime


class RowNet:
    """Gives each row the advantage of its action, from its features alone."""

    sees_board = False
    """Whether it must be given a `Board` with the rows."""
    picks_by_cell = False
    """Whether its scores have each actor's pick on top, and no second choice is to be taken."""
    critic: Critic | None = None

    def __init__(self, card: Card, inputs: TrainedInputs, runtime: Runtime) -> None:
        self._inputs, self._runtime = inputs, runtime

    def scores(self, rows: np.ndarray, board: Board | None) -> np.ndarray:
        """Return [row] scores for one or more rows."""
        return self._runtime(self._inputs.rows(rows))[0].reshape(len(rows))

    def trial_scores(self) -> np.ndarray:
        """Return its output for a fixed input."""
        return self.scores(self._inputs.probes.rows[0], self._inputs.probes.boards[0])


class BoardNet(RowNet):
    """Also reads the board, and has a critic."""

    sees_board = True
    critic: Critic

    def __init__(self, card: Card, inputs: TrainedInputs, runtime: Runtime) -> None:
        super().__init__(card, inputs, runtime)
        self.critic = Critic(card, inputs, runtime)

    def scores(self, rows: np.ndarray, board: Board | None) -> np.ndarray:
        assert board
        return self._outputs(rows, board)[0].reshape(len(rows))

    def scores_and_forecast(self, rows: np.ndarray, board: Board) -> tuple[np.ndarray, Forecast]:
        """Return [row] scores and the critic's forecast, from one pass."""
        if len(rows) == 0:
            return np.zeros(0, np.float32), self.critic.forecast(board.planes)
        scores, *of_critic = self._outputs(rows, board)
        return scores.reshape(len(rows)), Forecast.from_outputs(*of_critic)

    def _outputs(self, rows: np.ndarray, board: Board) -> list[np.ndarray]:
        planes = self._inputs.planes(board.planes, 3)
        return self._runtime(self._inputs.rows(rows), planes, board.here, board.there)
