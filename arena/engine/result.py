"""How a game ended."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

from luxkit.bot.game.state import NOBODY, Game, is_over, leader

Status = Literal["ok", "error", "timeout"]


@dataclass(frozen=True)
class Failure:
    """Why a bot stopped playing."""

    status: Status
    turn: int | None
    reason: str

    def __str__(self) -> str:
        return self.reason if self.turn is None else f"{self.reason} on turn {self.turn}"


Failures = tuple[Failure | None, Failure | None]


@dataclass(frozen=True)
class Result:
    """Pairs are by team."""

    seed: int | None
    size: int
    height: int
    turns: int
    finished: bool
    winner: int | None
    """None for a tie, an unfinished game, or when both bots failed."""
    tiles: tuple[int, int]
    units: tuple[int, int]
    failures: Failures

    @classmethod
    def of(cls, game: Game, seed: int | None, failures: Failures, ended: bool = False) -> Self:
        """Return the result of a game in this state.

        `ended` is for games that their own referee closed, whatever our rules would say.
        """
        finished = ended or bool(is_over(game))
        standing = [team for team in range(2) if failures[team] is None]
        winner = None
        if len(standing) == 1:
            winner = standing[0]
        elif standing and finished and leader(game) != NOBODY:
            winner = leader(game)
        tiles = int(game.tile_count[0]), int(game.tile_count[1])
        units = int(game.unit_count[0]), int(game.unit_count[1])
        shape = int(game.width), int(game.height)
        return cls(seed, *shape, int(game.turn), finished, winner, tiles, units, failures)

    def score(self, team: int) -> float:
        return 0.5 if self.winner is None else float(self.winner == team)

    def as_json(self) -> dict[str, Any]:
        status = [failure.status if failure else "ok" for failure in self.failures]
        return {**asdict(self), "status": status}
