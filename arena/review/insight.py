"""What a policy would have done in any position, and where that differs from what was played."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from luxkit.arena.engine.command_text import parse_commands
from luxkit.arena.env.decisions import Moves, Observation, join_moves, observe
from luxkit.arena.env.imitation import recognise
from luxkit.arena.match.players import NetworkPlayer
from luxkit.arena.review.advisers import Adviser
from luxkit.arena.review.history import stack
from luxkit.arena.review.recording import Recording
from luxkit.bot.policy.choice import score_table

_TURNS_AT_ONCE = 24


class Opinion(NamedTuple):
    """The policy's view of one actor's actions."""

    scores: np.ndarray
    """Minus infinity for illegal actions."""
    was_open: np.ndarray
    """False for those, and for actions that a team-mate spoke for first."""
    chosen: int
    played: int | None


class Dispute(NamedTuple):
    regret: float
    """What the policy thinks the team's moves gave away, in the units of its scores."""
    turn: int
    actor: int
    """The one that gave away most."""


class _Prediction(NamedTuple):
    seen: Observation
    table: np.ndarray
    chosen: np.ndarray
    was_open: np.ndarray
    played: np.ndarray


class Insight:
    """`advisers` are by team."""

    def __init__(self, recording: Recording, advisers: Sequence[Adviser]) -> None:
        self._recording, self.advisers = recording, advisers
        self._policies = [NetworkPlayer.of(adviser.policy.policy()) for adviser in advisers]

    def opinion(self, turn: int, team: int, actor: int) -> Opinion | None:
        """Score an actor's actions, unless it has nothing to decide."""
        seen, table, chosen, was_open, played = self._predict([turn], team)
        for index in np.flatnonzero(seen.actor == actor):
            really = int(played[index]) if turn < self._recording.last_turn else None
            return Opinion(table[index], was_open[index], int(chosen[index]), really)
        return None

    def disputes(self, team: int, turns: range | None = None) -> list[Dispute]:
        """List the turns on which the policy would have played otherwise, the costliest first."""
        found, turns = [], range(self._recording.last_turn) if turns is None else turns
        for start in turns[::_TURNS_AT_ONCE]:
            some = range(start, min(start + _TURNS_AT_ONCE, turns.stop))
            seen, table, chosen, _, played = self._predict(some, team)
            actors = np.arange(len(table))
            regrets = np.maximum(table[actors, chosen] - table[actors, played], 0)
            for seat in np.unique(seen.seat[regrets > 0]).tolist():
                ours = np.where(seen.seat == seat, regrets, 0)
                found.append(
                    Dispute(float(ours.sum()), start + seat // 2, int(seen.actor[ours.argmax()]))
                )
        return sorted(found, reverse=True)

    def _predict(self, turns: Sequence[int], team: int) -> _Prediction:
        games = stack([self._recording.states[turn] for turn in turns])
        seen = observe(games, 2 * np.arange(len(games)) + team)
        table = score_table(seen.legal, self._policies[team].score(seen))
        rows = [parse_commands(self._recording.played(turn).commands) for turn in turns]
        moves = join_moves([Moves(part, np.full(len(part), at)) for at, part in enumerate(rows)])
        return _Prediction(
            seen,
            table,
            *self._policies[team].choose(games, seen, table),
            recognise(games, seen, moves)[0],
        )
