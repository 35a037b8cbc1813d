"""One batch of games in shards, so that several cores can keep a GPU busy with it."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from typing import TypeVar

import numpy as np

from luxkit.arena.env.batch import BatchEnv, Outcome, play_turn
from luxkit.arena.env.decisions import LegalActions, Moves, Observation, choose, observe
from luxkit.bot.policy.choice import score_table
from luxkit.trainer.frames import Frame
from luxkit.trainer.networks.interface import Network

T = TypeVar("T")
GAMES_PER_SHARD = 128
"""It does not depend on the number of cores, so neither does what the device is asked to do."""


class ShardedEnv(BatchEnv):
    """Without `cores`, the whole batch is one shard, and this thread does its work."""

    def __init__(
        self, sizes: Sequence[int], rng: np.random.Generator, cores: Executor | None
    ) -> None:
        super().__init__(sizes, rng)
        self._cores, size = cores, GAMES_PER_SHARD if cores else len(sizes)
        self._spans = [slice(first, first + size) for first in range(0, len(sizes), size)]
        self._shards_seen: list[Observation] = []
        """Each shard's last observation, in which its games count from 0."""

    def observe_for(self, network: Network) -> tuple[LegalActions, Frame]:
        """Who has which choices, and the positions as the network reads them.

        The features of several shards are joined only in the frame, on the device.
        """

        def observed(shard: int) -> tuple[Observation, Frame]:
            games = self.games[self._spans[shard]]
            recycle = self._shards_seen[shard] if self._shards_seen else None
            seen = observe(games, np.arange(2 * len(games)), network.reads_pieces, recycle)
            return seen, network.frame_of(seen)

        parts, frames = zip(*self._each(observed), strict=True)
        self._shards_seen = list(parts)
        frame = frames[0] if len(frames) == 1 else Frame.join(frames)
        actor, legal = _joined((seen.actor, seen.legal) for seen in parts)
        return LegalActions(self.games, frame.actors.seat, actor, legal), frame

    def choose(self, scores: np.ndarray, noisy: np.ndarray) -> list[np.ndarray]:
        """Return the last observation's actions and open masks, from [row] scores."""
        starts = np.cumsum([0, *(len(seen.rows) for seen in self._shards_seen)])

        def choices(shard: int) -> tuple[np.ndarray, np.ndarray]:
            seen, rows = self._shards_seen[shard], slice(starts[shard], starts[shard + 1])
            tables = (score_table(seen.legal, each[rows]) for each in (scores, noisy))
            return choose(seen.games, seen, *tables)

        return _joined(self._each(choices))

    def _play_turn(self, moves: Moves) -> Outcome:
        def play(shard: int) -> np.ndarray:
            span = self._spans[shard]
            own = np.flatnonzero((span.start <= moves.game_of) & (moves.game_of < span.stop))
            its_moves = Moves(moves.commands[own], moves.game_of[own] - span.start)
            return play_turn(self.games[span], its_moves, self._before[span]).done

        if len(self._spans) == 1:
            return super()._play_turn(moves)
        return Outcome.of(self._before, self.games, np.concatenate(self._each(play)))

    def _each(self, job: Callable[[int], T]) -> list[T]:
        shards = range(len(self._spans))
        return list(self._cores.map(job, shards) if self._cores else map(job, shards))


def _joined(parts: Iterable[tuple[np.ndarray, ...]]) -> list[np.ndarray]:
    return list(map(np.concatenate, zip(*parts, strict=True)))
