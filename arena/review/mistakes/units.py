"""Mistakes that waste workers' turns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from luxkit.arena.engine.command_text import parse_commands
from luxkit.arena.replay.rejections import Rejection
from luxkit.arena.review.facts import place
from luxkit.arena.review.history import runs
from luxkit.arena.review.mistakes.evidence import Evidence, steps_to
from luxkit.arena.review.mistakes.flaws import Mistake, MistakeKind
from luxkit.arena.text import counted, one_line
from luxkit.bot.engine.orders import COOLING_DOWN, SECOND_COMMAND, VERDICTS
from luxkit.bot.game.commands import BUILD_WORKER
from luxkit.bot.game.constants import CAPACITY, CYCLE_TURNS, RESEARCH_NEEDED, URANIUM, WORKER
from luxkit.bot.game.state import NOBODY

_TURNS_PER_DEATH, _TURNS_PER_COLLISION, _TURNS_PER_REJECTION = 11, 2.5, 3.5
"""The turns of a worker's time that each is taken to cost."""
_TURNS_PER_EMPTY_SLOT = 1.8
_TURNS_PER_LATE_DEATH = 5
"""With nothing left to research, a city tile loses nothing by building another unit."""
_PAUSE = 5
"""A worker may wait this many turns before it is idle."""
_RIVAL_STEPS = 2
"""With a rival unit this near, standing still or colliding may be a fight for the place."""
_HARMLESS = {VERDICTS[code] for code in (COOLING_DOWN, SECOND_COMMAND)}
"""The unit or tile could have done nothing else in their place."""


class WastedCommand(NamedTuple):
    rejection: Rejection
    unit: int | None
    """The one that it names, as an index of `Evidence.units`."""


def starved_units(game: Evidence) -> Iterator[Mistake]:
    """Find each turn on which units of a team starved."""
    units = game.units
    died = units.alive[:-1] & ~units.alive[1:]
    for team in range(2):
        for turn in np.flatnonzero((died & (units.team == team)).any(axis=1)).tolist():
            first, *others = np.flatnonzero(died[turn] & (units.team == team))
            count, cell = 1 + len(others), int(units.cell[turn, first])
            who = f"{count} units" if others else f"u_{units.id[first]}"
            is_late = game.states["research"][turn, team] >= RESEARCH_NEEDED[URANIUM]
            lost_turns = _TURNS_PER_LATE_DEATH if is_late else _TURNS_PER_DEATH
            tiles = count * lost_turns * game.worker_value[turn, team]
            what = f"let {who} starve{', one' * bool(others)} at {place(cell)}"
            yield Mistake(turn, team, MistakeKind.STARVED, tiles, count, cell, what)


def idle_workers(game: Evidence, wasted: list[WastedCommand]) -> Iterator[Mistake]:
    """Find each stretch of daylight in which a worker neither got anywhere nor mined nor built."""
    units, idle = game.units, game.idle.copy()
    for rejection, tried in wasted:
        if tried is not None:
            idle[rejection.turn, tried] = False
    for unit, start, end in np.transpose(runs(idle)).tolist():
        if (length := end - start) > _PAUSE and not _has_rival(game, end, unit):
            team, cell = int(units.team[unit]), int(units.cell[start, unit])
            tiles = game.worker_value[start + _PAUSE : end, team].sum()
            full = " with a full load" * int(units.cargo[start, unit].sum() == CAPACITY[WORKER])
            what = f"left u_{units.id[unit]} idle{full} at {place(cell)} for {length} turns"
            yield Mistake(start, team, MistakeKind.IDLE, tiles, length, cell, what)


def _has_rival(game: Evidence, turn: int, unit: int) -> bool:
    """Whether a unit outside its cities has one of the other team's near it."""
    units, cell = game.units, game.units.cell[turn, unit]
    rivals = units.cell[turn, units.alive[turn] & (units.team != units.team[unit])]
    near = (steps_to(rivals, [cell]) <= _RIVAL_STEPS).any()
    return bool(near and game.owner[turn, cell] == NOBODY)


def unused_slots(game: Evidence) -> Iterator[Mistake]:
    """Find each day and night in which a team had fewer units than its city tiles allow."""
    costs = _TURNS_PER_EMPTY_SLOT * game.free_slots * game.worker_value
    for team in range(2):
        for start in range(0, game.turns, CYCLE_TURNS):
            cycle = slice(start, start + CYCLE_TURNS), team
            if empty := int(game.free_slots[cycle].sum()):
                turn, tiles = start + int(game.free_slots[cycle].argmax()), costs[cycle].sum()
                units, room = (game.states[f][turn, team] for f in ("unit_count", "tile_count"))
                what = f"had only {counted(units, 'unit')} for {room} city tiles"
                yield Mistake(turn, team, MistakeKind.SLOTS, tiles, empty, None, what)


def wasted_commands(game: Evidence, rejections: Sequence[Rejection]) -> list[WastedCommand]:
    """List the commands that were rejected to some cost, and the moves that team-mates blocked."""
    costly = [r for r in rejections if r.turn < game.turns and r.reason not in _HARMLESS]
    rows = parse_commands((r.team, r.command) for r in costly).tolist()
    index = {unit_id: unit for unit, unit_id in enumerate(game.units.id.tolist())}
    wasted, alive = [], game.units.alive
    for rejection, (team, verb, unit_id, *_) in zip(costly, rows, strict=True):
        unit = index.get(unit_id) if verb < BUILD_WORKER else None
        if unit is None or not alive[rejection.turn, unit] or game.units.team[unit] != team:
            wasted.append(WastedCommand(rejection, None))
        elif rejection.is_mistake or not _has_rival(game, rejection.turn, unit):
            wasted.append(WastedCommand(rejection, unit))
    return wasted


def failed_commands(game: Evidence, wasted: list[WastedCommand]) -> Iterator[Mistake]:
    """Find each turn on which moves of a team collided, or its commands were rejected."""
    alike: dict[tuple[int, int, bool], list[WastedCommand]] = defaultdict(list)
    for each in wasted:
        alike[each.rejection.turn, each.rejection.team, each.rejection.is_mistake].append(each)
    for (turn, team, is_invalid), ((first, unit), *others) in alike.items():
        count, cell = 1 + len(others), None if unit is None else int(game.units.cell[turn, unit])
        value = min(count, game.states["unit_count"][turn, team]) * game.worker_value[turn, team]
        more = f" and {len(others)} more" * bool(others)
        if is_invalid:
            what = one_line(f"had '{first.command[:30]}'{more} rejected: {first.reason}")
            yield Mistake(
                turn, team, MistakeKind.REJECTED, _TURNS_PER_REJECTION * value, count, cell, what
            )
        else:
            what = one_line(f"had '{first.command[:30]}'{more} collide")
            yield Mistake(
                turn, team, MistakeKind.COLLIDED, _TURNS_PER_COLLISION * value, count, cell, what
            )
