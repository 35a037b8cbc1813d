"""Exploration: softmax sampling, and epsilon-random actions."""

import numpy as np

from luxkit.arena.env.decisions import LegalActions

_UNIFORM_TEMPERATURE = 1e6
"""A temperature at which the scores no longer matter."""


def explore(
    state: LegalActions, epsilon: float, temperature: float, rng: np.random.Generator
) -> np.ndarray:
    """[row] noise for the scores, after which the best action is a sample of their softmax.

    That is the Gumbel trick. With the chance epsilon, an actor's sample is uniform instead.
    """
    at_random = rng.random(len(state.legal)) < epsilon
    scale = np.where(at_random, _UNIFORM_TEMPERATURE, temperature).astype(np.float32)
    scales = np.repeat(scale, np.bitwise_count(state.legal))
    return scales * -np.log(rng.standard_exponential(len(scales), np.float32) + 1e-20)
