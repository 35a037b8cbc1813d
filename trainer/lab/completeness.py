"""Containing Q* is not enough: FQI needs a class that the Bellman operator maps into itself.

Four states lie at -2, -1, 1 and 2. The one action pays 1 and moves outward, where it stays, so Q*
is the constant 1 / (1 - gamma). Constants are complete; straight lines hold them all, and are not.
"""

import numpy as np

from luxkit.trainer.figures import Figure, Row
from luxkit.trainer.lab import Claim, Experiment
from luxkit.trainer.lab.fqi import fitted_q_iteration, linear
from luxkit.trainer.lab.mdp import Mdp, Samples
from luxkit.trainer.lab.planning import bellman, optimal_q

POSITIONS, NEXT = np.array([-2.0, -1.0, 1.0, 2.0]), np.array([0, 0, 3, 3])
MDP = Mdp(np.eye(4)[NEXT][:, None], np.ones((4, 1)), 0.9)
DATA = Samples(np.arange(4), np.zeros(4, int), np.ones(4), NEXT)
CLASSES = {
    "constants": np.ones((4, 1, 1)),
    "lines": np.stack([np.ones(4), POSITIONS], axis=1)[:, None],
}
FIRST_GUESS = np.array([0.0, 0.0, 0.0, 1.0])
"""Both classes start from their fit to this."""
ITERATIONS = 100


def distance_to_class(features: np.ndarray, q: np.ndarray) -> float:
    return float(np.abs(linear(features)(DATA, q[:, 0]) - q).max())


def bellman_error(features: np.ndarray) -> float:
    """How far T carries the class's basis out of the class. With one action, 0 means complete."""
    basis = np.moveaxis(features, -1, 0)
    return max(distance_to_class(features, bellman(MDP, member)) for member in basis)


def run(seed: int) -> Experiment:
    best, rows, claims = optimal_q(MDP), list[Row](), []
    for name, features in CLASSES.items():
        fit = linear(features)
        iterates = fitted_q_iteration(DATA, fit, MDP.gamma, fit(DATA, FIRST_GUESS), ITERATIONS)
        errors, outside = np.abs(iterates - best).max(axis=(1, 2)).tolist(), bellman_error(features)
        rows += [{"class": name, "iteration": k, "error": error} for k, error in enumerate(errors)]
        rows.append({"class": name, "bellman_error": outside})
        complete = outside < 1e-9
        text = (
            f"The {name} contain Q* and are {'' if complete else 'not '}complete (T leaves them by "
            f"{outside:.2f}): FQI's error goes from {errors[0]:.3g} to {errors[-1]:.3g}."
        )
        as_predicted = errors[-1] < 1e-3 if complete else errors[-1] > 10 * errors[0]
        claims.append(Claim(text, distance_to_class(features, best) < 1e-9 and as_predicted))
    figure = Figure.of("Distance to Q*", rows, "iteration", "error", "class", log_y=True)
    return Experiment(rows, [figure], claims)
