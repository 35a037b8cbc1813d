"""Is Q really Q? Regresses what actions turned out to be worth on their predicted advantages.

The real effect of a joint action is its lambda return less V(s). For a true Q-function the mean of
that is the action's advantage, so the slope is 1. Scores that only rank actions can have any slope.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from luxkit.trainer.targets import lambda_returns

TRACE_DECAY = 0.8


class SlopeSums(NamedTuple):
    """Sums over turns, where x is the advantage and y the real effect."""

    xx: float = 0.0
    xy: float = 0.0
    xxxx: float = 0.0
    xxxy: float = 0.0
    xxyy: float = 0.0

    @classmethod
    def of(cls, values: Tensor, advantages: Tensor, reward: Tensor, discount: Tensor) -> Self:
        """Return the sums of [turn, game] sequences. The first two run one turn longer."""
        next_q = values[1:] + advantages[1:]
        returns = lambda_returns(reward, discount, values[1:], next_q, TRACE_DECAY)
        x, y = advantages[:-1].double(), (returns - values[:-1]).double()
        return cls(*torch.stack([x * x, x * y, x**4, x**3 * y, (x * y) ** 2]).sum((1, 2)).tolist())

    @classmethod
    def total(cls, parts: Iterable[Self]) -> Self:
        return cls(*np.sum(list(parts), axis=0).tolist())

    def estimate(self) -> tuple[float, float] | None:
        """The slope, and half of its 95% interval by White's (1980) standard error."""
        if not (self.xx > 0 and math.isfinite(sum(self))):
            return None
        slope = self.xy / self.xx
        weighted_residuals = self.xxyy - 2 * slope * self.xxxy + slope**2 * self.xxxx
        return slope, 1.96 * math.sqrt(max(weighted_residuals, 0)) / self.xx
