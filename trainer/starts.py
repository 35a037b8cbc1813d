"""Games that begin in the middle of a recorded one."""

from collections.abc import Sequence

import numpy as np

from luxkit.arena.env.batch import BatchEnv
from luxkit.trainer.demos.library import Library

_EARLIEST, _LATEST = 0.03, 0.6
"""As shares of the recorded game."""


class RecordedStarts(BatchEnv):
    """Self-play sees only the positions of its own style. `share` of these games start in another.

    They keep the recorded game's map size.
    """

    def __init__(
        self, sizes: Sequence[int], rng: np.random.Generator, library: Library, share: float
    ) -> None:
        super().__init__(sizes, rng)
        self._library, self._share = library, share

    def restart(self, which: np.ndarray) -> None:
        recorded = which & (self._rng.random(len(which)) < self._share)
        super().restart(which & ~recorded)
        for index in np.flatnonzero(recorded).tolist():
            replay = self._library.draw(self._rng).replay
            turn = int(self._rng.uniform(_EARLIEST, _LATEST) * replay.result.turns)
            self.games[index] = replay.states([turn])[0]
