"""Plays the games that the learner learns from."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from luxkit.arena.env.batch import BatchEnv
from luxkit.arena.env.decisions import Moves, Observation, choose, join_moves, to_moves
from luxkit.arena.env.imitation import recognise
from luxkit.arena.match.baselines import BASELINES
from luxkit.bot.game.constants import TURNS
from luxkit.bot.policy.choice import score_table
from luxkit.bot.policy.decider import Scorer
from luxkit.trainer.demos.library import Library
from luxkit.trainer.experience import Frame, Rollout
from luxkit.trainer.exploration import Explorer
from luxkit.trainer.settings import Settings
from luxkit.trainer.starts import RecordedStarts
from luxkit.trainer.stopwatch import Stopwatch

_OPENING_TURNS = 30, 90
"""The range of turns after which an opening is dropped, at the end of that chunk."""


class _Turn(NamedTuple):
    """A turn that has been decided and not yet played."""

    frame: Frame
    moves: Moves


class SelfPlay:
    """Most games are the learner against itself. In the last ones, team 1 is someone else.

    Q-learning is off-policy, so the other side's moves are learnt from just like the learner's.
    """

    def __init__(
        self,
        settings: Settings,
        sizes: Sequence[int],
        rng: np.random.Generator,
        watch: Stopwatch,
        library: Library | None = None,
    ) -> None:
        self._settings, self._rng, self._watch = settings, rng, watch
        sizes = rng.permutation(sizes).tolist()
        self._env = (
            RecordedStarts(sizes, rng, library, settings.demo_starts)
            if library and settings.demo_starts
            else BatchEnv(sizes, rng)
        )
        self._env.stagger()
        rounding = rng.random()  # At random, so that small shares survive many small workers.
        self._first_rules, self._first_league = (
            len(sizes) - int(share * len(sizes) + rounding)
            for share in (settings.rules_share, settings.rules_share + settings.league_share)
        )
        self._explorer = Explorer(settings, len(sizes), rng)
        self._impatience = settings.abandon * rng.permutation(np.linspace(0, 2, len(sizes)))
        self._last_turn = np.full(len(sizes), TURNS)
        openings = round(settings.openings * len(sizes))
        self._last_turn[:openings] = np.linspace(*_OPENING_TURNS, openings)
        self._rules = BASELINES["rules"]
        self._next: _Turn | None = None

    def collect(self, learner: Scorer, rival: Scorer, turns: Iterable[int]) -> Rollout:
        turn = self._next or self._decide(learner, rival)
        rollout = Rollout([turn.frame], [], [])
        self._explorer.draw_urges()
        for _ in turns:
            with self._watch("engine"):
                outcome = self._env.step(turn.moves)
            turn = self._decide(learner, rival)
            rollout.add(outcome, turn.frame, self._settings)
        self._next = None if self._abandon_some() else turn
        return rollout

    def _abandon_some(self) -> bool:
        """Between chunks, so that returns bootstrap and do not take the game for over.

        Some places in the batch are patient, so that there are always games that reach the end.
        """
        games = self._env.games
        abandoned = self._rng.random(len(games)) < self._impatience * games["n_units"]
        abandoned |= games["turn"] >= self._last_turn
        self._env.restart(abandoned)
        return bool(abandoned.any())

    def _decide(self, learner: Scorer, rival: Scorer) -> _Turn:
        games = self._env.games
        with self._watch("features"):
            seen = self._env.observe(with_pieces=True)
        with self._watch("acting"):
            by_learner = learner(seen.rows)
            scores = by_learner if rival is learner else self._with_rival(seen, by_learner, rival)
            urged = self._explorer.urged(games, seen, scores)
            noisy = score_table(seen.legal, self._explorer.noisy(games, seen, urged))
            table = score_table(seen.legal, scores)
            actions, was_open = choose(games, seen, table, noisy)
            ours = ~_team_1_from(seen.seat, self._first_rules)
            moves = to_moves(games, seen.seat[ours], seen.actor[ours], actions[ours])
            if self._first_rules < len(games):
                theirs = self._rules.act(
                    games, self._env.seats[2 * self._first_rules + 1 :: 2]
                ).moves
                their_actions, their_open = recognise(games, seen, theirs)
                actions = np.where(ours, actions, their_actions)
                was_open = np.where(ours[:, None], was_open, their_open)
                moves = join_moves([moves, theirs])
        with self._watch("replay"):
            considered = self._shortlist(table, actions, was_open)
            return _Turn(Frame.of(seen, actions, considered, by_learner), moves)

    def _shortlist(
        self, table: np.ndarray, actions: np.ndarray, was_open: np.ndarray
    ) -> np.ndarray:
        """The action taken, and the open ones that may become the best before it is replayed."""
        if not self._settings.shortlist:
            return was_open
        best = np.where(was_open, table, -np.inf).T.copy().max(axis=0)
        considered = was_open & (table >= best[:, None] - self._settings.shortlist)
        considered[np.arange(len(actions)), actions] = True
        return considered

    def _with_rival(self, seen: Observation, scores: np.ndarray, rival: Scorer) -> np.ndarray:
        theirs = _team_1_from(seen.seat, self._first_league) & (seen.seat < 2 * self._first_rules)
        their_rows = np.flatnonzero(np.repeat(theirs, np.bitwise_count(seen.legal)))
        scores = scores.copy()
        scores[their_rows] = rival(seen.rows[their_rows])
        return scores


def _team_1_from(seat: np.ndarray, first_game: int) -> np.ndarray:
    return (seat % 2 == 1) & (seat // 2 >= first_game)
