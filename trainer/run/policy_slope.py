"""Measures the slope of `slope.py` for a policy file, in new games against itself."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from luxkit.arena.cores import core_count
from luxkit.arena.env.batch import BatchEnv
from luxkit.arena.env.boards import draw_games
from luxkit.arena.env.decisions import choose, to_moves
from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.bots import Bot
from luxkit.arena.review.critic import find_critic
from luxkit.bot.game.constants import TURNS
from luxkit.bot.policy.choice import score_table
from luxkit.bot.policy.critic import Critic
from luxkit.bot.policy.file import Policy
from luxkit.bot.policy.reading import PolicyError
from luxkit.trainer.exploration import explore
from luxkit.trainer.frames import Frame
from luxkit.trainer.imitation.teacher import scores_and_forecast, softmax_temperature
from luxkit.trainer.q_values import QValues
from luxkit.trainer.reward import reward
from luxkit.trainer.run.origin import card_settings
from luxkit.trainer.run.threads import thread_pool
from luxkit.trainer.slope import SlopeSums

GAMES, _GAMES_PER_BATCH = 512, 32


class SlopeMeasurement(NamedTuple):
    sums: SlopeSums
    size: int
    turns: int
    has_own_critic: bool


def measure_slope(found: Bot) -> SlopeMeasurement:
    """Measure a policy's slope on its smallest map, where other actions add the least noise.

    The returns bootstrap from its own critic or, if the file has none, from that of `dqn`.
    """
    policy, critic = found.policy(), find_critic(found)
    size, counts = (
        min(policy.sizes, default=12),
        np.diff([*range(0, GAMES, _GAMES_PER_BATCH), GAMES]),
    )
    try:
        with thread_pool(core_count()) as pool:
            jobs = enumerate(counts.tolist())
            sums = SlopeSums.total(pool.map(lambda job: _play(policy, critic, size, *job), jobs))
    except PolicyError as error:
        raise LuxkitError(f"{found.name} {error}; name another policy") from error
    return SlopeMeasurement(sums, size, GAMES * TURNS, policy.critic is not None)


def _play(policy: Policy, critic: Critic, size: int, seed: int, games: int) -> SlopeSums:
    """Play some games, and return their sums.

    Actions are sampled as in training, so that the same position could have had others.
    """
    rng, temperature = np.random.default_rng(seed), softmax_temperature(policy)
    env, settings = BatchEnv([size] * games, rng), card_settings(critic.card)
    turns = []
    for _ in range(TURNS + 1):
        seen = env.observe()
        scores, own = scores_and_forecast(policy, seen)
        forecast = own or critic.forecast(draw_games(env.games, np.arange(games)))
        value = forecast.value - env.games["tile_count"] @ np.array([1, -1])
        noisy = scores + explore(seen, 0.0, temperature, rng)
        chosen = choose(env.games, seen, *(score_table(seen.legal, it) for it in (scores, noisy)))
        frame = replace(Frame.of(seen, with_planes=False), scores=torch.from_numpy(scores))
        advantage = QValues(frame.played(*chosen), temperature).played_advantage.numpy()
        outcome = env.step(to_moves(env.games, seen.seat, seen.actor, chosen[0]))
        turns.append((value, advantage, reward(outcome, settings), settings.gamma * ~outcome.done))
    values, advantages, rewards, discounts = torch.from_numpy(np.stack(turns, axis=1))
    return SlopeSums.of(values, advantages, rewards[:-1], discounts[:-1])
