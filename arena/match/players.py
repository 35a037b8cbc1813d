"""Players that run in this process, on many games at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from luxkit.arena.engine.result import Status
from luxkit.arena.env.boards import draw_boards
from luxkit.arena.env.decisions import Moves, Observation, QFunction, choose, observe, to_moves
from luxkit.arena.env.lookahead import best_plans
from luxkit.bot.game.commands import new_commands
from luxkit.bot.policy.cell_choice import best_or_stay
from luxkit.bot.policy.choice import score_table
from luxkit.bot.policy.critic import Critic
from luxkit.bot.policy.file import Policy
from luxkit.bot.policy.lookahead import candidate_tables
from luxkit.bot.policy.reading import PolicyError


class BotFailed(Exception):
    """Raised by a player that cannot go on. It loses, and the game is played out without it."""

    def __init__(self, status: Status, reason: str) -> None:
        super().__init__(reason)
        self.status = status


@dataclass
class Answer:
    moves: Moves
    texts: Sequence[str] | None = None
    """The commands as a program wrote them, one for each row of `moves`."""


class Player:
    """What the referee talks to. This one never acts."""

    def act(self, games: np.ndarray, seats: np.ndarray) -> Answer:
        """Commands for each seat, `2 * game + team`. Raises BotFailed if it cannot play on."""
        return Answer(Moves(new_commands(0), np.zeros(0, np.int32)))

    def tell_seed(self, seed: int) -> None:
        """Tell it the seed of its first game's map. Only a program makes use of that."""

    def take_stderr(self) -> str:
        """What the bot has logged since the last call."""
        return ""

    def close(self) -> None:
        """Free what the player holds. May be called twice, and from another thread."""


class NetworkPlayer(Player):
    """Plays a Q-function: greedily, or by softmax at a temperature above 0.

    With a `critic`, it tries that many `plans` a turn ahead, as a policy does in a submission.
    """

    def __init__(
        self, score: QFunction, temperature: float, critic: Critic | None = None, plans: int = 1
    ) -> None:
        self.score, self.temperature, self._critic, self._plans = score, temperature, critic, plans

    @classmethod
    def of(cls, policy: Policy) -> "NetworkPlayer":
        def score(seen: Observation) -> np.ndarray:
            if not policy.network.sees_board:
                return policy(seen.rows)
            scores = np.empty(len(seen.rows), np.float32)
            for group in draw_boards(seen):
                scores[group.rows] = policy(seen.rows[group.rows], group.board)
            return scores

        kind = _CellPlayer if policy.network.picks_by_cell else cls
        return kind(
            score, policy.temperature, policy.critic if policy.plans > 1 else None, policy.plans
        )

    def choose(
        self, games: np.ndarray, seen: Observation, table: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each actor's action at this player's temperature, and a mask of the open ones."""
        turns = games["turn"][seen.seat // 2]
        tables = candidate_tables(table, turns, seen.actor, self.temperature, self._plans)
        if not self._critic:
            return choose(games, seen, *tables)
        choices = [choose(games, seen, each) for each in tables]
        plans, was_open = map(np.stack, zip(*choices, strict=True))
        best = best_plans(games, seen, plans, self._critic), np.arange(len(table))
        return plans[best], was_open[best]

    def act(self, games: np.ndarray, seats: np.ndarray) -> Answer:
        seen = observe(games, seats)
        try:
            actions, _ = self.choose(games, seen, score_table(seen.legal, self.score(seen)))
        except PolicyError as error:
            raise BotFailed("error", f"the policy {error}") from error
        return Answer(to_moves(games, seen.seat, seen.actor, actions))


class _CellPlayer(NetworkPlayer):
    """A user's model, whose scores already have each actor's pick on top."""

    def choose(
        self, games: np.ndarray, seen: Observation, table: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return choose(games, seen, best_or_stay(table))
