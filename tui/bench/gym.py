"""The Gymnasium environments' speed on one core, with random legal actions."""

import time
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

from luxkit.bot.features.cells import CHANNELS, UNIT_ACTIONS
from luxkit.tui.bench import Measurement

_GAMES, _TURNS = 128, 720


def measure() -> Iterator[Measurement]:
    for opponent in ("idle", "rules"):
        env = gymnasium.make_vec("Lux-v0", _GAMES, opponent=opponent, size=12)
        yield Measurement(f"Gymnasium, {_GAMES} games v {opponent}", _GAMES * _pace(env), "turns/s")
    single = gymnasium.make("Lux-v0", opponent="rules", size=12)
    yield Measurement("Gymnasium, one game v rules", _pace(single), "turns/s")


def _pace(env: Any) -> float:
    """Steps a second, without the time that it takes to choose the actions."""
    rng, (_, info), seconds = np.random.default_rng(0), env.reset(seed=0), []
    for _ in range(_TURNS):
        masks = info["action_mask"].reshape(-1, CHANNELS)
        scores = np.split(masks * rng.random(masks.shape, np.float32), [len(UNIT_ACTIONS)], axis=1)
        actions = np.stack([part.argmax(axis=1) for part in scores], axis=1)
        started = time.perf_counter()
        *_, done, _, info = env.step(actions.reshape(env.action_space.shape))
        if done is True:
            _, info = env.reset()
        seconds.append(time.perf_counter() - started)
    return 1 / float(np.mean(seconds[1:]))
