"""What cost each team most in a game, worked out from the rules alone, with no critic."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from luxkit.arena.engine.result import Failure, Failures
from luxkit.arena.replay.rejections import Rejection
from luxkit.arena.review.mistakes import fuel, units
from luxkit.arena.review.mistakes.evidence import Evidence
from luxkit.arena.review.mistakes.flaws import WORDING, Mistake, MistakeKind
from luxkit.arena.text import counted, one_line

__all__ = ["Cause", "Diagnosis", "Mistake", "MistakeKind", "diagnose", "tiles_text"]

_CAUSES_SHOWN, _MISTAKES_SHOWN, _MAX_ALIKE = 3, 4, 2
"""For each team."""
_APART = 10
"""Turns between two listed mistakes of one kind."""
_MIN_TILES = 0.05


class Cause(NamedTuple):
    """All of one team's mistakes of one kind."""

    tiles: float
    what: str
    """It follows the team's name."""
    worst: Mistake

    @property
    def flaw(self) -> MistakeKind:
        return self.worst.flaw

    @property
    def fix(self) -> str:
        return WORDING[self.flaw].fix


Costly = TypeVar("Costly", Mistake, Cause)


class Diagnosis(NamedTuple):
    causes: list[list[Cause]]
    """By team, the costliest first."""
    mistakes: list[Mistake]
    """A few of each team's costliest, the costliest first."""

    def main_causes(self, team: int) -> list[Cause]:
        return [cause for cause in self.causes[team] if _matters(cause)][:_CAUSES_SHOWN]


def diagnose(states: np.ndarray, rejections: Sequence[Rejection], failures: Failures) -> Diagnosis:
    """Find and rank both teams' mistakes. `states` are all of a game's."""
    game = Evidence(states)
    felled, wasted = list(fuel.felled_forests(game)), units.wasted_commands(game, rejections)
    found = [
        *felled,
        *fuel.late_research(game),
        *fuel.dead_cities(game, felled),
        *units.starved_units(game),
        *units.idle_workers(game, wasted),
        *units.unused_slots(game),
        *units.failed_commands(game, wasted),
    ]
    for team, failure in enumerate(failures):
        if failure:
            found = _with_failure(found, team, failure, game.turns)
    by_team = [_ranked(each for each in found if each.team == team) for team in range(2)]
    worst = [mistake for each in by_team for mistake in _worst(each)]
    return Diagnosis(list(map(_causes, by_team)), _ranked(worst))


def tiles_text(tiles: float) -> str:
    """Write an estimated cost with no more digits than it deserves."""
    return f"{tiles:.1f} tiles" if tiles < 0.95 else counted(round(tiles), "tile")


def _with_failure(found: list[Mistake], team: int, failure: Failure, turns: int) -> list[Mistake]:
    """Put all that befell a team after its bot failed down to that."""
    turn = min(failure.turn or 0, turns)
    later = {each for each in found if each.team == team and each.turn >= turn}
    tiles, what = sum(each.tiles for each in later), one_line(f"failed: {failure.reason[:100]}")
    failed = Mistake(turn, team, MistakeKind.FAILED, max(tiles, 1), turns - turn, None, what)
    return [failed, *(each for each in found if each not in later)]


def _ranked(found: Iterable[Costly]) -> list[Costly]:
    """Sort by cost. A failure loses the game, so it comes first."""
    return sorted(found, key=lambda each: (each.flaw != MistakeKind.FAILED, -each.tiles))


def _matters(found: Mistake | Cause) -> bool:
    return found.tiles >= _MIN_TILES


def _causes(ranked: Sequence[Mistake]) -> list[Cause]:
    alike = defaultdict(list)
    for mistake in ranked:
        alike[mistake.flaw].append(mistake)
    causes = []
    for flaw, each in alike.items():
        amount = counted(sum(mistake.amount for mistake in each), WORDING[flaw].noun)
        what = WORDING[flaw].total.format(amount)
        if dead := sum(mistake.dead_tiles for mistake in each):
            what += f", and so lost {counted(dead, 'tile')} at night"
        causes.append(Cause(float(sum(mistake.tiles for mistake in each)), what, each[0]))
    return _ranked(causes)


def _worst(ranked: Sequence[Mistake]) -> list[Mistake]:
    """Take the first few, but not so many of one kind that they hide the others."""
    taken: list[Mistake] = []
    for mistake in filter(_matters, ranked):
        gaps = [abs(other.turn - mistake.turn) for other in taken if other.flaw == mistake.flaw]
        if len(gaps) < _MAX_ALIKE and min(gaps, default=_APART) >= _APART:
            taken.append(mistake)
    return taken[:_MISTAKES_SHOWN]
