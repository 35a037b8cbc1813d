from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import torch

from luxkit.bot.policy.file import Policy
from luxkit.trainer.exploration import explore
from luxkit.trainer.learner import Learner
from luxkit.trainer.methods import METHODS
from luxkit.trainer.replay import Chunk
from luxkit.trainer.reward import reward
from luxkit.trainer.run.train import train
from luxkit.trainer.selfplay import SelfPlay
from luxkit.trainer.settings import PRESETS, changed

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
TINY = replace(PRESETS["quick"], **SMALL)
LECTURE = replace(PRESETS["lecture"], **SMALL, first_epsilon=0.0)
BOARD = changed(
    TINY, {"network": "board", "games": 4, "hidden": (8,), "trunk_width": 4, "n_step": 2}
)


def tiny_run(folder="run", base=TINY, **changes):
    """Trains, and returns the checkpoint, with the progress and notices as extra keys."""
    seen, said = [], []
    train(replace(base, **changes), Path(folder), seen.append, say=said.append)
    return torch.load(Path(folder, "checkpoint.pt")) | {"progress": seen, "said": " ".join(said)}


def chunks_of_play(settings, count):
    """A learner whose two networks disagree, and some chunks that it played."""
    learner, rng = Learner(settings), np.random.default_rng(0)
    for parameter in (*learner.online.parameters(), *learner.target.parameters()):
        torch.nn.init.normal_(parameter, std=0.2)
    games = SelfPlay(settings, [12] * settings.games, learner.earlier_self, [], rng)
    games.env.games["turn"][:2] = 0, 357  # So that one game ends.

    def act():
        state = games.observe()
        return games.choose(
            state,
            learner.online.judge(state),
            explore(state, settings.epsilon, settings.temperature, rng),
        )

    turn, chunks = act(), []
    for _ in range(count):
        chunks.append(Chunk(turn.frame))
        for _ in range(settings.chunk_turns):
            outcome = games.step(turn.moves)
            turn = act()
            chunks[-1].add(reward(outcome, settings), outcome, turn.frame)
    return learner, chunks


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


def spy_on_method(monkeypatch, name, network="rows"):
    parts = SimpleNamespace(**METHODS[network]._asdict())
    monkeypatch.setitem(METHODS, network, parts)
    return spy(monkeypatch, parts, name)
