"""Planning with a known model: value iteration, and backward induction for a finite horizon."""

import numpy as np

from luxkit.trainer.figures import Figure
from luxkit.trainer.lab import Claim, Experiment
from luxkit.trainer.lab.mdp import ACTION_NAMES, Mdp, gather_and_survive

HORIZON = 20
WATCHED_FUEL = 2


def bellman(mdp: Mdp, q: np.ndarray) -> np.ndarray:
    """(TQ)(s, a) = r(s, a) + gamma sum_s' P(s' | s, a) max_a' Q(s', a')"""
    return mdp.reward + mdp.gamma * mdp.transition @ q.max(axis=1)


def value_iteration(mdp: Mdp, iterations: int) -> np.ndarray:
    """Q_0 = 0 and Q_k+1 = T Q_k, as [k, state, action]."""
    iterates = [np.zeros_like(mdp.reward)]
    for _ in range(iterations):
        iterates.append(bellman(mdp, iterates[-1]))
    return np.array(iterates)


def optimal_q(mdp: Mdp) -> np.ndarray:
    return value_iteration(mdp, int(np.log(1e-15) / np.log(mdp.gamma)))[-1]


def backward_induction(mdp: Mdp, horizon: int) -> np.ndarray:
    """Q_H = 0 and Q_t = T Q_t+1, undiscounted, as [t, state, action] for t below H."""
    return value_iteration(mdp._replace(gamma=1.0), horizon)[:0:-1]


def run(seed: int) -> Experiment:
    mdp = gather_and_survive()
    errors = np.abs(value_iteration(mdp, 60) - optimal_q(mdp)).max(axis=(1, 2))
    bounds = errors[0] * mdp.gamma ** np.arange(len(errors))
    by_turn = backward_induction(mdp, HORIZON)[:, WATCHED_FUEL]
    rows = [
        {"curve": curve, "iteration": k, "error": error}
        for curve, values in (("value iteration", errors), ("gamma^k bound", bounds))
        for k, error in enumerate(values.tolist())
    ]
    rows += [
        {"turn": turn, "action": name, "q": float(q[action]), "best": bool(q.argmax() == action)}
        for turn, q in enumerate(by_turn)
        for action, name in enumerate(ACTION_NAMES)
    ]
    early, late = (ACTION_NAMES[q.argmax()] for q in by_turn[[0, -1]])
    return Experiment(
        rows,
        [
            Figure.of("Distance to Q*", rows, "iteration", "error", "curve", log_y=True),
            Figure.of(
                f"Q with {WATCHED_FUEL} fuel, horizon {HORIZON}", rows, "turn", "q", "action"
            ),
        ],
        [
            Claim(
                f"Value iteration's error shrinks by gamma or more a step, to {errors[-1]:.2g}.",
                bool(np.all(errors[1:] <= mdp.gamma * errors[:-1] + 1e-12)),
            ),
            Claim(
                f"With {WATCHED_FUEL} fuel, the best action is {early} on the first turn and "
                f"{late} on the last, so a finite-horizon Q needs the turn as an input.",
                early != late,
            ),
        ],
    )
