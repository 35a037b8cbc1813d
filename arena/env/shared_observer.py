"""Computes the features of one large batch on several cores."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from luxkit.arena.env.decisions import Observation, Pieces, observe


class SharedObserver(ThreadPoolExecutor):
    def __init__(self, cores: int) -> None:
        super().__init__(cores)
        self._cores = cores

    def observe(self, games: np.ndarray, with_pieces: bool) -> Observation:
        """Every seat of the games, as `observe` gives them."""
        shares = np.array_split(np.arange(2 * len(games)).reshape(-1, 2), self._cores)
        parts = list(self.map(lambda seats: observe(games, seats.ravel(), with_pieces), shares))
        columns = zip(*((p.seat, p.actor, p.legal, p.rows) for p in parts), strict=True)
        seat, actor, legal, rows = map(np.concatenate, columns)
        pieces = Pieces(*map(np.concatenate, zip(*(p.pieces for p in parts), strict=True)))
        return Observation(seat, actor, legal, rows, pieces, games)
