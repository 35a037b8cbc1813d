"""Finds where the chance to win moved most, and says what happened there.

The critic sees a loss coming, so the chance often falls some turns before a city does. A later
event is blamed only if the critic gave up on those very cells during the swing.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter

from luxkit.arena.review.events import tiles_lost, units_lost
from luxkit.arena.review.insight import Insight
from luxkit.arena.review.recording import Recording
from luxkit.arena.text import counted, one_line
from luxkit.bot.game.actions import ACTION_NAMES, TILE
from luxkit.bot.game.census import shortfall_tonight
from luxkit.bot.game.constants import COAL, RESEARCH_NEEDED, RESOURCE_NAMES, URANIUM
from luxkit.bot.game.state import cell_at, x_of, y_of

_SPAN, _APART, _MOST_SWINGS, _LEAST_SWING = 3, 10, 6, 0.04
"""Chances are averaged over _SPAN turns on either side, so that a flicker is no swing."""
_NEAR = 3
_FORESIGHT = 20
"""How many turns later a city's death may come."""
_TILES_A_UNIT, _TILES_A_RESEARCH = 1.0, 1.5


class Shift(NamedTuple):
    turn: int
    """The one whose commands moved the chance most."""
    team: int
    """Whose chance fell."""
    before: float
    after: float
    """That team's chance."""


class Swing(NamedTuple):
    turn: int
    team: int
    before: float
    after: float
    """As in `Shift`."""
    cell: int
    what: str
    """What happened to that team."""
    advice: str
    """What the policy would have played in its place."""

    @property
    def odds(self) -> str:
        return f"{100 * self.before:.0f}→{self.after:.0%}"


class _Cause(NamedTuple):
    weight: float
    """Roughly in city tiles."""
    cell: int
    text: str


def find_shifts(chances: np.ndarray) -> list[Shift]:
    """`chances` are team 0's. The shifts are in order of time."""
    if len(chances) < 2:
        return []
    padded, steps = np.pad(chances, _SPAN - 1, "edge"), np.diff(chances)
    means = np.convolve(padded, np.ones(_SPAN) / _SPAN, "valid")
    before, after = means[: len(steps)], means[_SPAN:]
    sizes = np.abs(after - before)
    shifts: list[Shift] = []
    while len(shifts) < _MOST_SWINGS and sizes.max() >= _LEAST_SWING:
        at = int(sizes.argmax())
        team, first = int(after[at] > before[at]), max(at - _SPAN + 1, 0)
        turn = first + int(((2 * team - 1) * steps[first : at + _SPAN]).argmax())
        shifts.append(Shift(turn, team, *(abs(team - float(side[at])) for side in (before, after))))
        sizes[max(at - _APART, 0) : at + _APART + 1] = 0
    return sorted(shifts)


def explain(
    shift: Shift, recording: Recording, leads: Sequence[np.ndarray], insight: Insight | None
) -> Swing:
    """`leads` are [state][y, x] team 0's chance of holding the cell at the end, less team 1's."""
    turns = range(max(shift.turn - _SPAN + 1, 0), min(shift.turn + _SPAN, recording.last_turn))
    given_up = (leads[turns.start] - leads[turns.stop]) * (1 - 2 * shift.team)
    y, x = divmod(int(uniform_filter(given_up, 3, mode="constant").argmax()), given_up.shape[1])
    causes = [
        *_failures(recording, shift, turns),
        *_dark_cities(recording, shift, turns, given_up),
        *_starved_units(recording, shift, turns),
        *_research(recording, shift, turns),
        _ground(recording, shift, turns, given_up, cell_at(x, y)),
    ]
    _, cell, what = max(causes)
    advice = "no policy has today's features, to say what it would play"
    if insight:
        advice = _advice(recording, shift, range(turns.start, shift.turn + 1), insight)
    return Swing(*shift, cell or cell_at(x, y), what, advice)


