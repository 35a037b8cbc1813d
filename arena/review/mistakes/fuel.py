"""Mistakes that leave a team short of fuel, and the cities that die of them."""

from collections.abc import Iterator, Sequence

import numpy as np

from luxkit.arena.review.facts import place
from luxkit.arena.review.mistakes.evidence import Evidence, steps_to
from luxkit.arena.review.mistakes.flaws import Mistake, MistakeKind
from luxkit.arena.text import counted
from luxkit.bot.game.census import shortfall_tonight
from luxkit.bot.game.constants import (
    COAL,
    FUEL_VALUE,
    NIGHT_TURNS,
    RESEARCH_NEEDED,
    RESOURCE_NAMES,
    TURNS,
    URANIUM,
    WOOD,
)
from luxkit.bot.game.state import NOBODY, Game

_NEAR, _NOTICE = 4, 10
"""Fuel could have saved a city if it was this many steps away, this many turns before."""
_EARLY, _CONTESTED = 160, 3
"""A forest should not be cleared before this turn, unless a rival is within this many steps."""
_LONG_IDLE = 20
"""A worker wore a forest down by idling if it stood this long, and idled for half of that."""
_TILES_PER_FOREST_CELL, _FULL_USE = 8.0, 100
"""What a cell grows in a whole game, if the teams build this many tiles or more."""
_TURNS_TO_LOSE_MOST = 15
"""This long without all of the map's fuel costs two thirds of the most tiles that a team had."""
_EARLY_DEATH, _FIRST_TILE = 0.5, 0.25
"""A dead tile costs this much at the start, since it burns no more fuel, and 1 at the end. A city's
first tile costs least, as it burns more in a night than it takes to build again."""


def felled_forests(game: Evidence) -> Iterator[Mistake]:
    """Find each forest cell that a team used up early, though no rival was near to take it."""
    is_wood, units = game.resource[: _EARLY + 1] == WOOD, game.units
    worth = _TILES_PER_FOREST_CELL * min(game.built.sum() / _FULL_USE, 1)
    for turn, cell in np.argwhere(is_wood[:-1] & ~is_wood[1:]).tolist():
        near = units.alive[turn] & (steps_to(units.cell[turn], [cell]) <= _CONTESTED)
        if len(teams := set(units.team[near].tolist())) == 1:
            team, tiles = teams.pop(), worth * (1 - turn / TURNS)
            flaw, why = _blame_felling(game, turn, team, cell)
            what = f"took the last wood at {place(cell)}, {why}"
            yield Mistake(turn, team, flaw, tiles, int(flaw == MistakeKind.FELLED), cell, what)


def _blame_felling(game: Evidence, turn: int, team: int, cell: int) -> tuple[MistakeKind, str]:
    recent = slice(max(turn - _LONG_IDLE, 0), turn + 1)
    stayed = (game.units.cell[recent] == game.units.cell[turn]).all(axis=0)
    beside = stayed & (steps_to(game.units.cell[turn], [cell]) <= 1)
    if (2 * game.idle[recent, beside].sum(axis=0) >= _LONG_IDLE).any():
        return MistakeKind.IDLE, "by leaving a worker idle beside it"
    if game.overdue[turn, team, COAL]:
        return MistakeKind.RESEARCH, "having no coal to mine instead"
    return MistakeKind.FELLED, "which then never grew back"


def late_research(game: Evidence) -> Iterator[Mistake]:
    """Find each fuel that a team would have had sooner, had its idle city tiles researched."""
    most_tiles = np.maximum.accumulate(game.states["tile_count"])
    for team, resource in np.argwhere(game.overdue.any(axis=0)).tolist():
        late = np.flatnonzero(game.overdue[:, team, resource])
        share = game.fuel_on_map[late, resource] / game.fuel_on_map[late].sum(axis=1)
        tiles = most_tiles[late[-1], team] * -np.expm1(-share.sum() / _TURNS_TO_LOSE_MOST)
        known = np.flatnonzero(game.states["research"][:, team] >= RESEARCH_NEEDED[resource])
        got = f"got it on turn {known[0]}" if len(known) else "never got it"
        what = f"could have had {RESOURCE_NAMES[resource]} by now, but left tiles idle and {got}"
        yield Mistake(int(late[0]), team, MistakeKind.RESEARCH, tiles, len(late), None, what)


