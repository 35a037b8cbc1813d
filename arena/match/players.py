"""Players that run in this process, on many games at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from luxkit.arena.env.boards import draw_boards
from luxkit.arena.env.decisions import Judge, Moves, Observation, choose, observe, to_moves
from luxkit.arena.match.results import BotFailed
from luxkit.bot.game.commands import new_commands
from luxkit.bot.policy.choice import dithered, score_table
from luxkit.bot.policy.file import Policy, PolicyError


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

    def take_stderr(self) -> str:
        """What the bot has logged since the last call."""
        return ""

    def close(self) -> None:
        """Free what the player holds. May be called twice, and from another thread."""


class NetworkPlayer(Player):
    """Plays a Q-function: greedily, or by softmax at a temperature above 0."""

    def __init__(self, score: Judge, temperature: float) -> None:
        self.score, self.temperature = score, temperature

    @classmethod
    def of(cls, policy: Policy) -> Self:
        def score(seen: Observation) -> np.ndarray:
            if not policy.sees_board:
                return policy(seen.rows)
            scores = np.empty(len(seen.rows), np.float32)
            for group in draw_boards(seen):
                scores[group.rows] = policy(seen.rows[group.rows], group.board)
            return scores

        return cls(score, policy.temperature)

    def choose(
        self, games: np.ndarray, seen: Observation, table: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Like `luxkit.arena.env.decisions.choose`, at this player's temperature."""
        turns = games["turn"][seen.seat // 2]
        return choose(games, seen, dithered(table, turns, seen.actor, self.temperature))

    def act(self, games: np.ndarray, seats: np.ndarray) -> Answer:
        seen = observe(games, seats)
        try:
            table = score_table(seen.legal, self.score(seen))
        except PolicyError as error:
            raise BotFailed("error", f"the policy {error}") from error
        actions, _ = self.choose(games, seen, table)
        return Answer(to_moves(games, seen.seat, seen.actor, actions))
