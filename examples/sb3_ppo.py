"""Trains PPO from Stable-Baselines3 on Lux, and packs it.

    pip install stable-baselines3
    python examples/sb3_ppo.py --steps 100000

The stock MlpPolicy is tied to the map size that it trained on. This shows the way from a library to
a submission, and is far from a strong bot. PPO uses no masks, so an illegal pick does nothing,
in the bot as in training; sb3-contrib's MaskablePPO picks among the legal actions.
"""

import argparse

import gymnasium
from stable_baselines3 import PPO

import luxkit

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=100_000)
parser.add_argument("--maps", type=int, default=20)
flags = parser.parse_args()

env = gymnasium.make("luxkit:Lux-v0", opponent="random", size=12)
model = PPO("MlpPolicy", env, n_steps=min(flags.steps, 1024), seed=0, device="cpu", verbose=1)
model.learn(flags.steps)

# PPO learns a distribution, so let the bot sample it too.
bot = luxkit.export(model, "ppo.onnx", temperature=1)
print(luxkit.evaluate(bot, "random", maps=flags.maps))
print(luxkit.pack(bot, "ppo.zip"))
