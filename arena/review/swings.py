"""Finds where the chance to win moved most, and says what happened there.

The critic sees a loss coming, so the chance often falls some turns before a city does. A later
event is blamed only if the critic gave up on those very cells during the swing.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter

from luxkit.arena.review.events import tiles_lost, units_lost
from luxkit.arena.review.facts import place
from luxkit.arena.review.insight import Insight
from luxkit.arena.review.recording import Recording
from luxkit.arena.text import counted, one_line
from luxkit.bot.game.actions import ACTION_NAMES, TILE
from luxkit.bot.game.census import shortfall_tonight
from luxkit.bot.game.constants import COAL, RESEARCH_NEEDED, RESOURCE_NAMES, URANIUM
from luxkit.bot.game.state import cell_at, x_of, y_of

_SPAN, _APART, _MAX_SWINGS, _MIN_SWING = 3, 10, 6, 0.04
"""Chances are averaged over _SPAN turns on either side, so that a flicker is no swing."""
_NEAR = 3
_LOOKAHEAD_TURNS = 20
"""How many turns later a city's death may come."""
_TILES_PER_UNIT, _TILES_PER_RESEARCH, _TILES_PER_GROUND, _TILES_UNEXPLAINED = 1.0, 1.5, 0.75, 0.25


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
    """One whose state shows what is named."""
    team: int
    before: float
    after: float
    """As in `Shift`."""
    cell: int | None
    """Where it is, if it is in one place."""
    what: str
    advice: str
    """What the policy would have played in that team's place."""

    @property
    def odds(self) -> str:
        return f"{100 * self.before:.0f}→{self.after:.0%}"


class _Reason(NamedTuple):
    weight: float
    """Roughly in city tiles."""
    turn: int
    cell: int | None
    text: str


def find_shifts(chances: np.ndarray) -> list[Shift]:
    """Find the largest lasting moves of team 0's `chances`, in order of time."""
    if len(chances) < 2:
        return []
    padded, steps = np.pad(chances, _SPAN - 1, "edge"), np.diff(chances)
    means = np.convolve(padded, np.ones(_SPAN) / _SPAN, "valid")
    before, after = means[: len(steps)], means[_SPAN:]
    sizes = np.abs(after - before)
    shifts: list[Shift] = []
    while len(shifts) < _MAX_SWINGS and sizes.max() >= _MIN_SWING:
        at = int(sizes.argmax())
        team, first = int(after[at] > before[at]), max(at - _SPAN + 1, 0)
        turn = first + int(((2 * team - 1) * steps[first : at + _SPAN]).argmax())
        shifts.append(Shift(turn, team, *(abs(team - float(side[at])) for side in (before, after))))
        sizes[max(at - _APART, 0) : at + _APART + 1] = 0
    return sorted(shifts)


def explain(
    shift: Shift, recording: Recording, leads: Sequence[np.ndarray], insight: Insight | None
) -> Swing:
    """Name the weightiest reason for a shift, and move the swing to where that can be seen.

    `leads` are [state][y, x] team 0's chance of holding the cell at the end, less team 1's.
    """
    turns = range(max(shift.turn - _SPAN + 1, 0), min(shift.turn + _SPAN, recording.last_turn))
    given_up = (leads[turns.start] - leads[turns.stop]) * (1 - 2 * shift.team)
    reasons = [
        *_failures(recording, shift, turns),
        *_lost_cities(recording, shift, turns, given_up),
        *_starved_units(recording, shift, turns),
        *_research(recording, shift, turns),
        _ground(recording, shift, turns, given_up),
    ]
    _, turn, cell, what = max(reasons, key=lambda reason: reason.weight)
    advice = "no policy can suggest a move, as the features have been changed"
    if insight:
        advice = _advice(recording, shift, range(turns.start, shift.turn + 1), insight)
    return Swing(turn, shift.team, shift.before, shift.after, cell, what, advice)


def _failures(recording: Recording, shift: Shift, turns: range) -> Iterator[_Reason]:
    if (failure := recording.failures[shift.team]) and (failure.turn or 0) in turns:
        text = f"{recording.team_names[shift.team]} failed: {one_line(failure.reason[:100])}"
        yield _Reason(np.inf, failure.turn or 0, None, text)