def dead_cities(game: Evidence, felled: Sequence[Mistake]) -> Iterator[Mistake]:
    """Find each city that died, and blame the flaw that kept its fuel from it."""
    cleared = [mistake for mistake in felled if mistake.flaw == MistakeKind.FELLED]
    went_dark = (game.owner[:-1] < NOBODY) & (game.owner[1:] != game.owner[:-1])
    for turn in np.flatnonzero(went_dark.any(axis=1)).tolist():
        state, dark = game.states[turn], np.flatnonzero(went_dark[turn])
        for city in np.unique(state.city_at[dark]).tolist():
            cells, team = dark[state.city_at[dark] == city], int(state.city_team[city])
            short = shortfall_tonight(state, city)
            stumps = [m.cell for m in cleared if m.team == team and m.turn < turn and m.cell]
            flaw, why = _blame(game, turn, team, cells, short, stumps)
            what = f"lost a city of {counted(len(cells), 'tile')}, {short:,} fuel short, {why}"
            amount = len(cells) * (flaw in (MistakeKind.NEGLECTED, MistakeKind.UNFUELLED))
            cost = _cost_of_death(state, team, len(cells))
            yield Mistake(turn, team, flaw, cost, amount, int(cells[0]), what, len(cells) - amount)


def _cost_of_death(state: Game, team: int, tiles: int) -> float:
    if tiles >= state.tile_count[team] or state.turn >= TURNS - NIGHT_TURNS:
        return tiles
    return (tiles - 1 + _FIRST_TILE) * (_EARLY_DEATH + (1 - _EARLY_DEATH) * state.turn / TURNS)


def _blame(
    game: Evidence, turn: int, team: int, cells: np.ndarray, short: int, stumps: list[int]
) -> tuple[MistakeKind, str]:
    before = max(turn - _NOTICE, 0)
    at_hand, on_ground = _fuel_near(game, before, team, cells)
    locked = on_ground * game.overdue[before, team]
    if at_hand >= short:
        if game.free_slots[before, team] > game.states["unit_count"][before, team]:
            return MistakeKind.SLOTS, "with too few workers to fetch it"
        return MistakeKind.NEGLECTED, f"with {at_hand:,} within {_NEAR} steps"
    if at_hand + locked.sum() >= short:
        resource = COAL if locked[COAL] >= locked[URANIUM] else URANIUM
        return MistakeKind.RESEARCH, f"near {RESOURCE_NAMES[resource]} that was not yet researched"
    if steps_to(cells, stumps).min() <= 1:
        return MistakeKind.FELLED, "beside a forest that was cleared early"
    return (
        MistakeKind.UNFUELLED,
        f"with {f'only {at_hand:,}' if at_hand else 'none'} within {_NEAR} steps",
    )


def _fuel_near(game: Evidence, turn: int, team: int, cells: np.ndarray) -> tuple[int, np.ndarray]:
    """Return the fuel near `cells` that the team carries or can mine, and each resource's there."""
    state, units = game.states[turn], game.units
    deposits = state.deposit_cell[: state.n_deposits]
    near = deposits[steps_to(deposits, cells) <= _NEAR]
    on_ground = np.bincount(state.resource[near], state.amount[near], 3) * FUEL_VALUE
    ours = np.flatnonzero(units.alive[turn] & (units.team == team))
    carriers = ours[steps_to(units.cell[turn, ours], cells) <= _NEAR]
    carried = (units.cargo[turn, carriers] @ FUEL_VALUE).sum()
    return int(carried + on_ground[state.research[team] >= RESEARCH_NEEDED].sum()), on_ground
