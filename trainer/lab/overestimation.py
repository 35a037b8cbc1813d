"""The maximum of noisy estimates is too high, and double Q-learning removes that."""

import numpy as np

from luxkit.trainer.figures import Figure, Row
from luxkit.trainer.lab import Claim, Experiment

ACTIONS, RUNS, VISITS = 10, 4000, 25


def double_estimate(picker: np.ndarray, scorer: np.ndarray) -> np.ndarray:
    """Q_B(argmax_a Q_A(a)), for [run, action] tables (van Hasselt, 2010)."""
    return np.take_along_axis(scorer, picker.argmax(axis=1)[:, None], axis=1)[:, 0]


def measure(rng: np.random.Generator) -> Experiment:
    """Measure both learners' estimates of one state.

    A state whose actions each end the game and pay N(0, 1), so its true value is 0. Q-learning
    updates one table with every reward; double Q deals them between two.
    """
    single, halves = np.zeros((RUNS, ACTIONS)), np.zeros((2, RUNS, ACTIONS))
    rows: list[Row] = []
    for visit in range(1, VISITS + 1):
        rewards = rng.normal(size=halves.shape)
        single += (rewards.mean(axis=0) - single) / visit
        halves += (rewards - halves) / visit
        values = {"Q-learning": single.max(axis=1), "double Q": double_estimate(*halves)}
        rows += [
            {"learner": name, "visits": 2 * visit, "value": float(v.mean())}
            for name, v in values.items()
        ]
    plain, double = rows[-2]["value"], rows[-1]["value"]
    text = (
        f"After {2 * VISITS} visits to each of {ACTIONS} worthless actions, Q-learning values the "
        f"state at {plain:.3f} and double Q at {double:.3f}."
    )
    figure = Figure.of("Bootstrap value of a worthless state", rows, "visits", "value", "learner")
    return Experiment(rows, [figure], [Claim(text, plain > 0.15 and abs(double) < 0.02)])
