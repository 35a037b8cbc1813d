"""What the agent is paid for. Edit `reward` to change it."""

import numpy as np

from luxkit.arena.env.batch import Outcome
from luxkit.trainer.settings import Settings


def reward(outcome: Outcome, settings: Settings) -> np.ndarray:
    """[game] rewards for team 0, in city tiles. Team 1 gets the negative, so keep it symmetric."""
    return outcome.lead_gained + settings.win_bonus * outcome.verdict


def largest_return(settings: Settings) -> float:
    """Return a bound on any discounted return. A |Q| above it has diverged.

    The rewards add up to a change of lead, and a lead lies within plus or minus the map's cells.
    """
    return 2 * max(settings.sizes) ** 2 + settings.win_bonus
