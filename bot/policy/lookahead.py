"""Looks one turn ahead: the policy samples a few plans, and its critic values where each leads.

A plan is an action for every actor of a team. It is tried on the exact engine, with the enemy
standing still: guessing the enemy's moves doubles the work on features, for no clear gain.
"""

from __future__ import annotations

from typing import Callable

import numpy as np

from ..game.constants import TURNS
from .choice import with_gumbel_noise

MAX_PLANS = 64
_TEMPERATURE_FACTOR = 2.5
"""All plans but the first are drawn at this many times the policy's temperature."""
_UNITS_PER_SHARE, _MAX_UNITS, _SHARES = 20, 180, 6


def candidate_tables(
    table: np.ndarray, turn: np.ndarray | int, actor: np.ndarray, temperature: float, plans: int
) -> list[np.ndarray]:
    """Score tables, each of which gives one plan. The first is the policy's own choice."""
    factors = [1.0] + [_TEMPERATURE_FACTOR] * (plans - 1)
    return [
        with_gumbel_noise(table, turn + TURNS * plan, actor, temperature * factor)
        for plan, factor in enumerate(factors)
    ]


def plans_to_try(plans: int, units: int) -> int:
    """How many of the plans to try with this many units on the board.

    All of them up to 60 units. Past that the features take most of a turn, so every 20 more cost
    a sixth of the plans, or one of six if there are fewer. No clock is read, so that games repeat.
    """
    shares = (_MAX_UNITS - units) // _UNITS_PER_SHARE
    return max(min(plans, max(plans, _SHARES) * shares // _SHARES), 1)


def best_plan(plans: np.ndarray, team: int, values: Callable[[np.ndarray], np.ndarray]) -> int:
    """Return the index of the plan that is best for the team.

    `plans` is [plan, actor]. `values` gives team 0's value after each of the different ones.
    """
    first_seen: dict[bytes, int] = {}
    for index, plan in enumerate(plans):
        first_seen.setdefault(plan.tobytes(), index)
    different = list(first_seen.values())
    if len(different) == 1:
        return 0
    return different[int(np.argmax(values(plans[different]) * (1 - 2 * team)))]
