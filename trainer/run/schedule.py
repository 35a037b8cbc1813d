"""What changes over a run. `done` is the share of the budget spent, from 0 to 1."""

from typing import NamedTuple

import numpy as np

from luxkit.trainer.run.progress import Counters, Phase
from luxkit.trainer.settings import Settings

_WARM_UP_SHARE = 0.25
"""Of the time spent cloning: for this long after it, only the critic learns."""
_CLONING_RATES = {"rows": (3e-3, 2e-4), "board": (1.2e-2, 4e-4)}


class Step(NamedTuple):
    phase: Phase
    learning_rate: float
    demo_weight: float
    drift: float = 0.0
    epsilon: float = 0.0


class Schedule:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        clones = settings.demos and not settings.offline and not settings.init
        self._cloned = settings.clone_share if clones else 0.0
        self._warm = self._cloned * (1 + _WARM_UP_SHARE)
        if settings.starts_from_policy:
            self._warm = settings.clone_share
        if settings.network == "board":  # Its V is cloned, and exported, with its policy.
            self._warm = 0.0

    def done(self, counters: Counters) -> float:
        if self._settings.steps:
            return counters.steps / self._settings.steps
        return counters.seconds / (60 * self._settings.minutes)

    def seconds_left(self, counters: Counters) -> float:
        if self._settings.steps:
            return counters.seconds / counters.steps * (self._settings.steps - counters.steps)
        return max(60 * self._settings.minutes - counters.seconds, 0.0)

    def step(self, done: float) -> Step:
        if done < self._cloned:
            rates = _CLONING_RATES[self._settings.network]
            return Step("cloning", _between(*rates, (done / self._cloned) ** 2), 1.0)
        settings, learnt = self._settings, self._learnt(done)
        last_rate = settings.final_learning_rate or settings.learning_rate
        weights = settings.demo_weight, settings.demo_weight and settings.final_demo_weight
        epsilons = settings.first_epsilon or settings.epsilon, settings.epsilon
        return Step(
            phase="warming up" if done < self._warm else "learning",
            learning_rate=_between(settings.learning_rate, last_rate, learnt),
            demo_weight=float(np.interp(learnt, (0, settings.demo_share), weights, right=0)),
            epsilon=float(np.interp(learnt, (0, settings.epsilon_share), epsilons)),
            drift=settings.drift and _between(settings.drift, settings.final_drift, learnt),
        )

    def is_milestone(self, before: float, after: float) -> bool:
        """Whether a step ended the cloning, or one of the equal parts of the rest but the last."""
        parts = self._settings.evaluations
        if after >= 1 or after < self._cloned:
            return False
        part_before, part_after = (int(parts * self._learnt(done)) for done in (before, after))
        return before < self._cloned or part_before < part_after

    def _learnt(self, done: float) -> float:
        """The share of Q-learning's time that is spent."""
        return (done - self._cloned) / (1 - self._cloned)


def _between(first: float, last: float, share: float) -> float:
    return first * (last / first) ** share
