"""The things in a game that are worth jumping to."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from luxkit.arena.replay.record import Remark
from luxkit.arena.replay.rejections import Rejection
from luxkit.arena.text import counted
from luxkit.bot.agent import FALLBACK_NOTICE
from luxkit.bot.game.constants import COAL, RESEARCH_NEEDED, RESOURCE_NAMES, URANIUM
from luxkit.bot.game.state import Game

FELL_BACK = "fell back: "
"""How the only event that quotes stderr begins."""


class Event(NamedTuple):
    turn: int
    """The turn during which it happened, so its state still shows what was lost."""
    team: int
    text: str
    cell: int | None = None


def tiles_lost(before: Game, after: Game) -> list[int]:
    """List the cells of the city tiles that died over a turn."""
    tiles = np.asarray(before.tile_cell[: before.n_tiles])
    return tiles[np.asarray(after.owner)[tiles] != np.asarray(before.owner)[tiles]].tolist()


def units_lost(before: Game, after: Game) -> list[int]:
    """List the units that starved over a turn, by their index before it."""
    survivors = set(np.asarray(after.unit_id[: after.n_units]).tolist())
    names = np.asarray(before.unit_id[: before.n_units]).tolist()
    return [unit for unit, name in enumerate(names) if name not in survivors]


def board_events(before: Game, after: Game) -> Iterator[Event]:
    turn, dark, gone = int(before.turn), tiles_lost(before, after), units_lost(before, after)
    for team in range(2):
        if lost := [cell for cell in dark if before.owner[cell] == team]:
            cities = len({before.city_at[cell] for cell in lost})
            what = "a city" if cities == 1 else f"{cities} cities"
            yield Event(turn, team, f"lost {what}, {counted(len(lost), 'tile')}", lost[0])
        if starved := [unit for unit in gone if before.unit_team[unit] == team]:
            who = (
                f"u_{before.unit_id[starved[0]]}" if len(starved) == 1 else f"{len(starved)} units"
            )
            yield Event(turn, team, f"{who} starved", int(before.unit_cell[starved[0]]))
        for resource in (COAL, URANIUM):
            if before.research[team] < RESEARCH_NEEDED[resource] <= after.research[team]:
                yield Event(turn, team, f"researched {RESOURCE_NAMES[resource]}")


def bot_events(rejections: Sequence[Rejection], remarks: Sequence[Remark]) -> Iterator[Event]:
    """Yield an event for each reason that a turn's commands were rejected, and for a fallback."""
    alike: dict[tuple[int, str], list[Rejection]] = {}
    for rejection in rejections:
        if rejection.is_mistake:
            alike.setdefault((rejection.team, rejection.reason), []).append(rejection)
    for (team, reason), (first, *others) in alike.items():
        more = f" and {len(others)} more" if others else ""
        yield Event(first.turn, team, f"rejected '{first.command[:30]}'{more}: {reason}")
    for remark in remarks:
        for line in remark.text.splitlines():
            if FALLBACK_NOTICE in line:
                yield Event(
                    remark.turn, remark.team, FELL_BACK + line.removeprefix("luxkit: ")[:150]
                )
                break
