"""The calibration of the chance to win, beside a baseline of only the tile lead and the turn."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from luxkit.bot.game.constants import CYCLE_TURNS, TURNS

FOLDS = 5
BANDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.97, 1.0)
SURE = 0.95
_EPSILON = 1e-4
"""No chance counts as nearer than this to 0 or 1."""


class Forecasts(NamedTuple):
    """[position] from team 0's side."""

    turn: np.ndarray
    lead: np.ndarray
    chance: np.ndarray
    won: np.ndarray


def baseline(games: Sequence[Forecasts]) -> np.ndarray:
    """[position] A logistic regression's chances, for each game from a fit to the other games."""
    turn, lead, _, won = map(np.concatenate, zip(*games, strict=True))
    fold = np.concatenate([np.full(len(game.turn), at % FOLDS) for at, game in enumerate(games)])
    knots = np.arange(0, TURNS + 1, CYCLE_TURNS)
    near = np.maximum(1 - abs(turn[:, None] - knots) / CYCLE_TURNS, 0)
    shapes = np.sign(lead), np.arcsinh(lead), lead / 20
    inputs = np.concatenate([near * shape[:, None] for shape in shapes], axis=1)
    chances = np.empty(len(turn))
    for held in (fold == at for at in range(FOLDS)):
        chances[held] = expit(inputs[held] @ fit_logistic(inputs[~held], won[~held]))
    return chances


def fit_logistic(inputs: np.ndarray, won: np.ndarray) -> np.ndarray:
    """Return the weights of a logistic regression with no intercept, and a unit L2 penalty."""

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = inputs @ weights
        loss = (np.logaddexp(0, logits) - won * logits).sum() + weights @ weights / 2
        return loss, inputs.T @ (expit(logits) - won) + weights

    return minimize(cost, np.zeros(inputs.shape[1]), jac=True, method="L-BFGS-B").x


def scores(chance: np.ndarray, won: np.ndarray) -> dict[str, float]:
    """Score some chances. Lower is better, but for the share whose winner is picked."""
    winners_chance = np.clip(np.where(won, chance, 1 - chance), _EPSILON, 1)
    gaps = [
        len(predicted) * abs(predicted.mean() - observed.mean())
        for _, predicted, observed in by_band(chance, won)
    ]
    return {
        "Brier score": float(np.mean((chance - won) ** 2)),
        "log loss": float(-np.log(winners_chance).mean()),
        "calibration error": float(sum(gaps) / len(chance)),
        "winner picked": float(np.mean(np.sign(winners_chance - 0.5) + 1) / 2),
    }


def upsets(chance: np.ndarray, won: np.ndarray) -> tuple[int, int, float]:
    """Count the positions with a favourite over SURE, those it lost, and those its odds allow."""
    predicted = np.maximum(chance, 1 - chance)
    sure, lost = predicted > SURE, (chance > 0.5) != (won > 0.5)
    return int(sure.sum()), int(lost[sure].sum()), float((1 - predicted[sure]).sum())


def by_band(chance: np.ndarray, won: np.ndarray) -> list[tuple[int, np.ndarray, np.ndarray]]:
    """List each band that has positions: its index, the favourite's chances, and its results."""
    predicted, observed = np.maximum(chance, 1 - chance), np.where(chance >= 0.5, won, 1 - won)
    observed = np.where(chance == 0.5, 0.5, observed)
    band = np.digitize(predicted, BANDS[1:-1])
    return [(at, predicted[band == at], observed[band == at]) for at in np.unique(band).tolist()]
