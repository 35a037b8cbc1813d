"""Many games that restart by themselves: the fast interface for reinforcement learning."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from luxkit.arena.engine import step, still_playing
from luxkit.arena.env.copies import copy_of
from luxkit.arena.env.decisions import Moves, Observation, observe
from luxkit.arena.maps import new_games, restart
from luxkit.bot.game.constants import TURNS

TRAINING_SEEDS = range(10**10, 10**12)
"""Far from the seeds that people type, so evaluation maps are never trained on."""


def training_seed(rng: np.random.Generator) -> int:
    """Draw the seed of a map to train on."""
    return int(rng.integers(TRAINING_SEEDS.start, TRAINING_SEEDS.stop))


@dataclass
class Outcome:
    """What a turn did to each game, before any restart. Counts are [game, team].

    `before` and `after` have every field of `Game`, as in `after["research"][:, team]`. They hold
    only until the next turn is played.
    """

    before: np.ndarray
    tiles_before: np.ndarray
    tiles: np.ndarray
    units: np.ndarray
    done: np.ndarray
    ended: np.ndarray
    """The last states of the games that are done, in order."""
    games: np.ndarray
    """The batch itself, in which those may have been restarted."""

    @classmethod
    def of(cls, before: np.ndarray, games: np.ndarray, done: np.ndarray) -> Self:
        counts = before["tile_count"].copy(), games["tile_count"].copy(), games["unit_count"].copy()
        return cls(before, *counts, done, games[done], games)

    @cached_property
    def after(self) -> np.ndarray:
        if not self.done.any():
            return self.games
        after = copy_of(self.games)
        after[self.done] = self.ended
        return after

    @property
    def lead_gained(self) -> np.ndarray:
        """The change in team 0's lead in city tiles."""
        return (self.tiles - self.tiles_before) @ np.array([1, -1])

    @property
    def verdict(self) -> np.ndarray:
        """1 where team 0 has just won, -1 where it has just lost, and otherwise 0."""
        tiles, units = self.tiles @ np.array([1, -1]), self.units @ np.array([1, -1])
        return self.done * np.sign(np.where(tiles != 0, tiles, units))


def play_turn(games: np.ndarray, moves: Moves, memory: np.ndarray | None = None) -> Outcome:
    """Play one turn of each game in place, and return what it did.

    The states before the turn are copied into `memory`, if that is given.
    """
    before = copy_of(games, memory)
    step(games, *moves)
    return Outcome.of(before, games, ~still_playing(games))


class BatchEnv:
    """One game for each entry of `sizes`, on maps drawn from `rng`."""

    def __init__(self, sizes: Sequence[int], rng: np.random.Generator) -> None:
        self._sizes, self._rng = sizes, rng
        self.games = new_games([training_seed(self._rng) for _ in sizes], sizes)
        self._before = np.zeros(len(sizes), self.games.dtype)
        self._seen: Observation | None = None
        self.seats = np.arange(2 * len(sizes))

    def stagger(self) -> None:
        """Start the first games part of the way through the clock, so that ends are spread out."""
        self.games["turn"] = self._rng.integers(TURNS, size=len(self.games))

    def observe(self, with_pieces: bool = False) -> Observation:
        """Return every seat's observation. The next call writes over its rows."""
        self._seen = observe(self.games, self.seats, with_pieces, self._seen)
        return self._seen

    def step(self, moves: Moves) -> Outcome:
        outcome = self._play_turn(moves)
        self.restart(outcome.done)
        return outcome

    def _play_turn(self, moves: Moves) -> Outcome:
        return play_turn(self.games, moves, self._before)

    def restart(self, which: np.ndarray) -> None:
        """Start a new map wherever `which`, a [game] mask, is true."""
        for index in np.flatnonzero(which).tolist():
            restart(
                self.games, index, training_seed(self._rng), self._sizes[index], self._sizes[index]
            )
