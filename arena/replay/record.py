"""A recorded game, whatever file it came from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from luxkit.arena.engine import play_through
from luxkit.arena.engine.command_text import parse_commands
from luxkit.arena.engine.result import Failures, Result
from luxkit.arena.engine.state_text import format_state
from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import PathLike, expand_path
from luxkit.arena.maps import restart
from luxkit.arena.replay.rejections import Command, Rejection, rejections_in
from luxkit.arena.replay.tables import COLUMNS, Kind, Table, table_of
from luxkit.bot.game.constants import RULES_VERSION
from luxkit.bot.game.protocol import parse_state
from luxkit.bot.game.record import records, to_batch
from luxkit.bot.game.state import Game


class Remark(NamedTuple):
    """Something a bot wrote to stderr."""

    turn: int
    team: int
    text: str


def has_current_rules(version: str) -> bool:
    return version.split(".")[:2] == RULES_VERSION.split(".")[:2]


@dataclass(repr=False)
class Replay:
    """State t is the position before the commands of turn t."""

    names: tuple[str, str]
    seed: int | None
    width: int | None
    """With `height`, None when the seed picks it."""
    height: int | None
    commands: list[list[Command]]
    rules: str = RULES_VERSION
    failures: Failures = (None, None)
    ended: bool = False
    """Whether the file says that the game was closed."""
    recorded: Sequence[Sequence[str]] | None = None
    """The protocol lines of each state, if the file has them. Otherwise they are simulated."""
    remarks: list[Remark] = field(default_factory=list)
    policies: tuple[str, str] | None = None
    """If known, the digest of the policy that played each team, or "" for another kind of bot."""

    @cached_property
    def command_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Every command as a row, and where each turn's rows start."""
        rows = parse_commands(command for turn in self.commands for command in turn)
        return rows, np.cumsum([0, *map(len, self.commands)])

    @cached_property
    def result(self) -> Result:
        return Result.of(self.states([len(self.commands)])[0], self.seed, self.failures, self.ended)

    def states(self, turns: Sequence[int] | None = None) -> np.ndarray:
        """A batch of the states at `turns`, which must ascend; by default all of them."""
        turns = range(self.result.turns + 1) if turns is None else turns
        states = records(Game, len(turns))
        for index, games in enumerate(self.walk(turns)):
            states[index] = games[0]
        return states

    def walk(self, turns: Sequence[int]) -> Iterator[np.ndarray]:
        """Yield the states at `turns`, as batches of one that last only until the next."""
        if self.recorded is not None:
            yield from (self._parse(self.recorded[turn], turn) for turn in turns)
            return
        games, (rows, starts), reached = self._start(), self.command_rows, 0
        for turn in turns:
            play_through(games, rows, starts[reached : turn + 1])
            reached = turn
            yield games

    def state_texts(self) -> Iterator[str]:
        """Each state's lines, from `rp 0 ...` to `D_DONE`."""
        if self.recorded is not None:
            return map("\n".join, self.recorded)
        return map(format_state, self.walk(range(self.result.turns + 1)))

    @cached_property
    def rejections(self) -> list[Rejection]:
        """The commands that had no effect, and why. Empty for games of other rules."""
        if self.seed is None or not has_current_rules(self.rules):
            return []
        rows, starts = self.command_rows
        verdicts = play_through(self._start(), rows, starts)
        return [
            rejection
            for turn, commands in enumerate(self.commands)
            for rejection in rejections_in(
                turn, commands, verdicts[starts[turn] : starts[turn + 1]]
            )
        ]

    @property
    def mistakes(self) -> list[Rejection]:
        return [rejection for rejection in self.rejections if rejection.is_mistake]

    @property
    def mistakes_by_team(self) -> list[int]:
        return [sum(mistake.team == team for mistake in self.mistakes) for team in range(2)]

    def table(self, kind: Kind = "turns") -> Table:
        """A row for each turn or, in long form, for each turn's "units", "cities" or "commands"."""
        if kind not in COLUMNS:
            raise LuxkitError(f"there is no table {kind!r}; choose from {', '.join(COLUMNS)}")
        return table_of(self, kind)

    def save(self, path: PathLike) -> None:
        """Write it as an official CLI replay. Only a replay that luxkit saved is replaced."""
        from luxkit.arena.replay import write_replay  # The formats are built on this class.

        if self.seed is None or not has_current_rules(self.rules):
            raise LuxkitError("only a game of rules 3.1 with a seed can be saved; copy its file")
        write_replay(expand_path(path), self)

    def __repr__(self) -> str:
        result, (first, second) = self.result, self.names
        winner = "nobody" if result.winner is None else f"team {result.winner}"
        return (
            f"<{first!r} v {second!r}: {winner} wins, tiles {result.tiles[0]}-{result.tiles[1]}; "
            f"{result.size}x{result.height}, seed {result.seed}, {result.turns} turns>"
        )

    def _start(self) -> np.ndarray:
        assert self.seed is not None
        games = records(Game, 1)
        restart(games, 0, self.seed, self.width, self.height)
        return games

    def _parse(self, lines: Sequence[str], turn: int) -> np.ndarray:
        assert self.width and self.height
        try:
            return to_batch(parse_state(lines, self.width, self.height, turn))
        except (ValueError, LookupError, TypeError, OverflowError) as error:
            raise LuxkitError(f"the state of turn {turn} is damaged; get the file again") from error
