"""The bot's lookahead, on the compiled engine."""

import functools

import numpy as np

from luxkit.arena.engine import step
from luxkit.arena.env.boards import draw_games
from luxkit.arena.env.decisions import Observation, to_moves
from luxkit.bot.policy.critic import Critic
from luxkit.bot.policy.lookahead import best_plan, plans_to_try


def best_plans(
    games: np.ndarray, seen: Observation, plans: np.ndarray, critic: Critic
) -> np.ndarray:
    """[actor] which of the [plan, actor] actions its seat takes.

    Each seat is evaluated alone, so that the other games of a batch cannot change its rounding.
    """
    best = np.zeros(len(seen.seat), np.int64)
    for seat in np.unique(seen.seat).tolist():
        (game, team), ours = divmod(seat, 2), seen.seat == seat
        count = plans_to_try(len(plans), int(games["n_units"][game]))
        values = functools.partial(_values, games[game : game + 1], seen.actor[ours], critic)
        best[ours] = best_plan(plans[:count, ours], team, values)
    return best


def _values(game: np.ndarray, actors: np.ndarray, critic: Critic, plans: np.ndarray) -> np.ndarray:
    trials, each = game.repeat(len(plans)), np.arange(len(plans))
    seats = 2 * each.repeat(len(actors))
    step(trials, *to_moves(trials, seats, np.tile(actors, len(plans)), plans.flatten()))
    return critic.forecast(draw_games(trials, each)).value
