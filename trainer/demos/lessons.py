"""Learning material from replay files. Games are read as they are needed, so memory is bounded."""

from collections import deque
from collections.abc import Sequence
from itertools import islice

import numpy as np
import torch

from luxkit.arena.env.decisions import Moves, observe
from luxkit.arena.env.imitation import recognise
from luxkit.arena.replay import Replay
from luxkit.trainer.demos.library import Demonstration, Library
from luxkit.trainer.experience import Frame
from luxkit.trainer.network import Advantage

_HELD_OUT_GAMES = 48
_DECISIONS_A_GAME = 600
"""About how many are drawn from each game, so that large maps do not crowd out small ones."""
_GAMES_A_LOAD = 24
_DECISIONS_A_LESSON = 256


class Lessons:
    """A rolling pool of demonstrated decisions, shuffled across games and cut into small frames."""

    def __init__(self, library: Library, rng: np.random.Generator, most_bytes: int) -> None:
        self._library, self._rng, self._most_bytes = library, rng, most_bytes
        self._pool: deque[Frame] = deque()
        self._bytes = 0
        self._draws_left = 0

    def draw(self, count: int, reuse: int) -> Frame:
        """`count` lessons as one. Each is drawn `reuse` times on average before it is replaced."""
        while self._draws_left <= 0:
            self._draws_left += reuse * self._load()
        self._draws_left -= count
        picks = self._rng.integers(len(self._pool), size=count)
        return Frame.join([self._pool[pick] for pick in picks])

    def _load(self) -> int:
        games = [_sample(self._library.draw(self._rng), self._rng) for _ in range(_GAMES_A_LOAD)]
        frame = Frame.join(games)
        order = torch.from_numpy(self._rng.permutation(len(frame.action)))
        lessons = frame.split(order.split(_DECISIONS_A_LESSON))
        self._pool.extend(lessons)
        self._bytes += sum(lesson.nbytes for lesson in lessons)
        while self._bytes > self._most_bytes and len(self._pool) > len(lessons):
            self._bytes -= self._pool.popleft().nbytes
        return len(lessons)


def held_out(library: Library) -> list[Frame]:
    """Decisions from games that are never trained on."""
    rng = np.random.default_rng(0)
    return [_sample(game, rng) for game in islice(library.held_out(), _HELD_OUT_GAMES)]


def agreement(network: Advantage, frames: Sequence[Frame]) -> float | None:
    """The share of decisions in which the network's best action is the demonstrated one."""
    hits = [frame.table(network.score(frame.rows)).argmax(1) == frame.action for frame in frames]
    return torch.cat(hits).float().mean().item() if hits else None


def recorded_moves(replay: Replay, turns: Sequence[int]) -> Moves:
    """The commands of `turns`, for a batch that holds the state of each."""
    rows, starts = replay.command_rows
    parts = [rows[starts[turn] : starts[turn + 1]] for turn in turns]
    return Moves(np.concatenate(parts), np.repeat(np.arange(len(parts)), list(map(len, parts))))


def _sample(demonstration: Demonstration, rng: np.random.Generator) -> Frame:
    replay, teams = demonstration
    busy = 3 + 1.3 * len(replay.command_rows[0]) / replay.result.turns
    count = min(round(_DECISIONS_A_GAME / busy) + 1, replay.result.turns)
    turns = sorted(rng.choice(replay.result.turns, count, replace=False).tolist())
    games = replay.states(turns)
    seen = observe(games, (2 * np.arange(count)[:, None] + teams).ravel())
    return Frame.of(seen, *recognise(games, seen, recorded_moves(replay, turns)))
