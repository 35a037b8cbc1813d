"""Which cluster each unit is shown, on a map drawn for the purpose."""

import pytest

from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.game.actions import ACTION_NAMES
from luxkit.bot.game.protocol import parse_state
from luxkit.bot.policy.choice import score_table
from luxkit.bot.policy.decider import Decider

HOME, WEST, EAST = (8, 9), (0, 8), (15, 8)


def feature(name, workers, enemies=(), lines=()):
    """For each of our workers, the feature's value by action."""
    state = ["rp 0 0", "rp 1 0", *(f"r wood {x} {y} 500" for x, y in (WEST, HOME, EAST)), *lines]
    units = [(0, cell) for cell in workers] + [(1, cell) for cell in enemies]
    state += [f"u 0 {team} u_{n + 1} {x} {y} 0 0 0 0" for n, (team, (x, y)) in enumerate(units)]
    options = Decider().options(parse_state(state, 16, 16, 0), 0)
    table = score_table(options.legal, options.rows[:, FEATURE_NAMES.index(name)])
    return [dict(zip(ACTION_NAMES, row.tolist(), strict=True)) for row in table]


def test_team_mates_are_shown_different_forests():
    _, western, eastern = feature("new_forest_step", [HOME, (7, 8), (8, 7)])
    assert (western["west"], western["east"], western["stay"]) == (1, -1, 0)
    assert (eastern["east"], eastern["west"]) == (1, -1)


def test_a_forest_appeals_less_when_someone_else_is_nearer():
    def appeal(others=(), enemies=()):
        return feature("new_forest_appeal", [(4, 8), HOME, *others], enemies)[0]["stay"]

    assert appeal() > appeal(enemies=[(2, 8)]) > appeal(others=[(2, 8)]) > 0


@pytest.mark.parametrize(("lines", "step"), [([], 0), (["r coal 8 0 400"], 1)])
def test_a_step_towards_a_mine_counts_only_if_there_is_one(lines, step):
    assert feature("new_mine_step", [HOME], lines=lines)[0]["north"] == step
