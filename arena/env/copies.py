"""Copies games, without the unused ends of their arrays, which are most of their bytes."""

import numpy as np

from luxkit.arena.jit.kernel import Kernel
from luxkit.bot.game.record import layout, member
from luxkit.bot.game.state import MAX_CELLS, Game, cell_count

_SPANS = np.array(
    [
        (offset // 4 + start, length)
        for kind, offset, *_ in (layout(Game).fields or {}).values()
        for length in kind.shape[-1:] or (1,)
        for start in range(0, kind.itemsize // 4, length)
    ]
)
"""Where each number or row of a `Game` starts, and its length, in 32-bit words."""


def copy_of(games: np.ndarray, into: np.ndarray | None = None) -> np.ndarray:
    into = np.zeros(len(games), games.dtype) if into is None else into
    source, target = (batch.view(np.int32).reshape(len(games), -1) for batch in (games, into))
    copy_kernel(games, source, target, _SPANS)
    return into


@Kernel
def copy_kernel(games: np.ndarray, source: np.ndarray, to: np.ndarray, spans: np.ndarray) -> None:
    for index in range(len(games)):
        game = member(games, index)
        listed = max(game.n_units, game.n_tiles, game.n_deposits, 2)
        for span in range(len(spans)):
            start, length = spans[span, 0], spans[span, 1]
            end = start + min(length, cell_count(game) if length == MAX_CELLS else listed)
            old, new = source[index, start:end], to[index, start:end]
            for word in range(len(old)):
                new[word] = old[word]
