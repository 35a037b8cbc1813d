"""The games that the learner learns from."""

from collections.abc import Callable, Sequence

import numpy as np

from luxkit.arena.env.batch import BatchEnv, Outcome
from luxkit.arena.env.decisions import Judge, Moves, Observation, choose, to_moves
from luxkit.bot.policy.choice import score_table
from luxkit.trainer.frames import Judgement, Turn
from luxkit.trainer.run.stopwatch import timed
from luxkit.trainer.settings import Settings


class SelfPlay:
    """Most games are the learner against itself. In the last ones, team 1 is from the league.

    Q-learning is off-policy, so the rival's moves are learnt from just like the learner's. `rival`
    gives the league's player of the moment, if it has one.
    """

    def __init__(
        self,
        settings: Settings,
        sizes: Sequence[int],
        rival: Callable[[], Judge | None],
        rng: np.random.Generator,
    ) -> None:
        self._with_pieces, self._rival = settings.network == "rows", rival
        self.env = BatchEnv(rng.permutation(sizes).tolist(), rng)
        self.env.stagger()
        # Rounded at random, so that a small share survives many small threads.
        self._first_league = len(sizes) - int(settings.league_share * len(sizes) + rng.random())

    @timed("features")
    def observe(self) -> Observation:
        return self.env.observe(self._with_pieces)

    @timed("acting")
    def choose(self, seen: Observation, judgement: Judgement, noise: np.ndarray) -> Turn:
        """Each actor takes its best open action, with the [row] `noise` added to the advantages."""
        scores = self._with_rival(seen, judgement.advantages)
        table, noisy = score_table(seen.legal, scores), score_table(seen.legal, scores + noise)
        actions, was_open = choose(seen.games, seen, table, noisy)
        moves = to_moves(seen.games, seen.seat, seen.actor, actions)
        return Turn(judgement.frame(seen, actions, was_open), moves)

    @timed("engine")
    def step(self, moves: Moves) -> Outcome:
        return self.env.step(moves)

    def _with_rival(self, seen: Observation, scores: np.ndarray) -> np.ndarray:
        theirs = (seen.seat % 2 == 1) & (seen.seat // 2 >= self._first_league)
        if not theirs.any() or not (rival := self._rival()):
            return scores
        scores, (their_view, their_rows) = scores.copy(), seen.only(theirs)
        scores[their_rows] = rival(their_view)
        return scores
