from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from luxkit.bot.policy.file import Policy
from luxkit.trainer.exploration import explore
from luxkit.trainer.learner import Learner
from luxkit.trainer.presets import settings_for
from luxkit.trainer.q_values import evaluated
from luxkit.trainer.replay import ReplayBuffer
from luxkit.trainer.reward import reward
from luxkit.trainer.run.train import train
from luxkit.trainer.selfplay import SelfPlay

SMALL = {
    "steps": 3,
    "games": 4,
    "chunk_turns": 6,
    "sizes": (12,),
    "minibatches": 2,
    "threads": 1,
    "hidden": (8,),
    "critic_hidden": (8,),
    "precision": "float32",
    "replay_megabytes": 50,
    "evaluations": 1,
    "evaluation_maps": 1,
    "opponent": "idle",
}
TINY = settings_for("quick", SMALL | {"network": "rows"})
LECTURE = settings_for("lecture", SMALL | {"first_epsilon": 0.0})
BOARD = settings_for("quick", SMALL | {"network": "board", "trunk_width": 4})

on_both_networks = pytest.mark.parametrize("base", [TINY, BOARD], ids=["rows", "board"])


def tiny_run(folder="run", base=TINY, **changes):
    """Trains, and returns the checkpoint, with the progress and notices as extra keys."""
    seen, said = [], []
    train(replace(base, **changes), Path(folder), seen.append, say=said.append)
    return torch.load(Path(folder, "checkpoint.pt")) | {"progress": seen, "said": " ".join(said)}


def buffer_of_play(settings, count, max_bytes=10**9):
    """A learner whose two networks disagree, a buffer of its play, and the chunks that went in."""
    learner, rng = Learner(settings), np.random.default_rng(0)
    torch.manual_seed(0)
    for parameter in (*learner.online.parameters(), *learner.target.parameters()):
        torch.nn.init.normal_(parameter, std=0.2)
    sizes, online = np.resize(settings.sizes, settings.games).tolist(), learner.online
    games = SelfPlay(settings, sizes, learner.league_opponent, [], rng)
    games.env.games["turn"][:2] = 0, 357  # So that one game ends.

    def act():
        state, frame = games.observe(online)
        frame = evaluated(frame, online)
        return games.choose(
            state, frame, explore(state, settings.epsilon, settings.temperature, rng)
        )

    turn, chunks, buffer = act(), [], ReplayBuffer(settings, max_bytes)
    for _ in range(count):
        played = []
        for _ in range(settings.chunk_turns):
            outcome = games.step(turn.moves)
            rewards = online.split_reward(reward(outcome, settings), outcome)
            played.append((turn.frame, rewards, outcome.done))
            turn = act()
        chunks.append(buffer.add(played, turn.frame))
    return learner, buffer, chunks


def scores_of(path):
    policy = Policy(Path(path))
    return policy.probes.scores(policy)


def same(first, second):
    return first.keys() == second.keys() and all(first[name].equal(second[name]) for name in first)


def spy(monkeypatch, owner, name):
    """Returns a list that gains the arguments and the result of each call."""
    calls, real = [], getattr(owner, name)

    def record(*args, **options):
        calls.append((*args, real(*args, **options)))
        return calls[-1][-1]

    monkeypatch.setattr(owner, name, record)
    return calls
