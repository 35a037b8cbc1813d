"""On a GPU, one pass of the board network serves the games of every thread.

However few its games, a pass is hundreds of small launches, for which threads would share the GIL.
"""

from itertools import accumulate

import torch

from luxkit.arena.env.decisions import Observation
from luxkit.trainer.board.frames import BoardJudgement, Sight
from luxkit.trainer.networks.board import BoardNetwork, Estimate
from luxkit.trainer.networks.grid import table_grid
from luxkit.trainer.parallel.threads import Threads


def is_worth_pooling(network: torch.nn.Module) -> bool:
    """On a CPU, each thread's own pass is what keeps its core busy."""
    return isinstance(network, BoardNetwork) and network.device.type != "cpu"


class OnePass:
    """Stands in for the network in one thread. All threads must make the same calls."""

    def __init__(self, network: BoardNetwork, threads: Threads, index: int) -> None:
        self._network, self._threads, self._index = network, threads, index

    def judge(self, seen: Observation) -> BoardJudgement:
        return self._network.judge(seen, self.estimate)

    def estimate(self, sight: Sight) -> Estimate:
        return self._threads.meet(self._index, self._estimate_all, sight)[self._index]

    def _estimate_all(self, sights: list[Sight]) -> list[Estimate]:
        advantage, owners, *by_game = self._network.estimate(_joined(sights))
        parts = (
            advantage.split([len(sight.rows) for sight in sights]),
            owners.split([len(sight.planes) for sight in sights]),
            *(each.split([len(sight.grid.shapes) for sight in sights]) for each in by_game),
        )
        return list(map(Estimate, *parts))


def _joined(sights: list[Sight]) -> Sight:
    rows, planes, here, there, grids = zip(*sights, strict=True)
    firsts = [0, *accumulate(2 * len(cells) for cells in planes[:-1])]
    here, there = (tuple(map(torch.add, places, firsts)) for places in (here, there))
    grid = table_grid(tuple(shape for grid in grids for shape in grid.shapes), rows[0].device)
    return Sight(torch.cat(rows), torch.cat(planes), torch.cat(here), torch.cat(there), grid)
