"""What changes over a run. `done` is the share of the budget spent, from 0 to 1."""

import math

import numpy as np

from luxkit.trainer.networks.kinds import NETWORKS
from luxkit.trainer.presets import has_cloning, has_warm_up
from luxkit.trainer.progress import Counters
from luxkit.trainer.settings import Settings
from luxkit.trainer.training import Step

_WARM_UP_SHARE = 0.25
"""Of the time spent cloning: for this long after it, only the critic learns."""


class Schedule:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._cloned = settings.clone_share if has_cloning(settings) else 0.0
        self._warm = 0.0
        if has_warm_up(settings):
            self._warm = self._cloned * (1 + _WARM_UP_SHARE) or settings.clone_share

    def done(self, counters: Counters) -> float:
        if self._settings.steps:
            return counters.steps / self._settings.steps
        return counters.seconds / (60 * self._settings.minutes)

    def seconds_left(self, counters: Counters) -> float:
        if self._settings.steps:
            return counters.seconds / counters.steps * (self._settings.steps - counters.steps)
        return max(60 * self._settings.minutes - counters.seconds, 0.0)

    def step(self, done: float, reached: float = 0.0) -> Step:
        """Return the schedule's values when that share of the budget is spent.

        `reached` is the furthest that `done` ever was, which is more if the budget was raised. Only
        the learning rate follows the longer budget. Everything else never goes back.
        """
        settings, furthest = self._settings, max(done, reached)
        if self._is_cloning(furthest):
            rates = NETWORKS[settings.network].cloning.learning_rates
            rate = _between(*rates, min(done / self._cloned, 1) ** 2)
            return Step("cloning", rate, self._gamma(0))
        learnt, last_rate = self._learnt(furthest), settings.final_learning_rate
        weights = settings.demo_weight, settings.demo_weight and settings.final_demo_weight
        epsilons = settings.first_epsilon or settings.epsilon, settings.epsilon
        imitates = learnt < settings.demo_share or settings.demo_share == 1
        return Step(
            phase="warming up" if furthest < self._warm else "learning",
            learning_rate=_between(
                settings.learning_rate, last_rate or settings.learning_rate, self._learnt(done)
            ),
            gamma=self._gamma(learnt),
            demo_weight=imitates * float(np.interp(learnt, (0, settings.demo_share), weights)),
            epsilon=float(np.interp(learnt, (0, settings.epsilon_share), epsilons)),
        )

    def is_milestone(self, before: float, after: float, reached: float = 0.0) -> bool:
        """Whether a step ended the cloning, or one of the equal parts of the rest but the last."""
        if after >= 1 or self._is_cloning(max(after, reached)):
            return False
        length = (1 - self._cloned) / self._settings.evaluations
        first, second = (math.floor((done - self._cloned) / length) for done in (before, after))
        return first < second

    def _is_cloning(self, furthest: float) -> bool:
        """Whether the run still clones at this share of its budget.

        A run that does nothing else goes on cloning when it is given longer.
        """
        return furthest < self._cloned or self._cloned == 1

    def _learnt(self, done: float) -> float:
        """The share of Q-learning's time that is spent."""
        return float(np.interp(done, (self._cloned, 1), (0, 1)))

    def _gamma(self, learnt: float) -> float:
        """Return the discount, whose horizon 1 / (1 - gamma) grows geometrically."""
        first, last = self._settings.first_gamma, self._settings.gamma
        return 1 - _between(1 - first, 1 - last, learnt) if 0 < first < last < 1 else last


def _between(first: float, last: float, share: float) -> float:
    return first * (last / first) ** share
