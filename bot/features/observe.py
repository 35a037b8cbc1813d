"""Lists a team's decisions, and writes a row of features for each legal action. All kernels."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..game.actions import (
    ACTIONS,
    ONLY_STAY,
    cell_of,
    nth_actor,
    target_of,
)
from ..game.record import store
from .rows import (
    Row,
    describe_action,
    describe_actor,
    describe_city,
    describe_city_prospects,
    describe_clock,
    describe_cluster,
    describe_company,
    describe_economy,
    describe_errands,
    describe_ground,
    describe_new_clusters,
    describe_routes,
    describe_surroundings,
    describe_teams,
    describe_way_out,
    describe_yield,
)
from .view import View

MAX_UNIT_ACTIONS, MAX_TILE_ACTIONS = 11, 4


class Options(NamedTuple):
    """Actors that have a choice, and their rows in order of actor and then action."""

    actor: np.ndarray
    legal: np.ndarray
    """A bit for each action."""
    rows: np.ndarray


def list_options(view: View, row: Row, options: Options, count: int, at: int) -> tuple[int, int]:
    """Append the team's options after `count` actors and `at` rows. Returns the new totals."""
    game = view.game
    describe_clock(row, view)
    describe_teams(row, view)
    describe_economy(row, view)
    for index in range(game.n_units + game.n_tiles):
        actor, legal = nth_actor(game, view.census, view.team, index)
        if legal > ONLY_STAY:
            options.actor[count], options.legal[count] = actor, legal
            count += 1
            at = write_rows(view, row, actor, legal, options.rows, at)
    return count, at


def write_rows(view: View, row: Row, actor: int, legal: int, rows: np.ndarray, at: int) -> int:
    """Write a row for each legal action of the actor, and return the next free row.

    `row` already describes the clock and the teams.
    """
    describe_actor(row, view, actor)
    describe_errands(row, view, actor)
    describe_new_clusters(row, view, actor)
    here, described = cell_of(view.game, actor), -1
    for action in range(ACTIONS):
        if legal >> action & 1:
            cell = target_of(here, action)
            if cell != described:
                describe_ground(row, view, cell)
                describe_yield(row, view, cell)
                describe_cluster(row, view, cell)
                describe_way_out(row, view, cell)
                describe_company(row, view, here, cell)
                describe_city(row, view, cell)
                describe_city_prospects(row, view, cell)
                describe_routes(row, view, here, cell)
                describe_surroundings(row, view, here, cell)
                described = cell
            describe_action(row, view, actor, action, cell)
            store(rows, at, row)
            at += 1
    return at
