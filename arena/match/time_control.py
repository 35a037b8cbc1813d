"""The time that a program is allowed."""

import math
from dataclasses import dataclass

from luxkit.arena.errors import LuxkitError


@dataclass(frozen=True)
class TimeControl:
    turn_seconds: float = 3.0
    overage: float = 60.0
    """A pool for the whole game, drawn on by turns that take longer. Start-up counts."""

    def __post_init__(self) -> None:
        if not (0 < self.turn_seconds < math.inf and 0 <= self.overage < math.inf):
            raise LuxkitError("give --turn-seconds above 0, and --overage of 0 or more")
