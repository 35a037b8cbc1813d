"""What there is to say of a cell, a city, a unit and the hour. Each medium adds its own colours."""

from collections.abc import Sequence

from luxkit.arena.replay.privacy import public_name
from luxkit.arena.text import counted, one_line
from luxkit.bot.features.view import dark_turns_affordable
from luxkit.bot.game.census import shortfall_tonight
from luxkit.bot.game.constants import RESOURCE_NAMES
from luxkit.bot.game.state import (
    Game,
    dark_turns_left,
    dark_turns_tonight,
    is_night,
    turns_to_night,
    x_of,
    y_of,
)

_MAX_NAME_LENGTH = 32


def team_names(names: Sequence[str]) -> tuple[str, str]:
    """Return what sentences call each team: short, safe to show, and never the same."""
    first, second = map(_team_name, names, range(2))
    return (first, second) if first != second else (f"{first} (team 0)", f"{second} (team 1)")


def _team_name(name: str, team: int) -> str:
    """Return a team's short name. A replay without names has the teams' numbers in their place."""
    if name.strip() in ("", str(team)):
        return f"team {team}"
    name = one_line(public_name(name))
    return name if len(name) <= _MAX_NAME_LENGTH else "…" + name[1 - _MAX_NAME_LENGTH :]


def hour(turn: int) -> str:
    if is_night(turn):
        return f"☾ dawn in {dark_turns_tonight(turn)}"
    return f"☼ night in {turns_to_night(turn)}"


def place(cell: int) -> str:
    return f"({x_of(cell)}, {y_of(cell)})"


def city_name(game: Game, city: int) -> str:
    return f"c_{game.city_id[city]}, {counted(game.city_size[city], 'tile')}"


def city_fuel(game: Game, city: int) -> tuple[str, str]:
    """Say what a city has and burns, and how long that lasts."""
    fuel, upkeep = game.city_fuel[city], game.city_upkeep[city]
    turns, short = fuel // max(upkeep, 1), shortfall_tonight(game, city)
    lasts = f"{turns / 10:.1f} nights left"
    if short > 0:
        lasts = f"! {short} short tonight"
    elif turns >= dark_turns_left(game.turn):
        lasts = "lasts the game"
    return f"fuel {fuel}  upkeep {upkeep}", lasts


def unit_name(game: Game, unit: int) -> str:
    return f"u_{game.unit_id[unit]} {('worker', 'cart')[game.unit_kind[unit]]}"


def unit_cargo(game: Game, unit: int) -> tuple[str, str]:
    """Say what a unit carries, and how long it could live on that."""
    cargo = [f"{game.cargo[r][unit]} {RESOURCE_NAMES[r]}" for r in range(3) if game.cargo[r][unit]]
    if not cargo:
        return "no cargo", ""
    return ", ".join(cargo), f"  {dark_turns_affordable(game, unit) / 10:.1f} nights"
