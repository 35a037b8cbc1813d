"""Intervals, ratings and the sequential test.

The unit is a pair: the mean score of one map played from both seats. The two games of a map are
not independent, so counting games would make every interval wrong.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from luxkit.arena.errors import LuxkitError

_Z = 1.959964
_ELO_PER_LOGIT = 400 / math.log(10)


class Estimate(NamedTuple):
    score: float
    low: float
    high: float


def estimate(pairs: Sequence[float]) -> Estimate:
    """The mean with a 95% interval.

    As Agresti and Coull (1998) do for a proportion, two lost and two won pairs are added before the
    normal interval is taken. That keeps it honest for few pairs and for a clean sweep.
    """
    padded = np.array([*pairs, 0, 0, 1, 1])
    centre, margin = padded.mean(), _Z * padded.std(ddof=1) / math.sqrt(len(padded))
    score = float(np.mean(pairs))
    low, high = min(max(centre - margin, 0), score), max(min(centre + margin, 1), score)
    return Estimate(score, float(low), float(high))


def elo(score: float) -> float:
    """The rating gap that expects this score; infinite for 0 and 1."""
    if not 0 < score < 1:
        return math.copysign(math.inf, score - 0.5)
    return _ELO_PER_LOGIT * math.log(score / (1 - score))


def expected_score(elo_gap: float) -> float:
    return 1 / (1 + math.exp(-elo_gap / _ELO_PER_LOGIT))


def bradley_terry(points: np.ndarray) -> np.ndarray:
    """Elo ratings that average 0, from [i, j] points that i took from j.

    Every pairing gets one extra drawn game, so that an unbeaten bot's rating is finite.
    """
    import choix

    strengths = choix.ilsr_pairwise_dense(points + 0.5 * (1 - np.eye(len(points))), max_iter=10_000)
    return _ELO_PER_LOGIT * (strengths - strengths.mean())


@dataclass(frozen=True)
class Sprt:
    """Wald's sequential test of "the gap is at most `elo0`" against "it is at least `elo1`"."""

    elo0: float = 0.0
    elo1: float = 35.0
    error_rate: float = 0.05
    """For each of the two wrong answers."""

    def __post_init__(self) -> None:
        if not -1000 <= self.elo0 < self.elo1 <= 1000:
            raise LuxkitError("give --elo two gaps from -1000 to 1000, the smaller first")

    def log_likelihood_ratios(self, pairs: Sequence[float]) -> np.ndarray:
        """After each pair, in the normal approximation.

        The variance includes one lost and one won pair, so that a lucky start cannot end the test.
        """
        scores, count = np.asarray(pairs, float), np.arange(1, len(pairs) + 1)
        total, squares = scores.cumsum(), (scores**2).cumsum()
        variance = (squares + 1) / (count + 2) - ((total + 1) / (count + 2)) ** 2
        low, high = expected_score(self.elo0), expected_score(self.elo1)
        return (high - low) * (total - count * (low + high) / 2) / variance

    def decide(self, pairs: Sequence[float]) -> tuple[Literal["H0", "H1"], int] | None:
        """The accepted hypothesis and how many pairs it took, or None while more are needed."""
        ratios = self.log_likelihood_ratios(pairs)
        crossed = np.flatnonzero(np.abs(ratios) >= math.log(1 / self.error_rate))
        if len(crossed) == 0:
            return None
        return "H1" if ratios[crossed[0]] > 0 else "H0", int(crossed[0]) + 1
