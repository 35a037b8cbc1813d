"""What features are computed from, and the scales they share. Every function here is a kernel."""

from __future__ import annotations

from typing import NamedTuple

from ..game.census import Census, fuel_yield, pieces_mined, take_census
from ..game.constants import COAL, UNIT_UPKEEP, URANIUM, WOOD
from ..game.state import Game, dark_turns_tonight, turns_to_night
from .density import LAYERS, Density, measure_density
from .regions import Regions, survey_regions
from .routes import FAR, GOALS, STEP, Routes, find_routes
from .territory import Territory, survey_territory


class View(NamedTuple):
    """A position as one team sees it."""

    game: Game
    team: int
    census: Census
    routes: Routes
    density: Density
    land: Territory
    regions: Regions


SURVEYS = Census, Routes, Density, Territory, Regions
"""The working memory of a `View`, in its order."""


def survey(view: View, new_position: bool) -> None:
    """Fill in the view. Only the routes depend on the team, so the second team needs no more."""
    game, census = view.game, view.census
    if new_position:
        take_census(game, census)
        measure_density(game, census, view.density)
        survey_territory(game, census, view.land)
        survey_regions(game, census, view.regions)
    find_routes(game, census, view.team, view.routes)


def squash(value: float, half: float) -> float:
    """Map a value onto -1 to 1, reaching a half at `half`."""
    return value / (abs(value) + half)


def route(view: View, goal: int, here: int, there: int) -> tuple[float, float]:
    """How near the goal is from `there` (0 if there is none), and 1 if that is nearer than here."""
    nearest = view.routes.nearest
    before, after = nearest[here * GOALS + goal] // STEP, nearest[there * GOALS + goal] // STEP
    return 0.0 if after == FAR else 3 / (3 + after), float((after < before) - (after > before))


def gradient(blurred: list[float], layer: int, here: int, there: int) -> tuple[float, float]:
    """The density at `there`, and how it compares with here."""
    before, after = blurred[here * LAYERS + layer], blurred[there * LAYERS + layer]
    return after / (after + 2), 4 * (after - before) / (after + before + 0.01)


def mining_rate(view: View, resource: int, cell: int) -> int:
    return pieces_mined(view.game, view.census, view.team, resource, cell)


def fuel_rate(view: View, cell: int) -> int:
    return fuel_yield(view.game, view.census, view.team, cell)


def dark_turns_affordable(game: Game, unit: int) -> int:
    """Night turns that the unit's cargo pays for."""
    wood = game.cargo[WOOD][unit] // UNIT_UPKEEP[game.unit_kind[unit]]
    return wood + game.cargo[COAL][unit] + game.cargo[URANIUM][unit]


def steps_in_time(turn: int, dark_turns: int) -> float:
    """Roughly how many steps a worker makes before `dark_turns` of fuel run out tonight."""
    if dark_turns >= dark_turns_tonight(turn):
        return float(FAR)
    return turns_to_night(turn) / 2 + dark_turns / 4
