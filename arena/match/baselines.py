"""The built-in players that need no network. To add one, write a kernel and list it at the end."""

from collections.abc import Callable

import numpy as np

from luxkit.arena.env.decisions import Moves
from luxkit.arena.jit.kernel import Kernel, scratch
from luxkit.arena.match.players import Answer, Player
from luxkit.bot.game.actions import (
    ACTIONS,
    MAKE_CART,
    MAKE_WORKER,
    STAY,
    builds_unit,
    nth_actor,
    write_command,
)
from luxkit.bot.game.census import Census, take_census
from luxkit.bot.game.commands import (
    BUILD_CITY,
    BUILD_WORKER,
    MOVE,
    RESEARCH,
    new_commands,
    order_tile,
    order_unit,
)
from luxkit.bot.game.constants import CENTRE, TILE_COST
from luxkit.bot.game.record import member
from luxkit.bot.game.state import (
    Game,
    can_enter,
    can_mine,
    cargo_total,
    cell_count,
    is_vacant,
    reach,
    turns_to_night,
    x_of,
    y_of,
)
from luxkit.bot.rules.jobs import Ledger
from luxkit.bot.rules.play import Search, play_by_rules


class KernelPlayer(Player):
    """Runs `kernel(games, seats, commands, game_of, *scratch)`, which returns its count of rows."""

    def __init__(self, kernel: Callable[..., int], *kinds: type) -> None:
        self._kernel, self._kinds = kernel, kinds

    def act(self, games: np.ndarray, seats: np.ndarray) -> Answer:
        most = int(games["n_units"].sum() + games["n_tiles"].sum())
        commands, game_of = new_commands(most), np.empty(most, np.int32)
        memory = scratch(*self._kinds)
        count = self._kernel(games, seats.astype(np.int64), commands, game_of, *memory)
        return Answer(Moves(commands[:count], game_of[:count]))


@Kernel
def rules_kernel(
    games: np.ndarray,
    seats: np.ndarray,
    commands: np.ndarray,
    game_of: np.ndarray,
    censuses: np.ndarray,
    ledgers: np.ndarray,
    searches: np.ndarray,
) -> int:
    census, ledger, search = member(censuses, 0), member(ledgers, 0), member(searches, 0)
    count = 0
    for seat in seats:
        game = member(games, seat // 2)
        for _ in range(play_by_rules(game, seat % 2, census, ledger, search, commands[count:])):
            game_of[count] = seat // 2
            count += 1
    return count


@Kernel
def _random(
    games: np.ndarray,
    seats: np.ndarray,
    commands: np.ndarray,
    game_of: np.ndarray,
    censuses: np.ndarray,
) -> int:
    """Play random legal actions, seeded by the position, so that no game depends on its batch."""
    census, count = member(censuses, 0), 0
    for seat in seats:
        game, first = member(games, seat // 2), count
        take_census(game, census)
        count = _order_randomly(game, seat % 2, census, commands, count)
        for index in range(first, count):
            game_of[index] = seat // 2
    return count


def _order_randomly(game: Game, team: int, census: Census, commands: np.ndarray, count: int) -> int:
    room = game.tile_count[team] - game.unit_count[team]
    random_state = game.turn + 1000 * (census.resource_left[0] + team)
    for index in range(game.n_units + game.n_tiles):
        actor, legal = nth_actor(game, census, team, index)
        if room <= 0:
            legal &= ~(1 << MAKE_WORKER | 1 << MAKE_CART)
        action = ACTIONS if legal else STAY
        while legal and not legal >> action & 1:
            random_state = (random_state * 1103515245 + 12345) % 2**31
            action = (random_state >> 16) % ACTIONS
        room -= builds_unit(action)
        count = write_command(game, actor, action, commands, count)
    return count


@Kernel
def _greedy(games: np.ndarray, seats: np.ndarray, commands: np.ndarray, game_of: np.ndarray) -> int:
    """Mine the nearest deposit, then build on the nearest site or, towards dusk, go home."""
    count = 0
    for seat in seats:
        game, team, first = member(games, seat // 2), seat % 2, count
        room = game.tile_count[team] - game.unit_count[team]
        for tile in range(game.n_tiles):
            cell = game.tile_cell[tile]
            if game.owner[cell] == team and game.tile_cooldown[cell] < 1:
                count = order_tile(
                    commands, count, game, cell, BUILD_WORKER if room > 0 else RESEARCH
                )
                room -= 1
        for unit in range(game.n_units):
            if game.unit_team[unit] == team and game.unit_cooldown[unit] < 1:
                count = _order_greedily(game, unit, commands, count)
        for index in range(first, count):
            game_of[index] = seat // 2
    return count


def _order_greedily(game: Game, unit: int, commands: np.ndarray, count: int) -> int:
    home, team = game.unit_cell[unit], game.unit_team[unit]
    full, dusk = cargo_total(game, unit) >= TILE_COST, turns_to_night(game.turn) < 6
    goal = -1
    for cell in range(cell_count(game)):
        if not full:
            wanted = can_mine(game, team, game.resource[cell])
        else:
            wanted = game.owner[cell] == team if dusk else is_vacant(game, cell)
        if wanted and (goal < 0 or _distance(home, cell) < _distance(home, goal)):
            goal = cell
    if goal == home and full and not dusk:
        return order_unit(commands, count, game, unit, BUILD_CITY, (0, 0, 0))
    for direction in range(CENTRE):
        cell = reach(home)[direction]
        nearer = goal >= 0 and _distance(cell, goal) < _distance(home, goal)
        if nearer and can_enter(game, team, cell):
            return order_unit(commands, count, game, unit, MOVE, (direction, 0, 0))
    return count


def _distance(cell: int, other: int) -> int:
    return abs(x_of(cell) - x_of(other)) + abs(y_of(cell) - y_of(other))


BASELINES: dict[str, Player] = {
    "rules": KernelPlayer(rules_kernel, Census, Ledger, Search),
    "greedy": KernelPlayer(_greedy),
    "random": KernelPlayer(_random, Census),
    "idle": Player(),
}
