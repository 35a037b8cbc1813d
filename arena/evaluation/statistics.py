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
_PAIR_SCORES = np.linspace(0, 1, 5)
_PAIRS_AT_ONCE, _HALVINGS = 128, 30


class Estimate(NamedTuple):
    score: float
    low: float
    high: float


def pair_scores(scores: Sequence[float]) -> list[float]:
    """Average each map's two games, which must be next to each other."""
    return [(one + two) / 2 for one, two in zip(scores[::2], scores[1::2], strict=True)]


def estimate(pairs: Sequence[float]) -> Estimate:
    """The mean with a 95% interval.

    As Agresti and Coull (1998) do for a proportion, two lost and two won pairs are added before the
    normal interval is taken. That keeps its coverage for few pairs and for a clean sweep.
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

    Every pairing that played gets one extra drawn game, so that an unbeaten bot's rating is finite.
    """
    import choix

    strengths = choix.ilsr_pairwise_dense(points + 0.5 * (points + points.T > 0), max_iter=10_000)
    return _ELO_PER_LOGIT * (strengths - strengths.mean())


def rating_margins(points: np.ndarray, ratings: np.ndarray) -> np.ndarray:
    """Return half the width of the 95% interval of each of `bradley_terry`'s ratings.

    It comes from the model's Fisher information. A pair counts as one game, which is right if a
    map's two games always have the same winner, and cautious otherwise.
    """
    chance = 1 / (1 + np.exp((ratings - ratings[:, None]) / _ELO_PER_LOGIT))
    information = (points + points.T) / 2 * chance * (1 - chance)
    covariance = np.linalg.pinv(np.diag(information.sum(axis=1)) - information, rtol=1e-10)
    return _Z * _ELO_PER_LOGIT * np.sqrt(np.diag(covariance))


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

    def log_likelihood_ratios(self, counts: np.ndarray) -> np.ndarray:
        """[n, 5] counts of pairs that scored 0, 1/4 ... 1 -> [n].

        Each hypothesis is given the likeliest spread of scores that has its mean. This is the
        generalised SPRT on the pentanomial model, which fishtest uses.
        """
        low, high = expected_score(self.elo0), expected_score(self.elo1)
        return _likelihood_lost(counts, low) - _likelihood_lost(counts, high)

    def decide(
        self, pairs: Sequence[float], tested: int = 0
    ) -> tuple[Literal["H0", "H1"], int] | None:
        """The accepted hypothesis and how many pairs it took, or None while more are needed.

        The first `tested` pairs are known to decide nothing.
        """
        counts = (np.asarray(pairs, float)[:, None] == _PAIR_SCORES).cumsum(axis=0)
        for start in range(tested, len(pairs), _PAIRS_AT_ONCE):
            ratios = self.log_likelihood_ratios(counts[start : start + _PAIRS_AT_ONCE])
            for at in np.flatnonzero(np.abs(ratios) >= math.log(1 / self.error_rate)).tolist():
                return "H1" if ratios[at] > 0 else "H0", start + at + 1
        return None


def _likelihood_lost(counts: np.ndarray, mean: float) -> np.ndarray:
    """The log-likelihood that is lost by insisting on this mean score, for each row of counts.

    By duality it is the most that sum n log(1 + t (score - mean)) can be, over the t that keep
    every term's argument positive. That is concave in t, so bisection on its slope finds it.
    """
    gaps = _PAIR_SCORES - mean
    multiplier = np.full((len(counts), 1), (1 / mean - 1 / (1 - mean)) / 2)
    step = (1 / mean + 1 / (1 - mean)) / 2
    for _ in range(_HALVINGS):
        step /= 2
        multiplier += step * np.sign((counts / (1 + multiplier * gaps)) @ gaps)[:, None]
    return (counts * np.log1p(multiplier * gaps)).sum(axis=1)
