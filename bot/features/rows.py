"""Computes the features. A row describes one actor taking one action, with no notion of north.

Each `describe_*` function must assign all of its names on every call, with values within about -1
to 1. `names.py` lists the names, and `observe.py` calls the functions.
These are kernels, so they keep to numbers, tuples, loops and other kernels.
"""

from __future__ import annotations

from types import SimpleNamespace as Row

from ..game.actions import (
    BUILD,
    DO_PILLAGE,
    DO_RESEARCH,
    MAKE_CART,
    MAKE_WORKER,
    TILE,
    cell_of,
    is_move,
    is_transfer,
    main_cargo,
    transfer_amount,
)
from ..game.census import added_upkeep, shortfall_to_end, shortfall_tonight, usable_fuel
from ..game.constants import CART, COAL, CYCLE_TURNS, FOREST_CAP, FUEL_VALUE, TURNS, URANIUM, WOOD
from ..game.state import (
    OFF_MAP,
    can_enter,
    can_mine,
    cargo_fuel,
    cargo_space,
    cargo_total,
    corners,
    dark_turns_left,
    dark_turns_tonight,
    is_night,
    is_vacant,
    neighbours,
    reach,
    turns_to_night,
)
from .density import CARRIED_FUEL, FORESTS, FUEL_NEED, MINERALS, TILES, UNCLAIMED_DEPOSITS, UNITS
from .regions import forests_sealed, is_outlet, openness
from .routes import (
    ANY_MINING,
    BIG_NEEDY_CITY,
    COAL_SPOT,
    DYING_CITY,
    ENEMY_UNIT,
    FUELLED_SITE,
    NEEDY_CITY,
    OWN_CITY,
    OWN_UNIT,
    RESOURCE_SITE,
    RICH_WOOD_SPOT,
    SAFE_CITY,
    SNUG_SITE,
    UNCLAIMED,
    URANIUM_SPOT,
    WOOD_SPOT,
    goal_cell,
    steps_to,
)
from .territory import (
    FOREST,
    MINE,
    pick_new_clusters,
    steps_to_cluster,
    team_mate_steps,
    turns_to_research,
)
from .view import (
    View,
    dark_turns_affordable,
    fuel_rate,
    gradient,
    mining_rate,
    route,
    squash,
    steps_in_time,
)

_UPKEEP_PER_FOREST = 40
"""From its regrowth alone, when it is kept nearly full."""


def describe_clock(row: Row, view: View) -> None:
    turn = view.game.turn
    row.turn = turn / TURNS
    row.phase = turn % CYCLE_TURNS / CYCLE_TURNS
    row.night = is_night(turn)
    row.dusk = 1 - min(turns_to_night(turn), 6) / 6
    row.dark_tonight = dark_turns_tonight(turn) / 10
    row.last_cycle = TURNS - turn <= CYCLE_TURNS
    row.end_near = 20 / (20 + TURNS - turn)


def describe_teams(row: Row, view: View) -> None:
    game, us, them = view.game, view.team, 1 - view.team
    row.research = min(game.research[us], 200) / 200
    row.coal_progress = min(game.research[us], 50) / 50
    row.has_coal, row.has_uranium = can_mine(game, us, COAL), can_mine(game, us, URANIUM)
    row.enemy_research = min(game.research[them], 200) / 200
    row.enemy_has_coal = can_mine(game, them, COAL)
    row.enemy_has_uranium = can_mine(game, them, URANIUM)
    row.coal_wait = squash(turns_to_research(game, us, COAL), 20)
    row.uranium_wait = squash(turns_to_research(game, us, URANIUM), 30)
    row.tiles, row.enemy_tiles = squash(game.tile_count[us], 15), squash(game.tile_count[them], 15)
    row.units, row.enemy_units = squash(game.unit_count[us], 10), squash(game.unit_count[them], 10)
    row.lead = squash(game.tile_count[us] - game.tile_count[them], 6)
    row.spare_tiles = squash(game.tile_count[us] - game.unit_count[us], 3)
    row.map_size = game.width / 32
    row.wood_left = squash(view.census.resource_left[WOOD], 6000)
    row.coal_left = squash(view.census.resource_left[COAL], 2000)
    row.uranium_left = squash(view.census.resource_left[URANIUM], 1000)


