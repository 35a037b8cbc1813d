"""Reads recorded games as the decisions that the network would have faced."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch

from luxkit.arena.env.decisions import Moves, observe
from luxkit.arena.env.imitation import recognise
from luxkit.arena.replay import Replay
from luxkit.trainer.demos.library import Demonstration, Library
from luxkit.trainer.frames import Frame
from luxkit.trainer.learner import Exported

_HELD_OUT_GAMES = 48
_DECISIONS_A_GAME = 600
"""About how many are drawn from each game, so that large maps do not crowd out small ones."""


def held_out(library: Library) -> list[Frame]:
    """Decisions from games that are never trained on."""
    rng = np.random.default_rng(0)
    return [some_decisions(game, rng) for game in islice(library.held_out(), _HELD_OUT_GAMES)]


@torch.no_grad()
def agreement(network: Exported, frames: Sequence[Any]) -> float | None:
    """The share of decisions in which the network's best action is the demonstrated one."""
    hits = [network.table(frame).argmax(1) == frame.action for frame in frames]
    return torch.cat(hits).float().mean().item() if hits else None


def recorded_moves(replay: Replay, turns: Sequence[int]) -> Moves:
    """The commands of `turns`, for a batch that holds the state of each."""
    rows, starts = replay.command_rows
    parts = [rows[starts[turn] : starts[turn + 1]] for turn in turns]
    return Moves(np.concatenate(parts), np.repeat(np.arange(len(parts)), list(map(len, parts))))


def some_decisions(demonstration: Demonstration, rng: np.random.Generator) -> Frame:
    replay, teams = demonstration
    busy = 3 + 1.3 * len(replay.command_rows[0]) / replay.result.turns
    count = min(round(_DECISIONS_A_GAME / busy) + 1, replay.result.turns)
    turns = sorted(rng.choice(replay.result.turns, count, replace=False).tolist())
    games = replay.states(turns)
    seen = observe(games, (2 * np.arange(count)[:, None] + teams).ravel())
    return Frame.of(seen, *recognise(games, seen, recorded_moves(replay, turns)))
