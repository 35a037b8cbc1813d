"""Trains PPO from Stable-Baselines3 against `greedy`, and packs it.

    pip install stable-baselines3
    python examples/sb3_ppo.py

On one core it takes about three minutes, and then beats `greedy`. docs/model-card.md has the score.

The stock MlpPolicy also runs on `gymnasium.make("luxkit:Lux-v0")`, but it builds 288 distributions
for each action and shares nothing between cells, so it is far too slow to learn. This policy is
convolutional, takes one softmax over all cells at once, and picks only legal actions.
"""

import argparse

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.vec_env import VecEnv, VecMonitor
from torch import nn
from torch.distributions import Categorical

import luxkit

SIZE, GAMES, WIDTH = 12, 64, 16
UNITS, TILES = len(luxkit.UNIT_ACTIONS), len(luxkit.TILE_ACTIONS)
PLANES_READ = [
    *("our_tile", "our_fuel_for_tonight", "our_city_size", "our_unit", "our_cargo", "our_full"),
    *("our_has_coal", "their_tile", "their_unit", "wood", "wood_amount", "coal"),
    *("on_map", "turn", "phase", "night"),
]


def reward(outcome, team):
    """Our gain in city tiles and units. The lead would add the opponent's luck to every return."""
    units = outcome.units - outcome.before["unit_count"]
    return (outcome.tiles - outcome.tiles_before + 0.5 * units)[:, team]


class Games(VecEnv):
    """The vector environment as Stable-Baselines3 wants it, with action masks as more planes."""

    def __init__(self):
        options = {"opponent": "greedy", "reward": reward, "autoreset_mode": "SameStep"}
        self.env = gymnasium.make_vec("luxkit:Lux-v0", GAMES, size=SIZE, **options)
        planes = gymnasium.spaces.Box(-2, 2, (len(luxkit.PLANES) + UNITS + TILES, SIZE, SIZE))
        super().__init__(GAMES, planes, self.env.single_action_space)

    def reset(self):
        return self.with_masks(*self.env.reset(seed=self._seeds[0]))

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        planes, rewards, done, _, info = self.env.step(self.actions)
        return self.with_masks(planes, info), rewards, done, [{} for _ in done]

    def with_masks(self, planes, info):
        masks = info["action_mask"].reshape(GAMES, SIZE, SIZE, -1).transpose(0, 3, 1, 2)
        return np.concatenate([planes, masks], axis=1)

    def get_attr(self, name, indices=None):
        return [getattr(self.env, name)] * GAMES

    def env_is_wrapped(self, wrapper_class, indices=None):
        return [False] * GAMES

    close = set_attr = env_method = None  # PPO calls none of these.


class Network(nn.Module):
    """Planes -> [batch, 15, y, x] scores, and a [batch] value that is a sum over the cells."""

    def __init__(self):
        super().__init__()
        self.read = [luxkit.PLANES.index(name) for name in PLANES_READ]
        self.stem = nn.Conv2d(len(self.read), WIDTH, 3, padding=1)
        self.layers = nn.ModuleList(nn.Conv2d(WIDTH, WIDTH, 3, padding=1) for _ in range(2))
        self.head = nn.Conv2d(WIDTH, UNITS + TILES + 1, 1)
        self.to(memory_format=torch.channels_last)

    def forward(self, planes):
        hidden = self.stem(planes[:, self.read]).relu()
        for layer in self.layers:
            hidden = hidden + layer(hidden).relu()
        scores, values = self.head(hidden).split([UNITS + TILES, 1], dim=1)
        return scores, 0.1 * values.sum((1, 2, 3))


class CellNet(BasePolicy):
    def __init__(self, observation_space, action_space, lr_schedule, use_sde):
        super().__init__(observation_space, action_space)
        self.network = Network()
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1))

    def evaluate_actions(self, observation, actions):
        """The values, and the log-probability and entropy of each team's whole action."""
        values, chooses, choice = self.choices(observation)
        taken = choice.log_prob(actions[chooses])
        totals = (
            torch.zeros(chooses.shape).masked_scatter(chooses, x) for x in (taken, choice.entropy())
        )
        return values, *(total.sum(1) for total in totals)

    def forward(self, observation, deterministic=False):
        values, chooses, choice = self.choices(observation)
        actions, log_probs = torch.zeros(chooses.shape).long(), torch.zeros(chooses.shape)
        actions[chooses] = picked = choice.mode if deterministic else choice.sample()
        log_probs[chooses] = choice.log_prob(picked)
        return actions, values, log_probs.sum(1)

    def choices(self, observation):
        """The values, a [batch, slot] mask of the slots with a choice, and their distribution."""
        scores, values = self.network(observation)
        masks = observation[:, len(luxkit.PLANES) :]
        chooses = torch.stack([part.sum(1) > 1 for part in masks.split([UNITS, TILES], 1)], -1)
        game, y, x, is_tile = chooses.nonzero(as_tuple=True)
        logits = scores[game, :, y, x].masked_fill(masks[game, :, y, x] == 0, -1e9)
        of_tiles = nn.functional.pad(logits[:, UNITS:], (0, UNITS - TILES), value=-1e9)
        logits = torch.where(is_tile[:, None] == 1, of_tiles, logits[:, :UNITS])
        return values, chooses.flatten(1), Categorical(logits=logits, validate_args=False)

    def predict_values(self, observation):
        return self.network(observation)[1]

    def _predict(self, observation, deterministic=False):
        return self(observation, deterministic)[0]


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--steps", type=int, default=500_000)
parser.add_argument("--maps", type=int, default=100)
flags = parser.parse_args()

torch.set_num_threads(1)
model = PPO(
    CellNet,
    VecMonitor(Games()),
    learning_rate=lambda left: 4e-3 * left,
    n_steps=32,
    batch_size=256,
    n_epochs=2,
    gamma=0.995,
    gae_lambda=0.9,
    ent_coef=0.01,
    vf_coef=0.25,
    seed=flags.seed,
    device="cpu",
    verbose=1,
)
model.learn(flags.steps, log_interval=20)

# PPO learns a distribution, so let the bot sample it too.
bot = luxkit.export(model.policy.network, "ppo.onnx", temperature=1, masked=True)
print(luxkit.evaluate(bot, "greedy", maps=flags.maps, size=SIZE, seed=1000))
print(luxkit.pack(bot, "ppo.tar.gz"))
