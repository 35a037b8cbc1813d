"""Lux as a Gymnasium environment for one team against any BOT, alone or as a native vector."""

import os
from collections.abc import Callable, Iterable, Sequence
from numbers import Integral
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from luxkit.arena.engine import step, still_playing
from luxkit.arena.engine.state_text import format_state
from luxkit.arena.env.batch import Outcome, training_seed
from luxkit.arena.env.cells import CellView
from luxkit.arena.env.copies import copy_of
from luxkit.arena.env.decisions import Moves, join_moves
from luxkit.arena.env.spaces import NO_GAME, action_space, checked_actions, observation_space
from luxkit.arena.errors import LuxkitError
from luxkit.arena.maps import check_map, restart
from luxkit.arena.match.bots import Bot, find_bot
from luxkit.arena.match.opponents import Opponent, check_has_not_failed
from luxkit.arena.match.players import Answer, Player
from luxkit.arena.match.referee import Fixture, Referee
from luxkit.arena.match.time_control import TimeControl
from luxkit.arena.review.viewable import ViewableReplay
from luxkit.arena.warm_up import warm_up
from luxkit.bot.game.record import records
from luxkit.bot.game.state import Game

Reward = Callable[[Outcome, int], ArrayLike]
"""What a turn did to each game, and our team -> [game] rewards."""
ResetOptions = dict[str, Any] | None

_WIN_BONUS = 5


def lead_and_win(outcome: Outcome, team: int) -> np.ndarray:
    """The change in our lead in city tiles, and 5 more or less at the end."""
    return (1 - 2 * team) * (outcome.lead_gained + _WIN_BONUS * outcome.verdict)


def _prepare(opponent: str | os.PathLike[str], size: int, team: int) -> Bot:
    check_map(0, size)
    if team not in (0, 1):
        raise LuxkitError(f"team is {team!r}; give 0 or 1")
    found = find_bot(os.fspath(opponent))
    found.check_plays([size])
    warm_up()
    return found


def _whole_number(name: str, value: object) -> int | None:
    if value is not None and not isinstance(value, Integral):
        raise LuxkitError(f"{name} is {value!r}; give a whole number")
    return None if value is None else int(value)


