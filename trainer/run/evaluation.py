"""Measures the averaged weights: against the fixed opponent, and against the run's best."""

from collections.abc import Sequence

import numpy as np

from luxkit.arena.match.bots import Bot
from luxkit.arena.match.opponents import outcome_against
from luxkit.arena.match.players import NetworkPlayer, Player
from luxkit.arena.match.referee import Fixture, Standing, both_seats, mean_outcome
from luxkit.trainer.imitation.batches import ImitationBatch, agreement
from luxkit.trainer.learner import Learner
from luxkit.trainer.progress import EvaluationPoint
from luxkit.trainer.run.threads import thread_pool
from luxkit.trainer.slope import SlopeSums

_VALIDATION_SEEDS = 9 * 10**9
"""The first of the maps that pick the best policy, which neither training nor `eval` uses."""
_GAMES_PER_THREAD = 16


def evaluate(
    learner: Learner, opponent: Bot, held_out: Sequence[ImitationBatch], threads: int
) -> EvaluationPoint:
    """Measure the averaged weights.

    The opponent is always met on the same maps, and the best policy on new ones.
    """
    settings, counters, maps = learner.settings, learner.counters, learner.settings.evaluation_maps
    win_rate, tiles, lead = _play(learner, opponent, 0, threads)
    against_best = None
    if counters.history or settings.init:
        best = NetworkPlayer(learner.best.score_observed, settings.play_temperature)
        against_best = _play(learner, best, maps * (1 + len(counters.history)), threads).score
    agrees = agreement(learner.average, held_out)
    measured = 2 * maps, win_rate, tiles, against_best, agrees, counters.largest_q, lead
    slope = SlopeSums(*counters.slope_sums).estimate() or (None, None)
    return EvaluationPoint(counters.seconds, counters.turns, *measured, *slope)


def _play(learner: Learner, opponent: Bot | Player, first_map: int, threads: int) -> Standing:
    settings = learner.settings
    ours = NetworkPlayer(learner.average.score_observed, settings.play_temperature)
    seeds = _VALIDATION_SEEDS + first_map + np.arange(settings.evaluation_maps)
    fixtures = both_seats(seeds.tolist(), sorted(set(settings.sizes)))
    at_once = _GAMES_PER_THREAD if learner.average.device.type == "cpu" else len(fixtures)
    parts = [fixtures[at : at + at_once] for at in range(0, len(fixtures), at_once)]

    def play(some: list[Fixture]) -> Standing:
        if isinstance(opponent, Bot):
            return outcome_against(ours, opponent, some)
        return mean_outcome(ours, opponent, some)

    with thread_pool(threads) as pool:
        means = list(pool.map(play, parts))
    return Standing(*np.average(means, axis=0, weights=list(map(len, parts))).tolist())
