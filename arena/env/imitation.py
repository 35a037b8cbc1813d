"""Reads another bot's commands as the network's actions."""

import numpy as np

from luxkit.arena.env.decisions import LegalActions, Moves
from luxkit.arena.jit.kernel import Kernel, scratch
from luxkit.bot.engine.orders import Orders, file_orders
from luxkit.bot.game.actions import (
    ACTIONS,
    BUILD,
    DO_PILLAGE,
    DO_RESEARCH,
    FIRST_MOVE,
    MAKE_CART,
    MAKE_WORKER,
    STAY,
    TILE,
    builds_unit,
    target_of,
)
from luxkit.bot.game.commands import (
    BUILD_CART,
    BUILD_CITY,
    BUILD_WORKER,
    MOVE,
    PILLAGE,
    RESEARCH,
    TRANSFER,
)
from luxkit.bot.game.record import member
from luxkit.bot.game.state import Game
from luxkit.bot.policy.choice import Claims, claim, legal_mask, start_claims, still_open


def recognise(games: np.ndarray, seen: LegalActions, moves: Moves) -> tuple[np.ndarray, np.ndarray]:
    """Return the action that `moves` gives each actor, and a mask of those that were open.

    A command that matches no legal action, such as a move that is sure to be blocked, reads as
    staying. Each actor is taken to have chosen last. Seats must be in ascending order.
    """
    order = np.argsort(moves.game_of, kind="stable")
    starts = np.searchsorted(moves.game_of[order], np.arange(len(games) + 1))
    bounds = np.searchsorted(seen.seat, np.arange(2 * len(games) + 1))
    actions, was_open = np.empty_like(seen.legal), seen.legal.copy()
    memory = np.empty(len(order), np.int8), *scratch(Orders, Claims)
    _recognise(games, moves.commands[order], starts, bounds, seen.actor, was_open, actions, *memory)
    return actions, legal_mask(was_open)


@Kernel
def _recognise(
    games: np.ndarray,
    commands: np.ndarray,
    starts: np.ndarray,
    bounds: np.ndarray,
    actor: np.ndarray,
    legal: np.ndarray,
    actions: np.ndarray,
    verdicts: np.ndarray,
    all_orders: np.ndarray,
    all_claims: np.ndarray,
) -> None:
    orders, claims = member(all_orders, 0), member(all_claims, 0)
    for seat in range(2 * len(games)):
        game = member(games, seat // 2)
        file_orders(game, commands[starts[seat // 2] : starts[seat // 2 + 1]], orders, verdicts)
        start_claims(game, seat % 2, claims)
        for index in range(bounds[seat], bounds[seat + 1]):
            action = _action_of(game, orders, actor[index])
            actions[index] = action if legal[index] >> action & 1 else STAY
            claim(game, claims, actor[index], actions[index])
        for index in range(bounds[seat], bounds[seat + 1]):
            if not builds_unit(actions[index]):
                legal[index] = still_open(game, claims, actor[index], legal[index])
                legal[index] |= 1 << actions[index]


def _action_of(game: Game, orders: Orders, actor: int) -> int:
    verb = orders.tile_verb[actor - TILE] if actor >= TILE else orders.verb[actor]
    if verb == MOVE or verb == TRANSFER:  # noqa: SIM109  # `in` is slow to compile.
        target = orders.target[actor]
        cell = target if verb == MOVE else game.unit_cell[target]
        for action in range(FIRST_MOVE + (verb == TRANSFER), ACTIONS, 2):
            if target_of(game.unit_cell[actor], action) == cell:
                return action
    for known, action in (
        (BUILD_CITY, BUILD),
        (PILLAGE, DO_PILLAGE),
        (RESEARCH, DO_RESEARCH),
        (BUILD_WORKER, MAKE_WORKER),
        (BUILD_CART, MAKE_CART),
    ):
        if verb == known:
            return action
    return STAY
