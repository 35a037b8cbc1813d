"""The games that the learner learns from."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor

import numpy as np
import torch

from luxkit.arena.env.batch import Outcome
from luxkit.arena.env.decisions import LegalActions, Moves, join_moves, to_moves
from luxkit.arena.env.imitation import recognise
from luxkit.arena.match.bots import Bot
from luxkit.arena.match.opponents import Opponent
from luxkit.trainer.frames import Frame, Turn
from luxkit.trainer.networks.interface import Network
from luxkit.trainer.settings import Settings
from luxkit.trainer.shards import ShardedEnv
from luxkit.trainer.stopwatch import timed


class SelfPlay:
    """Most games are the learner against itself. In the last ones, team 1 is someone else.

    Q-learning is off-policy, so the other side's moves are learnt from just like the learner's.
    `league_opponent` gives the league's player of the moment, if it has one.
    """

    def __init__(
        self,
        settings: Settings,
        sizes: Sequence[int],
        league_opponent: Callable[[], Network | None],
        rivals: Sequence[Bot],
        rng: np.random.Generator,
        cores: Executor | None = None,
    ) -> None:
        self._league_opponent = league_opponent
        self._restart_chance, self._rng = settings.restart_chance, rng
        self._rivals_moves: Moves | None = None
        """For this turn, once they have been asked: a program answers only once."""
        self.env = ShardedEnv(rng.permutation(sizes).tolist(), rng, cores)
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
    def observe(self, network: Network) -> tuple[LegalActions, Frame]:
        """Who has a choice in each game, and the positions as the network reads them."""
        return self.env.observe_for(network)

    @timed("engine")
    def restart_some(self) -> bool:
        """Gives up some games for new ones, and returns whether it did. Call it between chunks."""
        if not self._restart_chance:
            return False
        self.env.restart(self._rng.random(self._first_rival) < self._restart_chance)
        return True

    @timed("acting")
    def choose(self, seen: LegalActions, frame: Frame, noise: np.ndarray) -> Turn:
        """Each actor takes its best open action, with the [row] `noise` added to the advantages."""
        scores = self._with_league_opponent(frame)
        actions, was_open = self.env.choose(scores, scores + noise)
        ours = ~_team_1_from(seen.seat, self._first_rival)
        moves = to_moves(seen.games, seen.seat[ours], seen.actor[ours], actions[ours])
        if self._rivals:
            theirs = self._rivals_moves = self._rivals_moves or join_moves(
                [rival.moves(seen.games) for rival in self._rivals]
            )
            their_actions, their_open = recognise(seen.games, seen, theirs)
            actions[~ours], was_open[~ours] = their_actions[~ours], their_open[~ours]
            moves = join_moves([moves, theirs])
        return Turn(frame.played(actions, was_open), moves)

    @timed("engine")
    def step(self, moves: Moves) -> Outcome:
        self._rivals_moves = None
        return self.env.step(moves)

    def close(self) -> None:
        for rival in self._rivals:
            rival.close()

    @torch.no_grad()
    def _with_league_opponent(self, frame: Frame) -> np.ndarray:
        """[row] the learner's scores, but for the league's player in its own seats."""
        scores, games = frame.scores.cpu().numpy(), slice(self._first_league, self._first_rival)
        if games.start >= games.stop or not (league_opponent := self._league_opponent()):
            return scores
        seat, its_games = frame.actors.seat[frame.row_actors], frame.take(games)
        its_scores = league_opponent.predict(its_games).scores.cpu().numpy()
        in_league, scores = (games.start <= seat // 2) & (seat // 2 < games.stop), scores.copy()
        scores[in_league] = np.where(seat[in_league] % 2, its_scores, scores[in_league])
        return scores


def _team_1_from(seat: np.ndarray, first_game: int) -> np.ndarray:
    return (seat % 2 == 1) & (seat // 2 >= first_game)