def describe_economy(row: Row, view: View) -> None:
    """Whether the team is short of fuel, or of wood that it can build with."""
    census, regions, us = view.census, view.regions, view.team
    row.open_forests, row.shut_forests = (
        squash(regions.held_open[us], 8),
        squash(regions.held_shut[us], 5),
    )
    row.enemy_open_forests = squash(regions.held_open[1 - us], 8)
    scale = 10 * (1 + view.game.tile_count[us]) * (1 + dark_turns_left(view.game.turn))
    row.team_shortfall = squash(census.shortfall[us], scale)
    row.team_surplus = squash(census.surplus[us], scale / 2)
    row.team_supply = squash(census.carried[us], 500 + census.shortfall[us] / 2)


def describe_actor(row: Row, view: View, actor: int) -> None:
    game, here = view.game, cell_of(view.game, actor)
    mobile = actor < TILE
    unit = actor if mobile else 0  # A tile's cargo features are multiplied away.
    row.is_tile = not mobile
    row.is_cart = mobile and game.unit_kind[unit] == CART
    row.cooldown = game.unit_cooldown[unit] / 4 if mobile else game.tile_cooldown[here] / 10
    row.wood = mobile * min(game.cargo[WOOD][unit], 150) / 100
    row.cargo = mobile * min(cargo_total(game, unit), 150) / 100
    row.full = mobile and cargo_space(game, unit) == 0
    row.fuel = mobile * squash(cargo_fuel(game, unit), 600)
    row.endurance = mobile * min(dark_turns_affordable(game, unit), 10) / 10
    row.lasts_night = mobile and dark_turns_affordable(game, unit) >= dark_turns_tonight(game.turn)
    row.place_in_stack = mobile * squash(view.census.place_in_stack[unit], 1)
    row.stack = squash(view.census.units[view.team][here] - mobile, 1)
    row.in_city = game.owner[here] == view.team
    row.mining_here = squash(fuel_rate(view, here), 50)
    row.on_site = is_vacant(game, here)


def describe_errands(row: Row, view: View, actor: int) -> None:
    """What waits at the end of the actor's routes, and who else is nearer to it."""
    game, census, paths, here = view.game, view.census, view.routes, cell_of(view.game, actor)
    fuel = cargo_fuel(game, actor) if actor < TILE else 0
    prize = goal_cell(paths, UNCLAIMED, here)
    trip = steps_to(paths, UNCLAIMED, here)
    row.prize_size = squash(census.cluster_size[census.cluster[prize]], 6)
    row.prize_fuel = squash(usable_fuel(game, census, view.team, census.cluster[prize]), 6000)
    mine = steps_to(paths, UNCLAIMED, prize)
    row.prize_lag = squash(trip - mine - steps_to(paths, OWN_UNIT, prize), 2)
    row.prize_race = squash(steps_to(paths, ENEMY_UNIT, prize) - trip + mine, 4)
    row.dying_size, row.dying_covered, row.dying_slack = _delivery(view, DYING_CITY, here, fuel)
    row.needy_size, row.needy_covered, _ = _delivery(view, BIG_NEEDY_CITY, here, fuel)


