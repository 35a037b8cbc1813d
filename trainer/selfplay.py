"""The games that the learner learns from."""

from collections.abc import Callable, Sequence

import numpy as np

from luxkit.arena.env.batch import BatchEnv, Outcome
from luxkit.arena.env.decisions import Judge, Moves, Observation, choose, join_moves, to_moves
from luxkit.arena.env.imitation import recognise
from luxkit.arena.match.baselines import BASELINES
from luxkit.bot.policy.choice import score_table
from luxkit.trainer.frames import Judgement, Turn
from luxkit.trainer.run.stopwatch import timed
from luxkit.trainer.settings import Settings


class SelfPlay:
    """Most games are the learner against itself. In the last ones, team 1 is someone else.

    Q-learning is off-policy, so the other side's moves are learnt from just like the learner's.
    `rival` gives the league's player of the moment, if it has one.
    """

    def __init__(
        self,
        settings: Settings,
        sizes: Sequence[int],
        rival: Callable[[], Judge | None],
        rng: np.random.Generator,
    ) -> None:
        self._settings, self._rival = settings, rival
        self.env = BatchEnv(rng.permutation(sizes).tolist(), rng)
        self.env.stagger()
        rounding = rng.random()  # At random, so that small shares survive many small threads.
        self._first_rules, self._first_league = (
            len(sizes) - int(share * len(sizes) + rounding)
            for share in (settings.rules_share, settings.rules_share + settings.league_share)
        )

    @timed("features")
    def observe(self) -> Observation:
        return self.env.observe(with_pieces=self._settings.network == "rows")

    @timed("acting")
    def choose(self, seen: Observation, judgement: Judgement, noise: np.ndarray) -> Turn:
        """Each actor takes its best open action, with the [row] `noise` added to the advantages."""
        games, played_by = self.env.games, self._with_rival(seen, judgement.advantages)
        table = score_table(seen.legal, played_by)
        actions, was_open = choose(games, seen, table, score_table(seen.legal, played_by + noise))
        ours = ~_team_1_from(seen.seat, self._first_rules)
        moves = to_moves(games, seen.seat[ours], seen.actor[ours], actions[ours])
        if self._first_rules < len(games):
            theirs = BASELINES["rules"].act(games, self.env.seats[2 * self._first_rules + 1 :: 2])
            their_actions, their_open = recognise(games, seen, theirs.moves)
            actions = np.where(ours, actions, their_actions)
            was_open = np.where(ours[:, None], was_open, their_open)
            moves = join_moves([moves, theirs.moves])
        considered = self._considered(table, actions, was_open)
        return Turn(judgement.frame(seen, actions, considered), moves)

    @timed("engine")
    def step(self, moves: Moves) -> Outcome:
        return self.env.step(moves)

    def _considered(
        self, table: np.ndarray, actions: np.ndarray, was_open: np.ndarray
    ) -> np.ndarray:
        """The action taken, and the open ones that may become the best before it is replayed."""
        if not self._settings.shortlist:
            return was_open
        best = np.where(was_open, table, -np.inf).T.copy().max(axis=0)
        considered = was_open & (table >= best[:, None] - self._settings.shortlist)
        considered[np.arange(len(actions)), actions] = True
        return considered

    def _with_rival(self, seen: Observation, scores: np.ndarray) -> np.ndarray:
        if self._first_league == self._first_rules or not (rival := self._rival()):
            return scores
        theirs = _team_1_from(seen.seat, self._first_league) & (seen.seat < 2 * self._first_rules)
        scores, (their_view, their_rows) = scores.copy(), seen.only(theirs)
        scores[their_rows] = rival(their_view)
        return scores


def _team_1_from(seat: np.ndarray, first_game: int) -> np.ndarray:
    return (seat % 2 == 1) & (seat // 2 >= first_game)
