"""Small MDPs, and the data drawn from them."""

from typing import NamedTuple

import numpy as np

ACTION_NAMES = ("gather", "build")
GATHER, BUILD = range(2)
MAX_FUEL = 4
DEAD = MAX_FUEL + 1
"""States 0 to MAX_FUEL are the fuel in store."""


class Mdp(NamedTuple):
    transition: np.ndarray
    """[state, action, next state] probabilities."""
    reward: np.ndarray
    """[state, action]"""
    gamma: float


class Samples(NamedTuple):
    state: np.ndarray
    action: np.ndarray
    reward: np.ndarray
    next_state: np.ndarray


def gather_and_survive(gamma: float = 0.9) -> Mdp:
    """Return a small MDP of Lux's choice between fuel and tiles.

    A worker gathers 2 fuel (four times in five) or spends 2 on a city tile, which pays 1. Then half
    the time night falls and burns 1 fuel. With none to burn, the worker dies for good.
    """
    transition, reward = np.zeros((DEAD + 1, 2, DEAD + 1)), np.zeros((DEAD + 1, 2))
    transition[DEAD, :, DEAD] = 1
    for fuel in range(MAX_FUEL + 1):
        reward[fuel, BUILD] = affordable = fuel >= 2
        outcomes = [
            (GATHER, min(fuel + 2, MAX_FUEL), 0.8),
            (GATHER, fuel, 0.2),
            (BUILD, fuel - 2 * affordable, 1.0),
        ]
        for action, left, chance in outcomes:
            transition[fuel, action, left] += chance / 2
            transition[fuel, action, left - 1 if left else DEAD] += chance / 2
    return Mdp(transition, reward, gamma)


def draw_next(
    mdp: Mdp, state: np.ndarray, action: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    thresholds = mdp.transition[state, action].cumsum(axis=-1)[..., :-1]
    return (rng.random(state.shape)[..., None] >= thresholds).sum(axis=-1)


def sample(mdp: Mdp, count: int, rng: np.random.Generator) -> Samples:
    """Transitions from uniformly random states and actions."""
    state, action = (rng.integers(size, size=count) for size in mdp.reward.shape)
    return Samples(state, action, mdp.reward[state, action], draw_next(mdp, state, action, rng))
