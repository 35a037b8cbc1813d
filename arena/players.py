"""Players that run in this process, on many games at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arena.batch import Moves, choose, observe, to_moves
from arena.results import BotFailed
from bot.choice import score_table
from bot.commands import new_commands
from bot.plain import Scorer
from bot.policy import PolicyError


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
    """Plays a Q-function greedily."""

    def __init__(self, score: Scorer) -> None:
        self.score = score

    def act(self, games: np.ndarray, seats: np.ndarray) -> Answer:
        seen = observe(games, seats)
        try:
            table = score_table(seen.legal, self.score(seen.rows))
        except PolicyError as error:
            raise BotFailed("error", f"the policy {error}") from error
        actions, _ = choose(games, seen, table)
        return Answer(to_moves(games, seen.seat, seen.actor, actions))
