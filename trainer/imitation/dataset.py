"""Recorded games as planes and labels, for imitation with a model of one's own."""

import zlib
from collections import Counter
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from luxkit.arena.env.boards import draw_games
from luxkit.arena.env.cells import NO_LABEL, CellView
from luxkit.arena.errors import LuxkitError
from luxkit.arena.replay import Replay
from luxkit.bot.features.cells import PLANES, team_view
from luxkit.trainer.imitation.library import Library
from luxkit.trainer.imitation.recorded import recorded_moves


class Positions(torch.utils.data.Dataset[tuple[Tensor, Tensor]]):
    """Each turn in which a teacher had a choice: [plane, y, x], and [unit or tile, y, x] actions.

    A cell with nobody to act has the label -100. Positions are kept compressed.
    """

    def __init__(self, library: Library, size: int, held_out: bool) -> None:
        self.size, self._packed, sizes = size, list[tuple[int, bytes]](), Counter[str]()
        for replay, teams in library.held_out() if held_out else library.training():
            sizes[f"{replay.result.size}x{replay.result.height}"] += 1
            if replay.result.size == replay.result.height == size:
                self._packed += chain.from_iterable(_pack(replay, team) for team in teams)
        if not self._packed:
            found = ", ".join(f"{count} of {shape}" for shape, count in sorted(sizes.items()))
            raise LuxkitError(
                f"no game is {size}x{size}; give another size ({found or 'no games'})"
            )

    def __len__(self) -> int:
        return len(self._packed)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        (team, packed), size = self._packed[index], self.size
        labels, planes = np.split(np.frombuffer(zlib.decompress(packed), np.int8), [2 * size**2])
        planes = team_view(planes.reshape(1, size, size, len(PLANES)), team)[0]
        return torch.from_numpy(planes), torch.tensor(labels.reshape(2, size, size)).long()

    def __repr__(self) -> str:
        return f"<{len(self):,} positions of {self.size}x{self.size}>"


def _pack(replay: Replay, team: int) -> list[tuple[int, bytes]]:
    turns = range(replay.result.turns)
    games = replay.states(turns)
    labels = CellView.of(games, team).labels(recorded_moves(replay, turns))
    return [
        (team, zlib.compress(actions.tobytes() + planes.tobytes(), 1))
        for actions, planes in zip(labels, draw_games(games, np.arange(len(games))), strict=True)
        if (actions != NO_LABEL).any()
    ]
