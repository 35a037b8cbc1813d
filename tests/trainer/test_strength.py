"""That it learns at all, in real games."""

from dataclasses import replace
from pathlib import Path

import pytest

from luxkit.arena.match.bots import find_bot
from luxkit.trainer.learner import Learner
from luxkit.trainer.run.evaluation import evaluate
from luxkit.trainer.run.train import train
from tests.trainer.helpers import TINY


@pytest.mark.slow
def test_self_play_learns_to_beat_greedy():
    sizes = {"games": 64, "chunk_turns": 24, "minibatches": 6, "hidden": (64, 32)}
    settings = replace(TINY, **sizes, critic_hidden=(64, 32), steps=80, replay_megabytes=500)
    settings = replace(settings, opponent="greedy", evaluation_maps=10, final_learning_rate=0.0)
    assert evaluate(Learner(settings), find_bot("greedy"), [], 1).win_rate < 0.5
    assert train(settings, Path("run")).history[-1].win_rate > 0.5
