"""Chunks made from recorded games alone, for fitted Q iteration."""

from collections.abc import Iterable

import numpy as np

from luxkit.arena.env.batch import Outcome
from luxkit.arena.env.decisions import Moves, join_moves, observe
from luxkit.arena.env.imitation import recognise
from luxkit.arena.replay import Replay
from luxkit.bot.game.record import records
from luxkit.bot.game.state import Game
from luxkit.bot.policy.decider import Scorer
from luxkit.trainer.demos.lessons import recorded_moves
from luxkit.trainer.demos.library import Library
from luxkit.trainer.experience import Frame, Rollout
from luxkit.trainer.settings import Settings
from luxkit.trainer.stopwatch import Stopwatch


class _Tape:
    """Plays one recorded game back, from `turn` on."""

    def __init__(self, replay: Replay, turn: int) -> None:
        self.replay, self.turn = replay, turn
        self.states = replay.walk(range(turn, replay.result.turns + 1))


class RecordedPlay:
    """Stands in for `SelfPlay`: the games advance by their recorded moves, whatever the network."""

    def __init__(
        self,
        settings: Settings,
        library: Library,
        games: int,
        rng: np.random.Generator,
        watch: Stopwatch,
    ) -> None:
        self._settings, self._library, self._rng, self._watch = settings, library, rng, watch
        self._games = records(Game, games)
        self._tapes = [self._insert(index, staggered=True) for index in range(games)]

    def collect(self, learner: Scorer, rival: Scorer, turns: Iterable[int]) -> Rollout:
        rollout = Rollout([self._frame()], [], [])
        for _ in turns:
            with self._watch("engine"):
                outcome = self._advance()
            rollout.add(outcome, self._frame(), self._settings)
        return rollout

    def _insert(self, index: int, staggered: bool) -> _Tape:
        replay = self._library.draw(self._rng).replay
        tape = _Tape(replay, int(self._rng.integers(replay.result.turns)) if staggered else 0)
        self._games[index] = next(tape.states)[0]
        return tape

    def _frame(self) -> Frame:
        with self._watch("features"):
            seen = observe(self._games, np.arange(2 * len(self._games)), with_pieces=True)
            played = [recorded_moves(tape.replay, [tape.turn]) for tape in self._tapes]
            moves = [Moves(rows, game_of + index) for index, (rows, game_of) in enumerate(played)]
            choices = recognise(self._games, seen, join_moves(moves))
            return Frame.of(seen, *choices)

    def _advance(self) -> Outcome:
        games, before = self._games, self._games["tile_count"].copy()
        for index, tape in enumerate(self._tapes):
            games[index] = next(tape.states)[0]
            tape.turn += 1
        done = np.array([tape.turn == tape.replay.result.turns for tape in self._tapes])
        outcome = Outcome.of(before, games, done)
        for index in np.flatnonzero(done).tolist():
            self._tapes[index] = self._insert(index, staggered=False)
        return outcome
