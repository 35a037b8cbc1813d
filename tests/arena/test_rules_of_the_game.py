"""Single rules on drawn boards, with answers worked by hand. These need no official engine."""

import numpy as np
import pytest

from luxkit.arena.engine import VERDICTS, step
from luxkit.arena.engine.command_text import parse_commands
from luxkit.arena.engine.state_text import format_state
from luxkit.arena.maps import new_game, new_games
from luxkit.bot.engine.cities import build_tile
from luxkit.bot.engine.units import spawn_unit
from luxkit.bot.game.constants import CART, COAL, WOOD, WORKER
from luxkit.bot.game.record import to_batch
from luxkit.bot.game.state import Game, cell_at, clear


def drawn(*rows, turn=0, amount=400, cargo=0):
    """A and B are tiles, a and b workers, c a cart of team 0, w wood and k coal.

    Units are numbered in reading order. Each team also has a far-off tile that keeps it alive.
    """
    game = Game()
    clear(game, 12, 12)
    game.turn = turn
    marks = [(cell_at(x, y), mark) for y, row in enumerate(rows) for x, mark in enumerate(row)]
    for cell, mark in [*marks, (cell_at(0, 11), "A"), (cell_at(11, 11), "B")]:
        if mark in "AB":
            build_tile(game, "AB".index(mark), cell)
        elif mark in "abc":
            spawn_unit(game, int(mark == "b"), CART if mark == "c" else WORKER, cell)
            game.cargo[WOOD][game.n_units - 1] = cargo
        elif mark in "wk":
            game.resource[cell], game.amount[cell] = WOOD if mark == "w" else COAL, amount
            game.deposit_cell[game.n_deposits] = cell
            game.n_deposits += 1
    game.city_fuel[game.n_cities - 2 : game.n_cities] = 999, 999
    return to_batch(game)


def turn(games, *ours, theirs=()):
    commands = [(0, text) for text in ours] + [(1, text) for text in theirs]
    return [VERDICTS[verdict] for verdict in step(games, parse_commands(commands))]


def lines(games, kind):
    return [line for line in format_state(games).split("\n") if line.startswith(kind + " ")]


def test_a_square_city_is_cheaper_than_a_row():
    assert lines(drawn("AA", "AA"), "c")[0] == "c 0 c_1 0 52"
    assert lines(drawn("AAAA"), "c")[0] == "c 0 c_1 0 62"


def test_a_merge_keeps_the_id_of_the_first_neighbour_clockwise_from_north():
    games = drawn("AaA", cargo=100)
    turn(games, "bcity u_1")
    assert lines(games, "ct")[:3] == ["ct 0 c_2 2 0 0", "ct 0 c_2 1 0 0", "ct 0 c_2 0 0 0"]


def test_units_may_swap_places():
    assert turn(drawn("ab"), "m u_1 e", theirs=["m u_2 w"]) == ["accepted"] * 2


def test_a_collision_stops_the_queue_behind_it():
    assert turn(drawn("aa.b"), "m u_1 e", "m u_2 e", theirs=["m u_3 w"]) == ["collided"] * 3


def test_cooldown_doubles_at_night():
    by_day, by_night = drawn("a", cargo=50), drawn("a", cargo=50, turn=30)
    turn(by_day, "m u_1 e")
    turn(by_night, "m u_1 e")
    assert lines(by_day, "u") == ["u 0 0 u_1 1 0 1 50 0 0"]
    assert lines(by_night, "u") == ["u 0 0 u_1 1 0 3 46 0 0"]


def test_a_still_cart_paves_and_never_mines():
    games = drawn("cw")
    turn(games)
    assert lines(games, "u") == ["u 1 0 u_1 0 0 0 0 0 0"]
    assert lines(games, "ccd")[0] == "ccd 0 0 0.75"


def test_a_remainder_smaller_than_the_number_of_miners_is_destroyed():
    games = drawn("awb", amount=21)
    turn(games)
    assert [line.split()[7] for line in lines(games, "u")] == ["10", "10"]
    assert lines(games, "r") == []


def test_research_counts_in_the_turn_it_completes():
    games = drawn("Aak")
    games["research"][0, 0] = 49
    turn(games, "r 0 0")
    assert lines(games, "r") == ["r coal 2 0 395"]


def test_an_unfuelled_city_and_an_empty_worker_die_at_night():
    games = drawn("A.a", turn=30)
    turn(games)
    assert games["tile_count"].tolist() == [[1, 1]]
    assert lines(games, "u") == []


@pytest.mark.parametrize(
    ("commands", "reason"),
    [
        (["m u_1 n"], "would leave the map"),
        (["m u_1 e"], "would enter an enemy city"),
        (["m u_01 s"], "no such unit on this team"),
        (["m u_1 s", "m u_1 c"], "already has a command this turn"),
        (["bcity u_1"], "cargo is under 100"),
        (["bw 0 11"], "as many units as city tiles"),
        (["r 1 0"], "no city tile of this team there"),
        (["t u_1 u_1 wood 5"], "receiver is not another unit of this team within one cell"),
        (["m  u_1 s"], "malformed"),
    ],
)
def test_a_rejected_command_says_why(commands, reason):
    assert turn(drawn("aB"), *commands)[-1] == reason


def test_a_batch_steps_each_game_as_it_would_step_alone():
    batch = new_games([1, 2], [12, 32])
    commands = parse_commands([(0, "m u_1 n"), (0, "m u_1 s"), (1, "m u_2 e")])
    game_of = np.array([1, 0, 1])
    step(batch, commands, game_of)
    for index, alone in enumerate((new_game(1, 12), new_game(2, 32))):
        step(alone, commands[game_of == index])
        assert format_state(batch, index) == format_state(alone)