def _lost_cities(
    recording: Recording, shift: Shift, turns: range, given_up: np.ndarray
) -> Iterator[_Reason]:
    """Yield the cities that died in the swing, and those standing in it that died soon after."""
    name, standing = recording.team_names[shift.team], recording.states[shift.turn][0].owner
    for turn in range(turns.start, min(turns.stop + _LOOKAHEAD_TURNS, recording.last_turn)):
        game, after = recording.states[turn][0], recording.states[turn + 1][0]
        lost = [cell for cell in tiles_lost(game, after) if game.owner[cell] == shift.team]
        for city in {game.city_at[cell] for cell in lost}:
            cells = [cell for cell in lost if game.city_at[cell] == city]
            weight = sum(float(given_up[y_of(cell), x_of(cell)]) for cell in cells)
            died = f"{counted(len(cells), 'tile')}, {shortfall_tonight(game, city):,} fuel short"
            if turn in turns:
                text = f"{name} lost a city of {died}"
                yield _Reason(weight + len(cells) / 2, turn, cells[0], text)
            elif built := [cell for cell in cells if standing[cell] == shift.team]:
                text = f"a city of {name} was doomed: on turn {turn} it lost {died}"
                yield _Reason(weight, shift.turn, built[0], text)


def _starved_units(recording: Recording, shift: Shift, turns: range) -> Iterator[_Reason]:
    deaths = []
    for turn in turns:
        game, after = recording.states[turn][0], recording.states[turn + 1][0]
        ours = (unit for unit in units_lost(game, after) if game.unit_team[unit] == shift.team)
        deaths += [(turn, int(game.unit_cell[unit])) for unit in ours]
    if deaths:
        had = max(int(recording.states[turns.start][0].unit_count[shift.team]), len(deaths))
        text = f"{recording.team_names[shift.team]} let {len(deaths)} of {counted(had, 'unit')}"
        yield _Reason(_TILES_PER_UNIT * len(deaths), *deaths[0], f"{text} starve")


def _research(recording: Recording, shift: Shift, turns: range) -> Iterator[_Reason]:
    """Yield a fuel that the other team researched, if this team still lacked it afterwards."""
    rival, names = 1 - shift.team, recording.team_names
    points = np.array(
        [state[0].research for state in recording.states[turns.start : turns.stop + 1]]
    )
    for resource in (COAL, URANIUM):
        known = points >= RESEARCH_NEEDED[resource]
        if known[-1, rival] and not known[0, rival] and not known[-1, shift.team]:
            text = f"{names[rival]} researched {RESOURCE_NAMES[resource]} first"
            turn = turns.start + int(known[:, rival].argmax())
            yield _Reason(_TILES_PER_RESEARCH, turn, None, text)


def _ground(recording: Recording, shift: Shift, turns: range, given_up: np.ndarray) -> _Reason:
    """With no plainer reason, say where the forecast moved, and what the other team built there."""
    nearby = uniform_filter(given_up, 3, mode="constant")
    y, x = divmod(int(nearby.argmax()), given_up.shape[1])
    before, after = (recording.states[turn][0] for turn in (turns.start, turns.stop))
    names, rival = recording.team_names, 1 - shift.team
    new = np.flatnonzero((after.owner == rival) & (before.owner != rival)).tolist()
    if built := [cell for cell in new if max(abs(x_of(cell) - x), abs(y_of(cell) - y)) <= _NEAR]:
        text = f"{names[rival]} built {counted(len(built), 'tile')} around {place(built[0])}"
        return _Reason(_TILES_PER_GROUND, turns.stop, built[0], text)
    if (tiles := given_up.sum()) >= 1:
        text = (
            f"the value network expects {names[shift.team]} to end {counted(round(tiles), 'tile')}"
        )
        text += f" worse off, most of all around ({x}, {y})"
        return _Reason(_TILES_PER_GROUND, shift.turn, cell_at(x, y), text)
    return _Reason(
        _TILES_UNEXPLAINED,
        shift.turn,
        None,
        f"{names[shift.team]} fell behind, with no single cause",
    )


def _advice(recording: Recording, shift: Shift, turns: range, insight: Insight) -> str:
    name = insight.advisers[shift.team].policy.name
    for _, turn, actor in insight.disputes(shift.team, turns):
        opinion = insight.opinion(turn, shift.team, actor)
        if opinion and opinion.played not in (None, opinion.chosen):
            assert opinion.played is not None
            who = f"the tile at {place(actor - TILE)}"
            if actor < TILE:
                who = f"u_{recording.states[turn][0].unit_id[actor]}"
            better, played = ACTION_NAMES[opinion.chosen], ACTION_NAMES[opinion.played]
            return one_line(
                f"{name} would play '{better}' for {who} on turn {turn}, not '{played}'"
            )
    return one_line(f"{name} would have played the same")
