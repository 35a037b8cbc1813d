"""Fitted Q iteration on a fixed data set, beside planning in the model that the data suggest."""

from collections.abc import Callable

import numpy as np

from luxkit.trainer.figures import Figure, Row
from luxkit.trainer.lab import Claim, Experiment
from luxkit.trainer.lab.mdp import DEAD, Mdp, Samples, gather_and_survive, sample
from luxkit.trainer.lab.planning import optimal_q, value_iteration

Regressor = Callable[[Samples, np.ndarray], np.ndarray]
"""Fits one target for each transition, and returns its prediction for every [state, action]."""

SAMPLES, ITERATIONS = 3000, 50


def fitted_q_iteration(
    data: Samples, fit: Regressor, gamma: float, start: np.ndarray, iterations: int
) -> np.ndarray:
    """Q_k+1 = argmin_f sum_i (f(s_i, a_i) - r_i - gamma max_a Q_k(s'_i, a))^2, as [k, s, a]."""
    iterates = [start]
    for _ in range(iterations):
        targets = data.reward + gamma * iterates[-1][data.next_state].max(axis=1)
        iterates.append(fit(data, targets))
    return np.array(iterates)


def linear(features: np.ndarray) -> Regressor:
    """Least squares on [state, action, feature]."""

    def fit(data: Samples, targets: np.ndarray) -> np.ndarray:
        return features @ np.linalg.lstsq(features[data.state, data.action], targets)[0]

    return fit


def table(states: int, actions: int) -> Regressor:
    """A table is the linear class with one feature for each pair."""
    return linear(np.eye(states * actions).reshape(states, actions, -1))


def network(inputs: np.ndarray, actions: int, seed: int) -> Regressor:
    """A small MLP on [state, input], which each fit trains further."""
    import torch

    torch.set_num_threads(1)
    torch.manual_seed(seed)
    layers = torch.nn.Linear(inputs.shape[1], 32), torch.nn.Tanh(), torch.nn.Linear(32, actions)
    model, states = torch.nn.Sequential(*layers), torch.tensor(inputs, dtype=torch.float32)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.02)

    def fit(data: Samples, targets: np.ndarray) -> np.ndarray:
        pairs, wanted = (
            torch.from_numpy(data.state * actions + data.action),
            torch.tensor(targets).float(),
        )
        for _ in range(60):
            optimiser.zero_grad()
            (model(states).flatten()[pairs] - wanted).square().mean().backward()
            optimiser.step()
        return model(states).detach().double().numpy()

    return fit


def estimate_model(data: Samples, states: int, actions: int, gamma: float) -> Mdp:
    """P(s' | s, a) = N(s, a, s') / N(s, a), and the mean reward of each pair."""
    counts, rewards = np.zeros((states, actions, states)), np.zeros((states, actions))
    np.add.at(counts, (data.state, data.action, data.next_state), 1)
    np.add.at(rewards, (data.state, data.action), data.reward)
    visits = np.maximum(counts.sum(axis=2), 1)
    return Mdp(counts / visits[..., None], rewards / visits, gamma)


def run(seed: int) -> Experiment:
    mdp = gather_and_survive()
    (states, actions), best = mdp.reward.shape, optimal_q(mdp)
    data = sample(mdp, SAMPLES, np.random.default_rng(seed))
    alive = np.arange(states) != DEAD
    inputs = np.stack([alive, alive * np.arange(states) / 2], axis=1)
    regressors = {
        "table": table(states, actions),
        "linear": linear(
            np.einsum("sf,ab->sabf", inputs, np.eye(actions)).reshape(states, actions, -1)
        ),
        "network": network(inputs, actions, seed),
    }
    iterates = {
        name: fitted_q_iteration(data, fit, mdp.gamma, np.zeros_like(best), ITERATIONS)
        for name, fit in regressors.items()
    }
    model = estimate_model(data, states, actions, mdp.gamma)
    iterates["model"] = value_iteration(model, ITERATIONS)
    gaps = {name: np.abs(q - iterates["model"]).max(axis=(1, 2)) for name, q in iterates.items()}
    errors = {name: np.abs(q - best).max(axis=(1, 2)) for name, q in iterates.items()}
    rows: list[Row] = [
        {
            "method": name,
            "iteration": k,
            "error": float(errors[name][k]),
            "gap_to_model": float(gaps[name][k]),
        }
        for name in iterates
        for k in range(ITERATIONS + 1)
    ]
    stored = {
        "Q table, S x A": iterates["table"][-1].size,
        "model, S x A x S": model.transition.size,
        "FQI, all the data": sum(column.size for column in data),
    }
    rows += [{"method": name, "numbers_stored": count} for name, count in stored.items()]
    final = ", ".join(f"{name} {error[-1]:.2f}" for name, error in errors.items())
    return Experiment(
        rows,
        [Figure.of("Distance to Q*", rows, "iteration", "error", "method", log_y=True)],
        [
            Claim(
                "Every iterate of tabular FQI equals value iteration's in the model estimated from "
                f"counts (largest gap {gaps['table'].max():.1g}).",
                bool(gaps["table"].max() < 1e-9),
            ),
            Claim(
                f"A line in the fuel cannot hold Q*, so it ends furthest away: {final}.",
                max(errors, key=lambda name: errors[name][-1]) == "linear",
            ),
        ],
    )
