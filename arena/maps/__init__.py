"""Starting positions, equal to the official ones seed for seed."""

import random
from collections.abc import Sequence

import numpy as np

from luxkit.arena.errors import LuxkitError
from luxkit.arena.jit.kernel import Kernel
from luxkit.arena.maps.arc4 import Arc4, below, reseed
from luxkit.arena.maps.terrain import RING, Terrain, lay_out, opposite
from luxkit.bot.engine.cities import build_tile
from luxkit.bot.engine.units import spawn_unit
from luxkit.bot.game.constants import MAP_SIZES, NO_RESOURCE, WOOD, WORKER
from luxkit.bot.game.record import member, records
from luxkit.bot.game.state import MAX_SIZE, Game, cell_at, clear, is_vacant

MIN_SIZE = min(MAP_SIZES)
MAX_SEED = 2**53
"""Past this, the official engine rounds the seed."""
_HOME_FOREST = 800
_HOME_FORESTS = 6


def new_game(seed: int, size: int | None = None) -> np.ndarray:
    """A batch of one. The seed picks the size unless it is given."""
    return new_games([seed], [size])


def new_games(seeds: Sequence[int], sizes: Sequence[int | None]) -> np.ndarray:
    games = records(Game, len(seeds))
    for index, (seed, size) in enumerate(zip(seeds, sizes, strict=True)):
        restart(games, index, seed, size, size)
    return games


def restart(
    games: np.ndarray, index: int, seed: int, width: int | None, height: int | None
) -> None:
    """Put a new game in `games[index]`. A side that is None is picked by the seed."""
    check_map(seed, width, height)
    key = np.frombuffer(f"gen_{seed}".encode(), np.uint8)
    sides = int(width or 0), int(height or 0)
    map_kernel(games, int(index), key, *sides, records(Terrain, 1), records(Arc4, 1))


def seed_or_random(seed: int | None) -> int:
    """Return the seed that the user gave, or else a random one."""
    return random.randrange(10**9) if seed is None else seed


def check_map(seed: int, *sides: int | None) -> None:
    for side in sides:
        if side is not None and not MIN_SIZE <= side <= MAX_SIZE:
            raise LuxkitError(f"a map of size {side} is not supported; use 12, 16, 24 or 32")
    if abs(seed) > MAX_SEED:
        raise LuxkitError(f"the seed is too large; use one of at most {MAX_SEED}")


@Kernel
def map_kernel(
    games: np.ndarray,
    index: int,
    key: np.ndarray,
    width: int,
    height: int,
    lands: np.ndarray,
    rngs: np.ndarray,
) -> None:
    game, land, rng = member(games, index), member(lands, 0), member(rngs, 0)
    reseed(rng, key)
    size = MAP_SIZES[below(rng, len(MAP_SIZES))]  # Drawn even when the size is forced.
    clear(game, width or size, height or size)
    lay_out(land, rng, game.width, game.height)
    x, y = _pick_home(land, rng)
    _copy_resources(game, land)
    for team, (home_x, home_y) in enumerate(((x, y), opposite(land, x, y))):
        spawn_unit(game, team, WORKER, cell_at(home_x, home_y))
        build_tile(game, team, cell_at(home_x, home_y))
    _plant_home_forests(game, land, x, y, below(rng, len(RING)))
    _list_deposits(game)


def _pick_home(land: Terrain, rng: Arc4) -> tuple[int, int]:
    while True:
        x = 1 + below(rng, land.half_width - 1)
        y = 1 + below(rng, land.half_height - 1)
        if land.resource[y][x] == NO_RESOURCE:
            return x, y


def _copy_resources(game: Game, land: Terrain) -> None:
    for y in range(game.height):
        for x in range(game.width):
            if land.resource[y][x] != NO_RESOURCE:
                game.resource[cell_at(x, y)] = land.resource[y][x]
                game.amount[cell_at(x, y)] = land.amount[y][x]


def _plant_home_forests(game: Game, land: Terrain, x: int, y: int, first: int) -> None:
    """Go most of the way round both homes, planting vacant cells until there are enough."""
    planted = 0
    for step in range(len(RING) - 1):
        dx, dy = RING[(first + step) % len(RING)]
        for forest_x, forest_y in ((x + dx, y + dy), opposite(land, x + dx, y + dy)):
            cell = cell_at(forest_x, forest_y)
            if is_vacant(game, cell):
                game.resource[cell], game.amount[cell] = WOOD, _HOME_FOREST
                planted += 1
        if planted == _HOME_FORESTS:
            return


def _list_deposits(game: Game) -> None:
    for x in range(game.width):
        for y in range(game.height):
            if game.resource[cell_at(x, y)] != NO_RESOURCE:
                game.deposit_cell[game.n_deposits] = cell_at(x, y)
                game.n_deposits += 1