def _next_map(rng: np.random.Generator, chosen: int | None) -> int:
    """The seed of the next map: the one chosen, or else one that `eval` never plays."""
    drawn = training_seed(rng)
    return drawn if chosen is None else chosen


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
        self.observation_space = observation_space(size)
        self.action_space: spaces.MultiDiscrete = action_space(size)
        self._players: list[Player] = []

    def reset(
        self, *, seed: int | None = None, options: ResetOptions = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start a new game.

        A seed fixes the maps, which `eval` never plays. `options={"map": 3}` picks that map.
        """
        super().reset(seed=seed)
        self.close()
        chosen = _whole_number("map", (options or {}).get("map"))
        fixture = Fixture(_next_map(self.np_random, chosen), self.size, bool(self.team))
        self._players = [self._learner, self._opponent.player(TimeControl())]
        self._referee = Referee(self._players, [fixture])
        return self._observe()

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if not self._players or not still_playing(self._referee.games)[0]:
            raise LuxkitError(NO_GAME)
        games, before = self._referee.games, copy_of(self._referee.games)
        self._learner.moves = self._view.moves(checked_actions(action, self.action_space.nvec))
        self._referee.play_turn()
        check_has_not_failed(self._opponent, self._referee)
        outcome = Outcome.of(before, games, ~still_playing(games))
        (planes, info), done = self._observe(), bool(outcome.done[0])
        if done:
            info["score"] = self._referee.result(0).score(self.team)
        # The last turn is part of the rules, so it terminates the game and does not truncate it.
        return planes, float(np.ravel(self._reward(outcome, self.team))[0]), done, False, info

    def action_masks(self) -> np.ndarray:
        """Return which actions are legal, in the form that MaskablePPO asks for."""
        return self._view.masks()[0]

    def replay(self) -> ViewableReplay:
        """The game so far, which `.save(path)` keeps."""
        return ViewableReplay.of(self._referee.replay(0, ("agent", self._opponent.name)))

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
    """Many games on the batched engine.

    By default a finished game is replaced on its next step, as Gymnasium's wrappers expect. In
    every mode, the step that ends a game has `final_obs` and `final_info`.
    """

    metadata = {**LuxGymEnv.metadata, "autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int,
        opponent: str | os.PathLike[str] = "rules",
        size: int = 12,
        team: int = 0,
        reward: Reward = lead_and_win,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        if num_envs < 1:
            raise LuxkitError(f"num_envs is {num_envs}; give 1 or more")
        self._autoreset = _autoreset_mode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self._autoreset}
        self._opponent = Opponent(
            _prepare(opponent, size, team), 2 * np.arange(num_envs) + 1 - team
        )
        self.num_envs, self.size, self.team, self._reward = num_envs, size, team, reward
        self.render_mode = render_mode
        self.single_observation_space = observation_space(size)
        self.single_action_space: spaces.MultiDiscrete = action_space(size)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._games, self._before = records(Game, num_envs), records(Game, num_envs)
        self._rngs = [self.np_random] * num_envs
        """[game] what draws its maps."""
        self._has_begun = False

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: ResetOptions = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Starts new games, or only those of the option `reset_mask`.

        One seed fixes a series of maps that the games share, and a list gives each its own. The
        option `map` picks the next map, of them all or of each.
        """
        which, maps = self._reset_mask(options), self._for_each("map", (options or {}).get("map"))
        seeds = self._for_each("seed", seed)
        shared = isinstance(seed, Integral)
        super().reset(seed=seeds[0] if shared else None)
        for index in np.flatnonzero(which).tolist():
            if seeds[index] is not None:
                self._rngs[index] = self.np_random if shared else seeding.np_random(seeds[index])[0]
            self._restart(index, maps[index])
        self._has_begun = True
        return self._observe()

    def step(
        self, actions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        was_over = ~still_playing(self._games)
        if not self._has_begun or (was_over.any() and self._autoreset == AutoresetMode.DISABLED):
            raise LuxkitError(NO_GAME)
        ours = self._view.moves(
            checked_actions(actions, self.single_action_space.nvec, self.num_envs)
        )
        before = copy_of(self._games, self._before)
        step(self._games, *join_moves([ours, self._opponent.moves(self._games)]))
        outcome = Outcome.of(before, self._games, ~still_playing(self._games) & ~was_over)
        rewards = np.where(was_over, 0, np.asarray(self._reward(outcome, self.team), np.float64))
        endings = self._endings(outcome) if outcome.done.any() else {}
        is_due = outcome.done if self._autoreset == AutoresetMode.SAME_STEP else was_over
        for index in np.flatnonzero(is_due).tolist():
            self._restart(index)
        planes, info = self._observe()
        return planes, rewards, outcome.done, np.zeros(self.num_envs, bool), info | endings

    def action_masks(self) -> np.ndarray:
        return self._view.masks()

    def render(self) -> Any:
        """The protocol lines of each game's state."""
        if self.render_mode is None:
            return None
        return tuple(format_state(self._games, index) for index in range(self.num_envs))

    def close_extras(self, **_: object) -> None:
        self._opponent.close()

    def _reset_mask(self, options: ResetOptions) -> np.ndarray:
        which = np.asarray((options or {}).get("reset_mask", [True] * self.num_envs))
        if which.dtype != bool or which.shape != (self.num_envs,):
            raise LuxkitError(f"reset_mask does not fit; give {self.num_envs} booleans")
        if not (self._has_begun or which.all()):
            raise LuxkitError("no game has begun; call reset() once with no reset_mask")
        return which

    def _for_each(self, name: str, given: object) -> list[int | None]:
        """[game] from one seed, or from a list of them."""
        values = list(given) if isinstance(given, Iterable) else [given] * self.num_envs
        if len(values) != self.num_envs:
            raise LuxkitError(f"{name} has {len(values)} values; give one, or {self.num_envs}")
        return [_whole_number(name, value) for value in values]

    def _restart(self, index: int, chosen: int | None = None) -> None:
        restart(self._games, index, _next_map(self._rngs[index], chosen), self.size, self.size)

    def _observe(self) -> tuple[np.ndarray, dict[str, Any]]:
        self._view = CellView.of(self._games, self.team)
        info = {"action_mask": self.action_masks(), "_action_mask": np.ones(self.num_envs, bool)}
        return self._view.planes(), info

    def _endings(self, outcome: Outcome) -> dict[str, Any]:
        done, final = outcome.done, np.full(self.num_envs, None)
        planes = CellView.of(outcome.ended, self.team).planes()
        for index, last in zip(np.flatnonzero(done), planes, strict=True):
            final[index] = last
        scores = {"score": done * (1 + (1 - 2 * self.team) * outcome.verdict) / 2, "_score": done}
        finals = {"final_obs": final, "_final_obs": done, "final_info": scores, "_final_info": done}
        return finals if self._autoreset == AutoresetMode.SAME_STEP else finals | scores


def _autoreset_mode(given: AutoresetMode | str) -> AutoresetMode:
    try:
        return AutoresetMode(given)
    except ValueError as error:
        names = ", ".join(mode.value for mode in AutoresetMode)
        raise LuxkitError(f"autoreset_mode is {given!r}; choose from {names}") from error
