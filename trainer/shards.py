"""One batch of games in shards, so that several cores can keep a GPU busy with it."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from typing import TypeVar

import numpy as np

from luxkit.arena.engine import step, still_playing
from luxkit.arena.env.batch import Outcome
from luxkit.arena.env.copies import copy_of
from luxkit.arena.env.decisions import Moves, Observation, Pieces, choose, observe
from luxkit.bot.policy.choice import score_table
from luxkit.trainer.frames import Frame
from luxkit.trainer.networks.interface import Network

T = TypeVar("T")
GAMES_PER_SHARD = 128
"""It does not depend on the number of cores, so neither does what the device is asked to do."""


class Shards:
    """Without `cores`, the whole batch is one shard, and this thread does its work."""

    def __init__(self, games: np.ndarray, cores: Executor | None) -> None:
        self._games, self._before, self._cores = games, np.zeros(len(games), games.dtype), cores
        size = GAMES_PER_SHARD if cores else len(games)
        self._spans = [slice(first, first + size) for first in range(0, len(games), size)]
        self._seen: dict[int, Observation] = {}
        """Each shard's last observation, in which its games count from 0."""

    def observe(self, network: Network) -> tuple[Observation, Frame]:
        """Who has which choices, and the positions as the network reads them.

        The features of several shards are joined only in the frame, on the device.
        """

        def frame_of(shard: int) -> Frame:
            games = self._games[self._spans[shard]]
            seats, recycle = np.arange(2 * len(games)), self._seen.get(shard)
            self._seen[shard] = observe(games, seats, network.reads_pieces, recycle)
            return network.frame_of(self._seen[shard])

        frames, parts = self._each(frame_of), [seen for _, seen in sorted(self._seen.items())]
        if len(frames) == 1:
            return parts[0], frames[0]
        frame, no_rows = Frame.join(frames), parts[0].rows[:0]
        actor, legal = _joined((seen.actor, seen.legal) for seen in parts)
        pieces = Pieces(actor[:0], actor[:0], no_rows)
        return Observation(frame.actors.seat, actor, legal, no_rows, pieces, self._games), frame

    def choose(self, scores: np.ndarray, noisy: np.ndarray) -> list[np.ndarray]:
        """Return the last observation's actions and open masks, from [row] scores."""
        starts = np.cumsum([0, *(len(seen.rows) for _, seen in sorted(self._seen.items()))])

        def choices(shard: int) -> tuple[np.ndarray, np.ndarray]:
            seen, rows = self._seen[shard], slice(starts[shard], starts[shard + 1])
            tables = (score_table(seen.legal, each[rows]) for each in (scores, noisy))
            return choose(seen.games, seen, *tables)

        return _joined(self._each(choices))

    def play_turn(self, moves: Moves) -> Outcome:
        """Play one turn of every game. Games that end are left as they ended."""

        def play(shard: int) -> None:
            span = self._spans[shard]
            own = np.flatnonzero((span.start <= moves.game_of) & (moves.game_of < span.stop))
            copy_of(self._games[span], self._before[span])
            step(self._games[span], moves.commands[own], moves.game_of[own] - span.start)

        self._each(play)
        return Outcome.of(self._before, self._games, ~still_playing(self._games))

    def _each(self, job: Callable[[int], T]) -> list[T]:
        shards = range(len(self._spans))
        return list(self._cores.map(job, shards) if self._cores else map(job, shards))


def _joined(parts: Iterable[tuple[np.ndarray, ...]]) -> list[np.ndarray]:
    return list(map(np.concatenate, zip(*parts, strict=True)))