def _delivery(view: View, goal: int, here: int, fuel: int) -> tuple[float, float, float]:
    """The goal city's size, the share of its need that `fuel` meets, and the steps to spare."""
    game, cell = view.game, goal_cell(view.routes, goal, here)
    if game.owner[cell] != view.team:
        return 0.0, 0.0, 0.0
    city = game.city_at[cell]
    need = shortfall_tonight(game, city) if goal == DYING_CITY else shortfall_to_end(game, city)
    in_time = steps_in_time(game.turn, game.city_fuel[city] // max(game.city_upkeep[city], 1))
    slack = squash(in_time + 1 - steps_to(view.routes, goal, here), 2)
    return squash(game.city_size[city], 4), squash(fuel, max(need, 1)), slack


def describe_new_clusters(row: Row, view: View, actor: int) -> None:
    """The forest and the mine that the actor is best placed to open."""
    land, here, mobile = view.land, cell_of(view.game, actor), actor < TILE
    pick_new_clusters(view.census, land, view.team, here, mobile)
    row.new_forest_appeal = squash(land.appeal[FOREST], 0.2)
    row.new_mine_appeal = squash(land.appeal[MINE], 0.2)
    row.forest_stake, row.mine_stake = squash(land.stake[FOREST], 1), squash(land.stake[MINE], 1)
    row.new_forest_worth, row.new_forest_lag, row.new_forest_race = _race(view, FOREST, actor)
    row.new_mine_worth, row.new_mine_lag, row.new_mine_race = _race(view, MINE, actor)


def _race(view: View, kind: int, actor: int) -> tuple[float, float, float]:
    """The cluster's worth, the actor's steps behind a team-mate, and its steps ahead of enemies."""
    land, cluster = view.land, view.land.new_cluster[kind]
    steps = steps_to_cluster(land, cluster, cell_of(view.game, actor))
    lag = steps - team_mate_steps(land, view.team, cluster, steps, actor < TILE)
    head_start = land.nearest[1 - view.team][cluster] - steps
    return squash(land.worth[view.team][cluster], 1), squash(lag, 2), squash(head_start, 4)


def describe_ground(row: Row, view: View, cell: int) -> None:
    """The cell that the action leads to."""
    game, census = view.game, view.census
    row.forest = game.amount[cell] / FOREST_CAP if game.resource[cell] == WOOD else 0.0
    row.site = is_vacant(game, cell)
    row.road = 0.0 if game.owner[cell] == view.team else game.road[cell] / 3
    row.wood_rate = mining_rate(view, WOOD, cell) / 60
    row.coal_rate = mining_rate(view, COAL, cell) / 10
    row.uranium_rate = mining_rate(view, URANIUM, cell) / 4
    row.mines = fuel_rate(view, cell) > 0
    row.coal_beside = census.deposits_near[COAL][cell] / 2
    row.uranium_beside = census.deposits_near[URANIUM][cell] / 2
    row.poorest_forest = 1 - census.poorest_forest[cell] / FOREST_CAP
    row.forest_at_risk = 40 / (40 + census.poorest_forest[cell])
    row.richest_forest = census.richest_forest[cell] / FOREST_CAP
    row.forest_at_cap = census.richest_forest[cell] >= FOREST_CAP - 12


def describe_yield(row: Row, view: View, cell: int) -> None:
    """How long the cell's forests last at today's felling, and what one more step would offer."""
    game, lifetime = view.game, 1.0
    growing = exits = beyond = 0
    for other in reach(cell):
        if game.resource[other] == WOOD:
            lifetime = min(lifetime, squash(game.amount[other], 60 * view.census.units_near[other]))
            growing += game.amount[other] if game.amount[other] < FOREST_CAP else 0
        if other != cell and can_enter(game, view.team, other):
            exits += game.owner[other] != view.team
            beyond = max(beyond, fuel_rate(view, other))
    row.forest_lifetime, row.regrowth = 1 - lifetime, growing / 1000
    row.exits, row.mining_beyond = 1 - exits / 4, squash(beyond, 60)


def describe_cluster(row: Row, view: View, cell: int) -> None:
    """Who controls the deposits that can be mined from the cell."""
    census, cluster = view.census, view.census.cluster[cell]
    size = census.cluster_size[cluster]
    row.cluster_size = squash(size, 6)
    row.cluster_wood = census.cluster_amount[WOOD][cluster] / (FOREST_CAP * max(size, 1))
    row.cluster_fuel = squash(usable_fuel(view.game, census, view.team, cluster), 6000)
    row.cluster_gaps = squash(census.cluster_gaps[cluster], 4)
    row.cluster_crowd = squash(census.cluster_units[view.team][cluster], max(size, 1))
    row.cluster_enemies = squash(census.cluster_units[1 - view.team][cluster], 2)
    row.cluster_tiles = squash(census.cluster_tiles[view.team][cluster], 4)
    row.cluster_enemy_tiles = squash(census.cluster_tiles[1 - view.team][cluster], 4)
    row.cluster_threat = 3 / (3 + view.land.nearest[1 - view.team][cluster])


def describe_way_out(row: Row, view: View, cell: int) -> None:
    """Whether wood can leave for building sites, and whether a tile on the cell would stop it."""
    game, census, regions, cluster = view.game, view.census, view.regions, view.census.cluster[cell]
    row.openness, row.seals = (
        openness(regions, cell),
        squash(forests_sealed(game, regions, cell), 2),
    )
    row.cluster_open = regions.cluster_open[cluster] / max(census.cluster_size[cluster], 1)
    row.cluster_outlets = squash(regions.outlets[cluster], 3)
    row.outlet_share = is_outlet(game, census, cell) / max(regions.outlets[cluster], 1)


def describe_company(row: Row, view: View, here: int, cell: int) -> None:
    """The units on and around the cell, not counting those where the actor stands."""
    game, census, us, them = view.game, view.census, view.team, 1 - view.team
    friends = ready = room = enemies = threats = builders = 0
    for other in neighbours(cell):
        if other != here and census.units[us][other]:
            friends += 1
            ready += census.ready[us][other] > 0
            room = max(room, cargo_total(game, census.roomiest[us][other]))
        if census.units[them][other]:
            enemies += 1
            threats += census.ready[them][other] > 0
            builders += cargo_space(game, census.roomiest[them][other]) == 0
    row.friends_beside, row.ready_beside = friends / 2, ready / 2
    row.cargo_beside = min(room, 100) / 100
    row.enemies_beside, row.threats_beside, row.builders_beside = enemies / 2, threats / 2, builders
    occupied = cell != here and census.units[us][cell] > 0
    friend = census.roomiest[us][cell] if occupied else 0
    row.friends_on = occupied * squash(census.units[us][cell], 1)
    row.friend_ready = occupied and census.ready[us][cell] > 0
    row.friend_cargo = occupied * min(cargo_total(game, friend), 150) / 100
    row.friend_fuel = occupied * squash(cargo_fuel(game, friend), 600)
    row.enemy_on = census.units[them][cell] > 0


def describe_city(row: Row, view: View, cell: int) -> None:
    """Our city on the cell or, failing that, the one that a tile built there would make."""
    game, us = view.game, view.team
    size = fuel = upkeep = edges = diagonal = 0
    first = second = -1
    for other in neighbours(cell):
        edges += game.owner[other] == OFF_MAP
        city = game.city_at[other]
        if game.owner[other] == us and city != first and city != second:
            first, second = city, first
            size += game.city_size[city]
            fuel += game.city_fuel[city]
            upkeep += game.city_upkeep[city]
    for other in corners(cell):
        diagonal += game.owner[other] == us
    row.own_tile = game.owner[cell] == us
    if game.owner[cell] == us:
        city = game.city_at[cell]
        size, fuel, upkeep = game.city_size[city], game.city_fuel[city], game.city_upkeep[city]
    elif size:
        upkeep += added_upkeep(view.census, us, cell)
    upkeep = max(upkeep, 1)
    tonight, to_end = upkeep * dark_turns_tonight(game.turn), upkeep * dark_turns_left(game.turn)
    row.tiles_beside = view.census.tiles_near[us][cell] / 2
    row.enemy_tiles_beside = view.census.tiles_near[1 - us][cell] / 2
    row.tiles_diagonal, row.map_edges, row.joins_cities = diagonal / 2, edges / 2, second >= 0
    row.city_size, row.city_upkeep = squash(size, 4), (size > 0) * upkeep / (23 * max(size, 1))
    row.city_lasts_turn = (size > 0) * min(fuel / upkeep, 2.0) / 2
    row.city_lasts_night, row.city_lasts_game = size > 0 and fuel >= tonight, fuel >= max(to_end, 1)
    row.city_spare_tonight = (size > 0) * squash(fuel - tonight, 150)
    row.city_spare_to_end = (size > 0) * squash(fuel - to_end, 800)
    row.city_share_to_end = min(fuel / max(to_end, 1), 1.5)


def describe_city_prospects(row: Row, view: View, cell: int) -> None:
    """The fuel on its way to our worst-off city here or beside, and what a new tile would spoil."""
    game, census, city = view.game, view.census, -1
    for other in reach(cell):
        if game.owner[other] == view.team:
            found = game.city_at[other]
            if city < 0 or shortfall_tonight(game, found) > shortfall_tonight(game, city):
                city = found
    income = supply = outlook = forests = upkeep = 0
    spoils_night = spoils_game = False
    if city >= 0:
        income, supply = census.city_income[city], census.city_supply[city]
        forests, upkeep = census.city_forests[city], game.city_upkeep[city]
        tonight, to_end = shortfall_tonight(game, city), shortfall_to_end(game, city)
        outlook = income * min(CYCLE_TURNS - game.turn % CYCLE_TURNS, 12) + supply - tonight
        extra = is_vacant(game, cell) * added_upkeep(census, view.team, cell)
        spoils_night = -extra * dark_turns_tonight(game.turn) < tonight <= 0
        spoils_game = -extra * dark_turns_left(game.turn) < to_end <= 0
    row.city_income, row.city_supply = squash(income, 60), squash(supply, 300)
    row.city_forests = squash(_UPKEEP_PER_FOREST * forests, max(upkeep, 1))
    row.city_outlook = squash(outlook, 200)
    row.spoils_night, row.spoils_game = spoils_night, spoils_game


def _approach(view: View, kind: int, here: int, cell: int) -> tuple[float, float]:
    """Like `route`, to the actor's new forest or new mine."""
    cluster = view.land.new_cluster[kind]
    after = steps_to_cluster(view.land, cluster, cell)
    return 6 / (6 + after), float(steps_to_cluster(view.land, cluster, here) - after)


def describe_routes(row: Row, view: View, here: int, cell: int) -> None:
    row.new_forest_near, row.new_forest_step = _approach(view, FOREST, here, cell)
    row.new_mine_near, row.new_mine_step = _approach(view, MINE, here, cell)
    row.wood_near, row.wood_step = route(view, WOOD_SPOT, here, cell)
    row.rich_wood_near, row.rich_wood_step = route(view, RICH_WOOD_SPOT, here, cell)
    row.coal_near, row.coal_step = route(view, COAL_SPOT, here, cell)
    row.uranium_near, row.uranium_step = route(view, URANIUM_SPOT, here, cell)
    row.mining_near, row.mining_step = route(view, ANY_MINING, here, cell)
    row.unclaimed_near, row.unclaimed_step = route(view, UNCLAIMED, here, cell)
    row.city_near, row.city_step = route(view, OWN_CITY, here, cell)
    row.safe_city_near, row.safe_city_step = route(view, SAFE_CITY, here, cell)
    row.dying_city_near, row.dying_city_step = route(view, DYING_CITY, here, cell)
    row.needy_city_near, row.needy_city_step = route(view, NEEDY_CITY, here, cell)
    row.big_city_near, row.big_city_step = route(view, BIG_NEEDY_CITY, here, cell)
    row.enemy_near, row.enemy_step = route(view, ENEMY_UNIT, here, cell)
    row.resource_site_near, row.resource_site_step = route(view, RESOURCE_SITE, here, cell)
    row.snug_site_near, row.snug_site_step = route(view, SNUG_SITE, here, cell)
    row.fuelled_site_near, row.fuelled_site_step = route(view, FUELLED_SITE, here, cell)


def describe_surroundings(row: Row, view: View, here: int, cell: int) -> None:
    near, far, us, them = view.density.near, view.density.far, view.team, 1 - view.team
    row.forests, row.forests_slope = gradient(near, FORESTS, here, cell)
    row.minerals, row.minerals_slope = gradient(near, MINERALS, here, cell)
    row.crowd, row.crowd_slope = gradient(near, UNITS + us, here, cell)
    row.enemy_crowd, row.enemy_crowd_slope = gradient(near, UNITS + them, here, cell)
    row.town, row.town_slope = gradient(near, TILES + us, here, cell)
    row.enemy_town, row.enemy_town_slope = gradient(near, TILES + them, here, cell)
    row.supply, row.supply_slope = gradient(near, CARRIED_FUEL + us, here, cell)
    row.far_forests, row.far_forests_slope = gradient(far, FORESTS, here, cell)
    row.far_minerals, row.far_minerals_slope = gradient(far, MINERALS, here, cell)
    row.far_crowd, row.far_crowd_slope = gradient(far, UNITS + us, here, cell)
    row.far_enemies, row.far_enemies_slope = gradient(far, UNITS + them, here, cell)
    row.far_need, row.far_need_slope = gradient(far, FUEL_NEED + us, here, cell)
    row.frontier, row.frontier_slope = gradient(far, UNCLAIMED_DEPOSITS + us, here, cell)


def describe_action(row: Row, view: View, actor: int, action: int, cell: int) -> None:
    game, mobile = view.game, actor < TILE
    row.move, row.transfer = is_move(action), is_transfer(action)
    row.build, row.pillage, row.study = action == BUILD, action == DO_PILLAGE, action == DO_RESEARCH
    row.make_worker, row.make_cart = action == MAKE_WORKER, action == MAKE_CART
    handed, fills = cargo_fuel(game, actor) if is_move(action) else 0, False
    endurance = dark_turns_affordable(game, actor) if mobile and action != BUILD else 0
    if is_transfer(action):
        receiver = view.census.roomiest[view.team][cell]
        amount = transfer_amount(game, actor, receiver)
        handed = amount * FUEL_VALUE[main_cargo(game, actor)]
        fills = amount == cargo_space(game, receiver)
        endurance = endurance * (cargo_total(game, actor) - amount) // cargo_total(game, actor)
    row.handed_over, row.fills_receiver = is_transfer(action) * squash(handed, 100), fills
    saves_night = saves_game = False
    if game.owner[cell] == view.team:
        saves_night = 0 < shortfall_tonight(game, game.city_at[cell]) <= handed
        saves_game = 0 < shortfall_to_end(game, game.city_at[cell]) <= handed
    row.build_seals = (action == BUILD) * squash(forests_sealed(game, view.regions, cell), 2)
    row.saves_night, row.saves_game = saves_night, saves_game
    stand = cell_of(game, actor) if is_transfer(action) else cell
    in_time = steps_in_time(game.turn, 0 if game.owner[stand] == view.team else endurance)
    shelter = min(steps_to(view.routes, ANY_MINING, stand), steps_to(view.routes, SAFE_CITY, stand))
    row.shelter_slack = squash(in_time - shelter, 2)
    row.prize_slack = squash(in_time - steps_to(view.routes, UNCLAIMED, stand), 3)
    land = view.land
    row.new_forest_slack = squash(
        in_time - steps_to_cluster(land, land.new_cluster[FOREST], stand), 3
    )
    row.new_mine_slack = squash(in_time - steps_to_cluster(land, land.new_cluster[MINE], stand), 3)
    rate = mining_rate(view, WOOD, stand) + mining_rate(view, COAL, stand)
    room = cargo_space(game, actor) if mobile else 0
    row.fills_soon = rate / (rate + room) if rate and room else 0.0
    row.starves = is_night(game.turn) and endurance == 0 and shelter > 0
