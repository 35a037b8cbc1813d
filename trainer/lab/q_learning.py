"""Streaming tabular Q-learning: its step sizes, its overestimation, and n-step returns."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import numpy as np

from luxkit.trainer.figures import Figure, Row
from luxkit.trainer.lab import Claim, Experiment, n_step, overestimation
from luxkit.trainer.lab.mdp import DEAD, GATHER, Mdp, draw_next, gather_and_survive
from luxkit.trainer.lab.planning import optimal_q

Transition = tuple[int, int, float, int]
"""State, action, reward, next state."""

GAMMA = 0.5
"""With steps of 1/N the error falls only like N^(gamma - 1), too slowly to see at 0.9."""
STEPS, _POINTS = 300_000, 30
STEP_SIZES: dict[str, Callable[[int], float]] = {
    "1/N": lambda visits: 1 / visits,
    "1/N^0.7": lambda visits: visits**-0.7,
    "constant 0.3": lambda visits: 0.3,
    "summable 1/N^2": lambda visits: visits**-2.0,
}
UNVISITED = "1/N^0.7, never builds"


def q_learning(
    stream: Iterable[Transition],
    shape: tuple[int, ...],
    gamma: float,
    step_size: Callable[[int], float],
) -> Iterator[list[list[float]]]:
    """Q(s, a) += alpha (r + gamma max_a' Q(s', a') - Q(s, a)). Yields the table after each step."""
    q, visits = np.zeros(shape).tolist(), np.zeros(shape, int).tolist()
    for state, action, reward, next_state in stream:
        visits[state][action] += 1
        error = reward + gamma * max(q[next_state]) - q[state][action]
        q[state][action] += step_size(visits[state][action]) * error
        yield q


def collect_stream(mdp: Mdp, actions: np.ndarray, rng: np.random.Generator) -> list[Transition]:
    """One stream that takes the given actions, and after a death starts again with random fuel."""
    every_state = np.broadcast_to(np.arange(DEAD), (len(actions), DEAD))
    outcomes = draw_next(mdp, every_state, actions[:, None], rng).tolist()
    restarts, rewards = rng.integers(DEAD, size=len(actions)).tolist(), mdp.reward.tolist()
    stream, state = [], restarts[0]
    for action, outcome, restart in zip(actions.tolist(), outcomes, restarts, strict=True):
        stream.append((state, action, rewards[state][action], outcome[state]))
        state = restart if outcome[state] == DEAD else outcome[state]
    return stream


def run(seed: int) -> Experiment:
    rng = np.random.default_rng(seed)
    parts = [_step_sizes(rng), overestimation.measure(rng), n_step.measure(rng)]
    return Experiment(
        [row for part in parts for row in part.rows],
        [figure for part in parts for figure in part.figures],
        [claim for part in parts for claim in part.claims],
    )


def _step_sizes(rng: np.random.Generator) -> Experiment:
    mdp, every = gather_and_survive(GAMMA), STEPS // _POINTS
    best, exploring = optimal_q(mdp), collect_stream(mdp, rng.integers(2, size=STEPS), rng)
    cases = {name: (exploring, size) for name, size in STEP_SIZES.items()}
    cases[UNVISITED] = collect_stream(mdp, np.full(STEPS, GATHER), rng), STEP_SIZES["1/N^0.7"]
    rows: list[Row] = [
        {"step_size": name, "step": every * point, "error": float(np.abs(np.array(q) - best).max())}
        for name, (stream, size) in cases.items()
        for point, q in enumerate(
            islice(q_learning(stream, best.shape, GAMMA, size), every - 1, None, every), start=1
        )
    ]
    late = {
        name: np.mean([r["error"] for r in rows if r["step_size"] == name][-5:]) for name in cases
    }
    good, bad = list(cases)[:2], list(cases)[2:]

    def listed(names: list[str]) -> str:
        return "; ".join(f"{name}: {late[name]:.3f}" for name in names)

    return Experiment(
        rows,
        [Figure.of("Distance to Q*, by step size", rows, "step", "error", "step_size", log_y=True)],
        [
            Claim(
                f"Steps that sum to infinity, while their squares do not, reach Q* "
                f"({listed(good)}).",
                all(late[name] < 0.02 for name in good),
            ),
            Claim(
                f"A constant step, a summable one, or unvisited pairs leave an error "
                f"({listed(bad)}).",
                all(late[name] > 0.04 for name in bad),
            ),
        ],
    )
