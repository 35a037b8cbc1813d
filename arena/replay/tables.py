"""A game as tables: columns by name, which pandas takes as they are.

A row of turn t shows the state before that turn's commands.
"""

import csv
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, TextIO

from luxkit.arena.replay.rejections import by_turn, reasons_for
from luxkit.bot.game.constants import RESOURCE_NAMES
from luxkit.bot.game.state import is_night, x_of, y_of

if TYPE_CHECKING:
    from luxkit.arena.replay.record import Replay

Kind = Literal["turns", "units", "cities", "commands"]
Table = dict[str, list[Any]]

_BY_TEAM = ("tiles", "units", "research", "fuel")
COLUMNS = {
    "turns": (
        *("turn", "night"),
        *(f"{name}_{team}" for name in _BY_TEAM for team in range(2)),
        *RESOURCE_NAMES,
    ),
    "units": ("turn", "team", "unit", "kind", "x", "y", "cooldown", *RESOURCE_NAMES),
    "cities": ("turn", "team", "city", "tiles", "fuel", "upkeep"),
    "commands": ("turn", "team", "command", "rejected"),
}


def rows_of(replay: "Replay", kind: Kind) -> Iterator[tuple[object, ...]]:
    if kind == "commands":
        yield from _commands(replay)
        return
    rows = {"turns": _turn, "units": _units, "cities": _cities}[kind]
    for turn, games in enumerate(replay.walk(range(replay.result.turns + 1))):
        yield from ((turn, *row) for row in rows(games[0]))


def table_of(replay: "Replay", kind: Kind) -> Table:
    rows = list(rows_of(replay, kind))
    return {name: [row[at] for row in rows] for at, name in enumerate(COLUMNS[kind])}


def write_rows(file: TextIO, name: str, replay: "Replay", kind: Kind) -> None:
    """Write a game's table as CSV, after a column that names the game."""
    csv.writer(file).writerows(map(as_text, (name, *row)) for row in rows_of(replay, kind))


def as_text(cell: object) -> object:
    """Return the cell, quoted if a spreadsheet would run it as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell


def _turn(game: Any) -> Iterator[tuple[object, ...]]:
    team, fuel = game.city_team[: game.n_cities], game.city_fuel[: game.n_cities]
    deposits = game.deposit_cell[: game.n_deposits]
    left = [game.amount[deposits][game.resource[deposits] == kind].sum() for kind in range(3)]
    counts = *game.tile_count, *game.unit_count, *game.research
    fuels = fuel[team == 0].sum(), fuel[team == 1].sum()
    yield (is_night(int(game.turn)), *map(int, (*counts, *fuels, *left)))


def _units(game: Any) -> Iterator[tuple[object, ...]]:
    columns = game.unit_team, game.unit_id, game.unit_kind, game.unit_cell, game.unit_cooldown
    listed = (column[: game.n_units].tolist() for column in (*columns, *game.cargo))
    for team, unit, kind, cell, *rest in zip(*listed, strict=True):
        yield (team, f"u_{unit}", ("worker", "cart")[kind], x_of(cell), y_of(cell), *rest)


def _cities(game: Any) -> Iterator[tuple[object, ...]]:
    columns = game.city_team, game.city_id, game.city_size, game.city_fuel, game.city_upkeep
    for team, city, *rest in zip(*(it[: game.n_cities].tolist() for it in columns), strict=True):
        yield (team, f"c_{city}", *rest)


def _commands(replay: "Replay") -> Iterator[tuple[object, ...]]:
    rejections = by_turn(replay.rejections)
    for turn, commands in enumerate(replay.commands):
        for command, reason in zip(commands, reasons_for(commands, rejections[turn]), strict=True):
            yield turn, *command, reason
