"""The games that the learner learns from."""

from collections.abc import Callable, Sequence

import numpy as np

from luxkit.arena.env.batch import BatchEnv, Outcome
from luxkit.arena.env.decisions import Judge, Moves, Observation, choose, join_moves, to_moves
from luxkit.arena.env.imitation import recognise
from luxkit.arena.env.shared_observer import SharedObserver
from luxkit.arena.match.bots import Bot
from luxkit.arena.match.opponents import Opponent
from luxkit.bot.policy.choice import score_table
from luxkit.trainer.frames import Frame, Turn
from luxkit.trainer.settings import Settings
from luxkit.trainer.stopwatch import timed


class SelfPlay:
    """Most games are the learner against itself. In the last ones, team 1 is someone else.

    Q-learning is off-policy, so the other side's moves are learnt from just like the learner's.
    `earlier_self` gives the league's player of the moment, if it has one.
    """

    def __init__(
        self,
        settings: Settings,
        sizes: Sequence[int],
        earlier_self: Callable[[], Judge | None],
        rivals: Sequence[Bot],
        rng: np.random.Generator,
        helpers: SharedObserver | None = None,
    ) -> None:
        self._earlier_self, self._helpers = earlier_self, helpers
        self.env = BatchEnv(rng.permutation(sizes).tolist(), rng)
        self.env.stagger()
        rounding = rng.random()  # At random, so that small shares survive many small threads.
        for_rivals = settings.rivals_share * bool(rivals)
        self._first_rival, self._first_league = (
            len(sizes) - int(share * len(sizes) + rounding)
            for share in (for_rivals, for_rivals + settings.league_share)
        )
        seats = self.env.seats[2 * self._first_rival + 1 :: 2]
        self._rivals = [
            Opponent(rivals[index], seats[at :: len(rivals)])
            for at, index in enumerate(rng.permutation(len(rivals))[: len(seats)])
        ]
        if not all(found.in_process for found in rivals):  # A program counts turns for itself.
            self.env.games["turn"][self._first_rival :] = 0

    @timed("features")
    def observe(self, with_pieces: bool) -> Observation:
        if self._helpers:
            return self._helpers.observe(self.env.games, with_pieces)
        return self.env.observe(with_pieces)

    @timed("acting")
    def choose(self, seen: Observation, frame: Frame, noise: np.ndarray) -> Turn:
        """Each actor takes its best open action, with the [row] `noise` added to the advantages."""
        scores = self._with_earlier_self(seen, frame.scores)
        table, noisy = score_table(seen.legal, scores), score_table(seen.legal, scores + noise)
        actions, was_open = choose(seen.games, seen, table, noisy)
        ours = ~_team_1_from(seen.seat, self._first_rival)
        moves = to_moves(seen.games, seen.seat[ours], seen.actor[ours], actions[ours])
        if self._rivals:
            theirs = join_moves([rival.moves(seen.games) for rival in self._rivals])
            their_actions, their_open = recognise(seen.games, seen, theirs)
            actions[~ours], was_open[~ours] = their_actions[~ours], their_open[~ours]
            moves = join_moves([moves, theirs])
        return Turn(frame.played(actions, was_open), moves)

    @timed("engine")
    def step(self, moves: Moves) -> Outcome:
        return self.env.step(moves)

    def close(self) -> None:
        for rival in self._rivals:
            rival.close()

    def _with_earlier_self(self, seen: Observation, scores: np.ndarray) -> np.ndarray:
        theirs = _team_1_from(seen.seat, self._first_league) & (seen.seat < 2 * self._first_rival)
        if not theirs.any() or not (earlier_self := self._earlier_self()):
            return scores
        scores, (their_view, their_rows) = scores.copy(), seen.only(theirs)
        scores[their_rows] = earlier_self(their_view)
        return scores


def _team_1_from(seat: np.ndarray, first_game: int) -> np.ndarray:
    return (seat % 2 == 1) & (seat // 2 >= first_game)