def _failures(recording: Recording, shift: Shift, turns: range) -> Iterator[_Cause]:
    if (failure := recording.failures[shift.team]) and (failure.turn or 0) in turns:
        yield _Cause(np.inf, 0, one_line(f"the bot failed: {failure.reason[:100]}"))


def _dark_cities(
    recording: Recording, shift: Shift, turns: range, given_up: np.ndarray
) -> Iterator[_Cause]:
    for turn in range(turns.start, min(turns.stop + _FORESIGHT, recording.last_turn)):
        game, after = recording.states[turn][0], recording.states[turn + 1][0]
        lost = [cell for cell in tiles_lost(game, after) if game.owner[cell] == shift.team]
        for city in {game.city_at[cell] for cell in lost}:
            cells = [cell for cell in lost if game.city_at[cell] == city]
            weight = sum(float(given_up[y_of(cell), x_of(cell)]) for cell in cells)
            died = f"died, {shortfall_tonight(game, city)} fuel short"
            if turn in turns:
                weight += len(cells) / 2
            else:
                died = f"was doomed: on turn {turn} it {died}"
            yield _Cause(weight, cells[0], f"{_a_or_an(len(cells))}-tile city {died}")


def _a_or_an(count: int) -> str:
    return f"{'an' if str(count)[0] == '8' or count in (11, 18) else 'a'} {count}"


def _starved_units(recording: Recording, shift: Shift, turns: range) -> Iterator[_Cause]:
    cells = []
    for turn in turns:
        game, after = recording.states[turn][0], recording.states[turn + 1][0]
        ours = (unit for unit in units_lost(game, after) if game.unit_team[unit] == shift.team)
        cells += [int(game.unit_cell[unit]) for unit in ours]
    if cells:
        had = recording.states[turns.start][0].unit_count[shift.team]
        text = f"{len(cells)} of its {counted(int(max(had, len(cells))), 'unit')} starved"
        yield _Cause(_TILES_A_UNIT * len(cells), cells[0], text)


def _research(recording: Recording, shift: Shift, turns: range) -> Iterator[_Cause]:
    before, after = (
        recording.states[turn][0].research[1 - shift.team] for turn in (turns.start, turns.stop)
    )
    for resource in (COAL, URANIUM):
        if before < RESEARCH_NEEDED[resource] <= after:
            yield _Cause(_TILES_A_RESEARCH, 0, f"the enemy researched {RESOURCE_NAMES[resource]}")


def _ground(
    recording: Recording, shift: Shift, turns: range, given_up: np.ndarray, cell: int
) -> _Cause:
    """With no plainer cause, it says where the forecast moved, and what the enemy did there."""
    before, after = (recording.states[turn][0] for turn in (turns.start, turns.stop))
    x, y = x_of(cell), y_of(cell)
    place, enemy = f"near ({x}, {y})", 1 - shift.team
    new = np.flatnonzero((after.owner == enemy) & (before.owner != enemy))
    built = sum(max(abs(x_of(it) - x), abs(y_of(it) - y)) <= _NEAR for it in new.tolist())
    moved = f"its expected lead fell by {max(given_up.sum(), 0):.1f} tiles"
    text = (
        f"the enemy built {counted(built, 'tile')} {place}; {moved}"
        if built
        else f"{moved}, most {place}"
    )
    return _Cause(0.75, cell, text)


def _advice(recording: Recording, shift: Shift, turns: range, insight: Insight) -> str:
    name = insight.judges[shift.team].policy.name
    for _, turn, actor in insight.disputes(shift.team, turns):
        opinion = insight.opinion(turn, shift.team, actor)
        if opinion and opinion.played not in (None, opinion.chosen):
            assert opinion.played is not None
            who = f"the tile at ({x_of(actor - TILE)}, {y_of(actor - TILE)})"
            if actor < TILE:
                who = f"u_{recording.states[turn][0].unit_id[actor]}"
            better, played = ACTION_NAMES[opinion.chosen], ACTION_NAMES[opinion.played]
            return one_line(
                f"{name} would play '{better}' for {who} on turn {turn}, not '{played}'"
            )
    return one_line(f"{name} would have played the same")
