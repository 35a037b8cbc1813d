"""Lux as a PettingZoo ParallelEnv, with one agent for each team.

A team's actors (units and city tiles that have a choice) fill the first slots of a fixed list. An
action gives every slot one of `luxkit.bot.game.actions.ACTION_NAMES`; masked ones count as staying.
"""

from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from luxkit.arena.engine.state_text import format_state
from luxkit.arena.env.batch import play_turn, training_seed
from luxkit.arena.env.boards import draw_games
from luxkit.arena.env.decisions import Observation, observe, to_moves
from luxkit.arena.env.spaces import NO_GAME, checked_actions, observation_space
from luxkit.arena.errors import LuxkitError
from luxkit.arena.maps import check_map, new_game
from luxkit.bot.features.cells import team_view
from luxkit.bot.game.actions import ACTIONS, STAY, TILE, cell_of
from luxkit.bot.game.record import to_plain
from luxkit.bot.game.state import Game, x_of, y_of
from luxkit.bot.policy.choice import legal_mask

ACTOR_COLUMNS = ("kind", "x", "y", "wood", "coal", "uranium")
"""Kind is 0 for an empty slot, 1 for a worker, 2 for a cart and 3 for a city tile."""


class LuxEnv(ParallelEnv):
    """The reward is the change in the city-tile lead, and `win_bonus` either way at the end."""

    metadata = {"name": "lux_s1_v0", "render_modes": ["ansi"]}

    def __init__(
        self, size: int = 12, win_bonus: float = 5.0, render_mode: str | None = None
    ) -> None:
        check_map(0, size)
        self.size, self.win_bonus, self.render_mode = size, win_bonus, render_mode
        self.possible_agents, self.agents = ["team_0", "team_1"], list[str]()
        self.slots = 2 * size**2
        """A team cannot have more tiles than cells, nor more units than that."""
        self.observation_spaces = {
            agent: self._observation_space() for agent in self.possible_agents
        }
        self.action_spaces = {
            agent: spaces.MultiDiscrete([ACTIONS] * self.slots) for agent in self.possible_agents
        }
        self._rng = np.random.default_rng()

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Any = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Start a new game.

        A seed gives the official map of that seed, and fixes the maps of later resets.
        """
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        drawn = training_seed(self._rng)
        self.games = new_game(drawn if seed is None else seed, self.size)
        self.agents = self.possible_agents[:]
        return self._observe(), {agent: {} for agent in self.agents}

    def step(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        if not self.agents:
            raise LuxkitError(NO_GAME)
        seen = self._seen
        counts = np.bincount(seen.seat, minlength=2)
        idle, limits = np.full(self.slots, STAY), np.full(self.slots, ACTIONS)
        wanted = np.concatenate(
            [
                checked_actions(actions.get(a, idle), limits)[0, :n]
                for a, n in zip(self.possible_agents, counts, strict=True)
            ]
        )
        allowed = (legal_mask(seen.legal) & (np.arange(ACTIONS) == wanted[:, None])).any(axis=1)
        chosen = np.where(allowed, wanted, STAY).astype(np.int32)
        outcome = play_turn(self.games, to_moves(self.games, seen.seat, seen.actor, chosen))
        done = bool(outcome.done[0])
        reward = outcome.lead_gained[0] + self.win_bonus * outcome.verdict[0]
        agents, self.agents = self.agents, [] if done else self.agents
        rewards = dict(zip(self.possible_agents, (float(reward), -float(reward)), strict=True))
        # The last turn is part of the rules, so it terminates the game and does not truncate it.
        flags = dict.fromkeys(agents, done), dict.fromkeys(agents, False)
        return self._observe(), rewards, *flags, {agent: {} for agent in agents}

    def render(self) -> str:
        """The state's protocol lines."""
        return format_state(self.games)

    def _observation_space(self) -> spaces.Dict:
        return spaces.Dict(
            observation=observation_space(self.size),
            actors=spaces.Box(0, 2000, (self.slots, len(ACTOR_COLUMNS)), np.int32),
            action_mask=spaces.Tuple([spaces.MultiBinary(ACTIONS)] * self.slots),
        )

    def _observe(self) -> dict[str, Any]:
        self._seen, game = observe(self.games, np.arange(2)), to_plain(Game, self.games[0])
        planes = draw_games(self.games, np.arange(1))
        return {
            agent: {
                "observation": team_view(planes, team)[0],
                **_slots(game, self._seen, team, self.slots),
            }
            for team, agent in enumerate(self.possible_agents)
        }


def _slots(game: Game, seen: Observation, team: int, slots: int) -> dict[str, Any]:
    ours = seen.seat == team
    actors, mask = (
        np.zeros((slots, len(ACTOR_COLUMNS)), np.int32),
        np.zeros((slots, ACTIONS), np.int8),
    )
    mask[:, STAY] = 1
    mask[: ours.sum()] = legal_mask(seen.legal[ours])
    for slot, actor in enumerate(seen.actor[ours].tolist()):
        cell = cell_of(game, actor)
        actors[slot, :3] = 3 if actor >= TILE else 1 + game.unit_kind[actor], x_of(cell), y_of(cell)
        if actor < TILE:
            actors[slot, 3:] = [amounts[actor] for amounts in game.cargo]
    return {"actors": actors, "action_mask": tuple(mask)}
