"""Longer returns trade the bias of a wrong value estimate for the variance of real rewards."""

import numpy as np
import torch

from luxkit.trainer.figures import Figure, Row
from luxkit.trainer.lab import Claim, Experiment
from luxkit.trainer.lab.mdp import MAX_FUEL, draw_next, gather_and_survive
from luxkit.trainer.lab.planning import optimal_q
from luxkit.trainer.targets import n_step_rewards

LENGTHS, RUNS = (1, 2, 3, 5, 10, 20, 40), 40_000


def measure(rng: np.random.Generator) -> Experiment:
    """Returns of the optimal policy from a full store, bootstrapped from an untrained V = 0."""
    mdp = gather_and_survive()
    best = optimal_q(mdp)
    state, rewards = np.full(RUNS, MAX_FUEL), []
    for _ in range(max(LENGTHS)):
        action = best.argmax(axis=1)[state]
        rewards.append(mdp.reward[state, action])
        state = draw_next(mdp, state, action, rng)
    reward = torch.tensor(np.array(rewards))
    rows: list[Row] = []
    for n in LENGTHS:
        first = reward[:n]
        returns = n_step_rewards(first, torch.full_like(first, mdp.gamma))[0]
        bias = returns.mean().item() - float(best[MAX_FUEL].max())
        rows.append({"n": n, "bias": bias, "variance": returns.var().item()})
    biases, variances = [abs(row["bias"]) for row in rows], [row["variance"] for row in rows]
    curves = {"|bias|": (LENGTHS, biases), "variance": (LENGTHS, variances)}
    text = (
        f"From n = 1 to {LENGTHS[-1]}, the bias of n-step returns falls from {biases[0]:.2f} to "
        f"{biases[-1]:.2f}, and their variance grows from {variances[0]:.2f} "
        f"to {variances[-1]:.2f}."
    )
    holds = biases == sorted(biases, reverse=True) and variances[-1] > variances[0]
    return Experiment(rows, [Figure("n-step returns", "n", curves)], [Claim(text, holds)])
