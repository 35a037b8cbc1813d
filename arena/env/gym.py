"""Lux as a Gymnasium environment for one team against any BOT, alone or as a native vector."""

import os
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from luxkit.arena.engine import still_playing
from luxkit.arena.engine.state_text import format_state
from luxkit.arena.env.batch import TRAINING_SEEDS, BatchEnv, Outcome
from luxkit.arena.env.cells import CellView
from luxkit.arena.env.copies import copy_of
from luxkit.arena.env.decisions import Moves, join_moves
from luxkit.arena.errors import LuxkitError
from luxkit.arena.jit.warm_up import warm_up
from luxkit.arena.maps import check_map
from luxkit.arena.match.bots import Bot, find_bot
from luxkit.arena.match.opponents import Opponent, check_stands
from luxkit.arena.match.players import Answer, Player
from luxkit.arena.match.referee import Fixture, Referee
from luxkit.arena.programs.player import TimeControl
from luxkit.arena.replay import Replay
from luxkit.bot.features.cells import PLANES, TILE_ACTIONS, UNIT_ACTIONS

Reward = Callable[[Outcome, int], Any]
"""What a turn did to each game, and our team -> [game] rewards."""

_WIN_BONUS = 5


def lead_and_win(outcome: Outcome, team: int) -> np.ndarray:
    """The change in our lead in city tiles, and 5 more or less at the end."""
    return (1 - 2 * team) * (outcome.lead_gained + _WIN_BONUS * outcome.verdict)


def observation_space(size: int) -> spaces.Box:
    return spaces.Box(-1.1, 1.1, (len(PLANES), size, size), np.float32)


def _action_space(size: int) -> spaces.MultiDiscrete:
    return spaces.MultiDiscrete([len(UNIT_ACTIONS), len(TILE_ACTIONS)] * size**2)


def _prepare(opponent: str | os.PathLike[str], size: int, team: int) -> Bot:
    check_map(0, size)
    if team not in (0, 1):
        raise LuxkitError(f"team is {team!r}; give 0 or 1")
    found = find_bot(os.fspath(opponent))
    found.check_plays([size])
    warm_up()
    return found


class _Learner(Player):
    moves: Moves

    def act(self, games: np.ndarray, seats: np.ndarray) -> Answer:
        return Answer(self.moves)


class LuxGymEnv(gymnasium.Env[np.ndarray, np.ndarray]):
    """`info` has the action mask and, at the end, `score`: 1 for a win, and a half for a tie."""

    metadata = {"render_modes": ["ansi"], "render_fps": 4}

    def __init__(
        self,
        opponent: str | os.PathLike[str] = "rules",
        size: int = 12,
        team: int = 0,
        reward: Reward = lead_and_win,
        render_mode: str | None = None,
    ) -> None:
        self._opponent, self._learner = _prepare(opponent, size, team), _Learner()
        self.size, self.team, self._reward, self.render_mode = size, team, reward, render_mode
        self.observation_space, self.action_space = observation_space(size), _action_space(size)
        self._players: list[Player] = []

    def reset(
        self, *, seed: int | None = None, options: Any = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """A seed fixes the maps, which `eval` never plays. `options={"map": 3}` picks that map."""
        super().reset(seed=seed)
        self.close()
        drawn = self.np_random.integers(TRAINING_SEEDS.start, TRAINING_SEEDS.stop)
        fixture = Fixture(int((options or {}).get("map", drawn)), self.size, bool(self.team))
        self._players = [self._learner, self._opponent.player(TimeControl())]
        self._referee = Referee(self._players, [fixture])
        return self._observe()

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        games, before = self._referee.games, copy_of(self._referee.games)
        self._learner.moves = self._view.moves(np.asarray(action).reshape(1, 2 * self.size**2))
        self._referee.play_turn()
        check_stands(self._opponent, self._referee)
        outcome = Outcome.of(before, games, ~still_playing(games))
        (planes, info), done = self._observe(), bool(outcome.done[0])
        if done:
            info["score"] = self._referee.result(0).score(self.team)
        # The last turn is part of the rules, so it terminates the game and does not truncate it.
        return planes, float(np.ravel(self._reward(outcome, self.team))[0]), done, False, info

    def action_masks(self) -> np.ndarray:
        """As MaskablePPO asks for them."""
        return self._view.masks()[0]

    def replay(self) -> Replay:
        """The game so far, which `.save(path)` keeps."""
        return self._referee.replay(0, ("agent", self._opponent.name))

    def render(self) -> Any:
        """The state's protocol lines."""
        return format_state(self._referee.games) if self.render_mode else None

    def close(self) -> None:
        for player in self._players:
            player.close()

    def _observe(self) -> tuple[np.ndarray, dict[str, Any]]:
        self._view = CellView.of(self._referee.games, self.team)
        return self._view.planes()[0], {"action_mask": self.action_masks()}


class LuxVectorEnv(VectorEnv[np.ndarray, np.ndarray, np.ndarray]):
    """On the batched engine. A game that ends is replaced in the same step."""

    metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}

    def __init__(
        self,
        num_envs: int,
        opponent: str | os.PathLike[str] = "rules",
        size: int = 12,
        team: int = 0,
        reward: Reward = lead_and_win,
    ) -> None:
        self._opponent = Opponent(
            _prepare(opponent, size, team), 2 * np.arange(num_envs) + 1 - team
        )
        self.num_envs, self.size, self.team, self._reward = num_envs, size, team, reward
        self.single_observation_space = observation_space(size)
        self.single_action_space = _action_space(size)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(
        self, *, seed: int | None = None, options: Any = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._env = BatchEnv([self.size] * self.num_envs, self.np_random)
        return self._observe()

    def step(self, actions: np.ndarray) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        ours = self._view.moves(np.asarray(actions).reshape(self.num_envs, 2 * self.size**2))
        outcome = self._env.step(join_moves([ours, self._opponent.moves(self._env.games)]))
        rewards = np.asarray(self._reward(outcome, self.team), np.float64)
        planes, info = self._observe()
        if outcome.done.any():
            info |= self._endings(outcome)
        return planes, rewards, outcome.done, np.zeros(self.num_envs, bool), info

    def action_masks(self) -> np.ndarray:
        return self._view.masks()

    def close_extras(self, **_: Any) -> None:
        self._opponent.close()

    def _observe(self) -> tuple[np.ndarray, dict[str, Any]]:
        self._view = CellView.of(self._env.games, self.team)
        info = {"action_mask": self.action_masks(), "_action_mask": np.ones(self.num_envs, bool)}
        return self._view.planes(), info

    def _endings(self, outcome: Outcome) -> dict[str, Any]:
        done, final = outcome.done, np.full(self.num_envs, None)
        planes = CellView.of(outcome.ended, self.team).planes()
        for index, last in zip(np.flatnonzero(done), planes, strict=True):
            final[index] = last
        scores = {"score": done * (1 + (1 - 2 * self.team) * outcome.verdict) / 2, "_score": done}
        return {"final_obs": final, "_final_obs": done, "final_info": scores, "_final_info": done}
