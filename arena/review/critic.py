"""What a board network's critic expects of any positions."""

from pathlib import Path

import numpy as np

from luxkit.arena.env.boards import draw_games
from luxkit.arena.match.bots import Bot, find_bot

SHIPPED_CRITIC = Path(__file__).with_name("critic.onnx")
"""A board network's policy file."""
_CELLS_AT_ONCE = 8192


def find_critic(chosen: Bot | None = None) -> Bot:
    """That policy if it holds a critic, and otherwise the shipped critic."""
    return chosen if chosen and chosen.policy().has_critic else find_bot(str(SHIPPED_CRITIC))


def forecast(critic: Bot, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[state] team 0's chance to win, and [state, y, x] its chance of each cell less team 1's."""
    cells = len(states) * int(states[0].width) * int(states[0].height)
    batches = np.array_split(np.arange(len(states)), cells // _CELLS_AT_ONCE + 1)
    parts = [critic.policy().forecast(draw_games(states, batch)) for batch in batches]
    chances, owners = map(np.concatenate, zip(*parts, strict=True))
    return chances, owners[..., 0] - owners[..., 1]
