"""What the agent is paid for. Edit `reward` to change it."""

import numpy as np

from luxkit.arena.env.batch import Outcome
from luxkit.bot.game.constants import TURNS
from luxkit.trainer.settings import Settings


def reward(outcome: Outcome, settings: Settings) -> np.ndarray:
    """[game] rewards for team 0, in city tiles. Team 1 gets the negative, so keep it symmetric."""
    return outcome.lead_gained + win_bonus(outcome, settings) * outcome.verdict


def win_bonus(outcome: Outcome, settings: Settings) -> np.ndarray:
    """The board network plays for more on a large map, and for up to three times as much early.

    It has no discount, and would otherwise put off a win to build more tiles.
    """
    bonus, ended = np.full(len(outcome.done), settings.win_bonus), outcome.ended
    if settings.network == "board":
        bonus[outcome.done] *= (ended["width"] / 12) ** 2 * (3 - 2 * ended["turn"] / TURNS)
    return bonus


def largest_return(settings: Settings) -> float:
    """No discounted return can be larger than this, so a |Q| above it has diverged.

    The rewards add up to a change of lead, and a lead lies within plus or minus the map's cells.
    """
    cells = max(settings.sizes) ** 2
    return 2 * cells + settings.win_bonus * (3 * cells / 144 if settings.network == "board" else 1)
