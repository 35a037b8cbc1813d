"""`dqn-small` with one planted flaw, to see whether the review finds it."""

import numpy as np

from luxkit.arena.match.bots import find_bot
from luxkit.arena.match.players import NetworkPlayer
from luxkit.bot.game.actions import (
    ACTIONS,
    DO_RESEARCH,
    FIRST_MOVE,
    MAKE_CART,
    MAKE_WORKER,
    STAY,
    TILE,
)
from luxkit.bot.game.commands import BUILD_WORKER, MALFORMED, VERB, format_command
from luxkit.bot.game.constants import CYCLE_TURNS, DAY_TURNS, NO_RESOURCE, WOOD
from luxkit.bot.game.state import MAX_CELLS, reach

STEPS = [*range(FIRST_MOVE, ACTIONS, 2), STAY]
"""The actions that end on each cell of `reach`."""


class Actors:
    """Arrays over the actors that have a choice. `steps` is [actor, 5], the cells in reach."""

    def __init__(self, games, seen):
        self.games, self.game, self.team = games, seen.seat // 2, seen.seat % 2
        self.is_unit, self.unit = seen.actor < TILE, seen.actor % TILE
        self.id = self.of("unit_id", self.unit) * self.is_unit
        cell = np.where(self.is_unit, self.of("unit_cell", self.unit), seen.actor - TILE)
        self.steps = np.transpose(reach(cell))
        self.turn = games["turn"][self.game]

    def of(self, field, index):
        game = self.game.reshape(-1, *[1] * (index.ndim - 1))
        return self.games[field][game, index]

    def around_steps(self, field):
        """[actor, step, 5] a field of the cells that could be mined after each step."""
        return self.of(field, np.stack(reach(self.steps), axis=-1).clip(0, MAX_CELLS - 1))

    def by_step(self, bias):
        table = np.zeros((len(bias), ACTIONS))
        table[:, STEPS] = bias * self.is_unit[:, None]
        return table

    def by_action(self, bias, *actions):
        return np.outer(bias, np.isin(np.arange(ACTIONS), actions))


def never_researches(actors):
    return actors.by_action(-np.ones(len(actors.id)), DO_RESEARCH)


def starves_its_largest_city(actors):
    """Its units keep out of that city, once it has four tiles."""
    games = actors.games[["city_team", "city_size", "n_cities"]]
    ours = games["city_team"][actors.game, :200] == actors.team[:, None]
    ours &= np.arange(200) < games["n_cities"][actors.game, None]
    sizes = games["city_size"][actors.game, :200] * ours
    largest = np.where(sizes.max(axis=1) >= 4, sizes.argmax(axis=1), -1)
    inside = actors.of("owner", actors.steps) == actors.team[:, None]
    return actors.by_step(
        -1.0 * (inside & (actors.of("city_at", actors.steps) == largest[:, None]))
    )


def idles_a_third_of_its_workers(actors):
    return actors.by_action(actors.is_unit & (actors.id % 3 == 0), STAY)


def sends_workers_into_the_night(actors):
    """From just before dusk, those with little cargo keep away from cities and resources."""
    cargo = actors.games["cargo"][actors.game, :, actors.unit].sum(axis=1)
    exposed = (actors.turn % CYCLE_TURNS >= DAY_TURNS - 2) & (cargo < 40)
    safe = (actors.around_steps("resource") != NO_RESOURCE).any(axis=-1)
    safe |= actors.of("owner", actors.steps) == actors.team[:, None]
    return actors.by_step(1.0 * (~safe & exposed[:, None]))


def fells_its_forests(actors):
    """A worker with room goes for any forest cell that is under half grown, until it is gone."""
    cargo = actors.games["cargo"][actors.game, :, actors.unit].sum(axis=1)
    thin = (actors.around_steps("resource") == WOOD) & (actors.around_steps("amount") < 250)
    return actors.by_step(1.0 * (thin.any(axis=-1) & (cargo < 100)[:, None]))


def fills_a_third_of_its_unit_slots(actors):
    units, tiles = (actors.of(field, actors.team) for field in ("unit_count", "tile_count"))
    return actors.by_action(-1.0 * (3 * units > tiles), MAKE_WORKER, MAKE_CART)


class Flawed(NetworkPlayer):
    """`bias` gives [actor, action] 1 for actions that it must prefer, and -1 for those it shuns."""

    def __init__(self, bias=None):
        sound = NetworkPlayer.of(find_bot("dqn-small").policy())
        super().__init__(sound.score, sound.temperature)
        self.bias = bias

    def choose(self, games, seen, table):
        if self.bias and len(table):
            table = table + 1000 * self.bias(Actors(games, seen)).astype(table.dtype)
        return super().choose(games, seen, table)


class Colliding(Flawed):
    """Each unit takes its best action, whatever its team-mates have chosen."""

    def choose(self, games, seen, table):
        actions, was_open = super().choose(games, seen, table)
        return np.where(seen.actor < TILE, table.argmax(axis=1), actions).astype(np.int32), was_open


class Garbling(Flawed):
    """A third of its units' commands cannot be read."""

    def act(self, games, seats):
        answer = super().act(games, seats)
        rows, turns = answer.moves.commands, games["turn"][answer.moves.game_of]
        garbled = (rows[:, VERB] < BUILD_WORKER) & ((turns // 2 + rows[:, 2]) % 3 == 0)
        answer.texts = [
            format_command(row).upper() if wrong else format_command(row)
            for row, wrong in zip(rows.tolist(), garbled, strict=True)
        ]
        rows[garbled, VERB] = MALFORMED
        return answer


FLAWS = {
    "late research": lambda: Flawed(never_researches),
    "cities left to die": lambda: Flawed(starves_its_largest_city),
    "idle workers": lambda: Flawed(idles_a_third_of_its_workers),
    "starved units": lambda: Flawed(sends_workers_into_the_night),
    "forests cut early": lambda: Flawed(fells_its_forests),
    "unused unit slots": lambda: Flawed(fills_a_third_of_its_unit_slots),
    "collisions": Colliding,
    "rejected commands": Garbling,
}
"""By the cause that the review should put first."""
