"""How the learner strays from its best actions, to find out about the others."""

import numpy as np

from arena.batch import Observation
from bot.actions import TILE
from bot.features import FEATURE_NAMES
from trainer.settings import Settings

_URGES = [FEATURE_NAMES.index(name) for name in ("new_forest_step", "new_mine_step")]
_STRONGEST_URGE = 0.25
"""In city tiles a step: more than a step is usually worth, and less than a unit's life."""
_URGES_A_GAME = 64
_COOLING_TURNS = 10


class Explorer:
    """A cluster ten steps off is out of reach of noise that is drawn anew each turn.

    So some units also have an urge, for a whole chunk, to step towards one of their ventures.
    """

    def __init__(self, settings: Settings, games: int, rng: np.random.Generator) -> None:
        self._settings, self._rng = settings, rng
        self._shape = games, _URGES_A_GAME
        self.draw_urges()

    def draw_urges(self) -> None:
        restless = self._rng.random(self._shape) < self._settings.wanderlust
        self._strength = restless * self._rng.uniform(0, _STRONGEST_URGE, self._shape)
        self._feature = self._rng.choice(_URGES, self._shape)

    def urged(self, games: np.ndarray, seen: Observation, scores: np.ndarray) -> np.ndarray:
        """[row] scores, with the urges added."""
        if not self._settings.wanderlust:
            return scores
        game, options = seen.seat // 2, np.bitwise_count(seen.legal)
        slot = game, games["unit_id"][game, seen.actor % TILE] % _URGES_A_GAME
        strength = np.repeat(self._strength[slot] * (seen.actor < TILE), options)
        moved = np.flatnonzero(strength)
        steps = seen.rows[moved, np.repeat(self._feature[slot], options)[moved]]
        scores = scores.copy()
        scores[moved] += strength[moved] * steps
        return scores

    def noisy(self, games: np.ndarray, seen: Observation, scores: np.ndarray) -> np.ndarray:
        """Scores whose best is a softmax sample (the Gumbel trick) or, at epsilon, any action."""
        noise = -np.log(self._rng.standard_exponential(len(scores), np.float32) + 1e-20)
        at_random = self._rng.random(len(seen.legal)) < self._settings.epsilon
        options = np.bitwise_count(seen.legal)
        temperature = np.repeat(self.temperature(games["turn"])[seen.seat // 2], options)
        return np.where(np.repeat(at_random, options), noise, scores + temperature * noise)

    def temperature(self, turn: np.ndarray) -> np.ndarray:
        """A move matters about a hundred times more on the first turn than in the last cycle.

        At one temperature, the opening would never be explored and the endgame would be a blur.
        """
        warmth = self._settings.opening_heat * (_COOLING_TURNS / (_COOLING_TURNS + turn)) ** 1.5
        return (self._settings.temperature + warmth).astype(np.float32)
