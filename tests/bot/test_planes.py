import numpy as np
import pytest

from luxkit.arena.engine.state_text import format_state
from luxkit.arena.env.boards import draw_boards
from luxkit.arena.env.decisions import observe
from luxkit.arena.maps import new_games
from luxkit.bot.features.planes import PLANE_NAMES, PLANE_SCALE
from luxkit.bot.game.protocol import parse_state
from luxkit.bot.policy.decider import Decider, board_of

STATE = """rp 0 25
rp 1 200
r coal 5 2 260
u 0 1 u_1 3 4 0 50 0 0
u 0 0 u_2 7 1 2 10 0 0
u 1 0 u_3 7 1 0 80 0 0
c 0 c_1 115 23
ct 0 c_1 7 1 5
ccd 2 9 3"""


@pytest.fixture(scope="module")
def board():
    game = parse_state(STATE.split("\n"), 12, 12, 0)
    return board_of(game, 1, Decider().options(game, 1))


@pytest.mark.parametrize(
    ("x", "y", "expected"),
    [
        (5, 2, {"coal": 1, "coal_amount": 0.5, "wood": 0, "unit_0": 0}),
        (3, 4, {"unit_1": 1, "unit_0": 0, "cargo_1": 0.5, "ready_1": 1, "stack_1": 0}),
        (7, 1, {"tile_0": 1, "tile_cooldown_0": 0.5, "fuel_for_tonight_0": 0.25, "road": 0}),
        (7, 1, {"stack_0": 0.25, "cargo_0": 0.8, "cart_0": 1, "cooldown_0": 0.5, "ready_0": 1}),
        (2, 9, {"road": 0.5, "coal_progress_0": 0.5, "has_uranium_1": 1, "size": 12 / 32}),
    ],
)
def test_a_cell_shows_what_is_on_it(board, x, y, expected):
    pixel = dict(zip(PLANE_NAMES, board.planes[0, y, x] / PLANE_SCALE, strict=True))
    assert {name: pixel[name] for name in expected} == pytest.approx(expected)


def test_rows_point_at_the_actors_cell_and_at_where_it_goes(board):
    stay_north_east_south_west = [(3, 4), (3, 3), (4, 4), (3, 5), (2, 4)]
    assert board.here.tolist() == [2 * (4 * 12 + 3) + 1] * 5
    assert board.there.tolist() == [2 * (y * 12 + x) + 1 for x, y in stay_north_east_south_west]


def test_compiled_boards_equal_plain_ones_in_a_batch_of_mixed_sizes(game):
    games = new_games([1, 2, 3, 4], [16, 12, 16, 12])
    games[[1, 3]] = game.states([70, 150])
    seen, decider = observe(games, np.array([0, 3, 5, 6])), Decider()
    for group in draw_boards(seen):
        size = group.board.planes.shape[1]
        for at, index in enumerate(group.games.tolist()):
            lines, team = format_state(games, index).split("\n"), (0, 1, 1, 0)[index]
            plain = parse_state(lines, size, size, int(games["turn"][index]))
            expected = board_of(plain, team, decider.options(plain, team))
            rows = group.board.here // (2 * size**2) == at
            assert np.array_equal(group.board.planes[at], expected.planes[0])
            assert np.array_equal(group.board.there[rows] - at * 2 * size**2, expected.there)
    assert group.games.tolist() == [0, 2]
