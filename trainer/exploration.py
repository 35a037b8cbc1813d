"""How the learner strays from its best actions, to find out about the others."""

import numpy as np

from luxkit.arena.env.decisions import Observation
from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.game.actions import TILE
from luxkit.trainer.settings import Settings

_UNIT_URGES = [FEATURE_NAMES.index(name) for name in ("new_forest_step", "new_mine_step")]
_TEAM_URGES = [FEATURE_NAMES.index(name) for name in ("study", "study", "make_worker", "build")]
_STRONGEST_URGE = 0.25
"""In city tiles: more than an action is usually worth, and less than a unit's life."""
_UNIT_SLOTS = 64
_COOLING_TURNS = 10


class _Urges:
    """A bonus for each slot: a strength, mostly 0, times one feature of the row."""

    def __init__(
        self, slots: int, features: list[int], share: float, least: float, rng: np.random.Generator
    ) -> None:
        self._strength = (rng.random(slots) < share) * rng.uniform(least, _STRONGEST_URGE, slots)
        self._feature = rng.choice(features, slots)

    def add(self, scores: np.ndarray, rows: np.ndarray, slot: np.ndarray) -> None:
        urged = np.flatnonzero(self._strength[slot])
        scores[urged] += self._strength[slot[urged]] * rows[urged, self._feature[slot[urged]]]


class Explorer:
    """Noise that is drawn anew each turn never walks ten steps, nor puts off research for a day.

    So there are also urges, which last a chunk: a unit's towards one of its ventures, and a whole
    team's for or against research, workers or building.
    """

    def __init__(self, settings: Settings, games: int, rng: np.random.Generator) -> None:
        self._settings, self._games, self._rng = settings, games, rng
        self.draw_urges()

    def draw_urges(self) -> None:
        share, rng = self._settings.urges, self._rng
        self._of_units = _Urges(self._games * _UNIT_SLOTS, _UNIT_URGES, share, 0, rng)
        self._of_teams = _Urges(2 * self._games, _TEAM_URGES, 2 * share, -_STRONGEST_URGE, rng)

    def urged(self, games: np.ndarray, seen: Observation, scores: np.ndarray) -> np.ndarray:
        """[row] scores, with the urges added. A tile never steps, so its slot does not matter."""
        if not self._settings.urges:
            return scores
        game, options, scores = seen.seat // 2, np.bitwise_count(seen.legal), scores.copy()
        slot = game * _UNIT_SLOTS + games["unit_id"][game, seen.actor % TILE] % _UNIT_SLOTS
        self._of_units.add(scores, seen.rows, np.repeat(slot, options))
        self._of_teams.add(scores, seen.rows, np.repeat(seen.seat, options))
        return scores

    def noisy(self, games: np.ndarray, seen: Observation, scores: np.ndarray) -> np.ndarray:
        """Scores whose best is a softmax sample (the Gumbel trick) or, at epsilon, any action."""
        noise = -np.log(self._rng.standard_exponential(len(scores), np.float32) + 1e-20)
        at_random = self._rng.random(len(seen.legal)) < self._settings.epsilon
        options = np.bitwise_count(seen.legal)
        temperature = np.repeat(self._temperature(games["turn"])[seen.seat // 2], options)
        return np.where(np.repeat(at_random, options), noise, scores + temperature * noise)

    def _temperature(self, turn: np.ndarray) -> np.ndarray:
        """A move matters hundreds of times more on the first turn than in the last cycle.

        At one temperature, the opening would never be explored and the endgame would be a blur.
        """
        warmth = self._settings.opening_heat * (_COOLING_TURNS / (_COOLING_TURNS + turn)) ** 1.5
        return (self._settings.temperature + warmth).astype(np.float32)
