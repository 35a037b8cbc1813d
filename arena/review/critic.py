"""What a board network's critic expects of any positions."""

import contextlib
import functools

import numpy as np

from luxkit.arena.env.boards import draw_games
from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.bots import Bot, find_bot
from luxkit.arena.review.chance import calibrated
from luxkit.bot.policy.critic import Critic, load_critic
from luxkit.bot.policy.reading import SHIPPED_POLICY, PolicyError

_CELLS_AT_ONCE = 8192


def find_critic(chosen: Bot | None = None) -> Critic:
    """Return that policy's critic or, if it has none, the shipped policy's."""
    return (chosen.policy().critic if chosen else None) or _shipped()


@functools.cache
def _shipped() -> Critic:
    with contextlib.suppress(LuxkitError):
        if critic := find_bot("dqn").policy().critic:
            return critic
    try:  # The user has changed a feature, which the critic does not read.
        return load_critic(SHIPPED_POLICY)
    except PolicyError as error:
        raise LuxkitError(f"dqn {error}; restore it and bot/features/planes.py") from error


def forecast(critic: Critic, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return [state] team 0's chance to win, and [state, y, x] its lead for each cell."""
    cells = len(states) * int(states[0].width) * int(states[0].height)
    batches = np.array_split(np.arange(len(states)), cells // _CELLS_AT_ONCE + 1)
    parts = [critic.forecast(draw_games(states, batch)) for batch in batches]
    owners, _, chances = map(np.concatenate, zip(*parts, strict=True))
    return calibrated(states, chances), owners[..., 0] - owners[..., 1]
