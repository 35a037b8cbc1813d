"""Chooses which of an evaluation's games to examine, when there are too many for all."""

import itertools
import random
from collections.abc import Sequence

from luxkit.arena.evaluation.games import GameRecord
from luxkit.tui.report.sources import ListedGame

_ALWAYS_EXAMINED, _SECONDS = 100, 25
_SECONDS_PER_TURN, _SECONDS_PER_CELL_TURN = 2e-4, 2e-7
"""What examining a game costs, beyond playing it."""


def sample(games: Sequence[ListedGame], identity: str | None) -> list[ListedGame]:
    """Return a random part of `games` that takes about half a minute, and always the same part.

    With an `identity`, that bot's losses and wins are drawn in turn, so that the rarer are seen.
    Without one the sample is uniform, and has at least a hundred games.
    """
    if len(games) <= _ALWAYS_EXAMINED:
        return list(games)
    order = random.Random(0).sample(games, len(games))
    order, fewest = (_in_turn(order, identity), 2) if identity else (order, _ALWAYS_EXAMINED)
    spent = itertools.takewhile(lambda s: s <= _SECONDS, itertools.accumulate(map(_seconds, order)))
    return order[: max(len(list(spent)), fewest)]


def _in_turn(games: list[ListedGame], identity: str) -> list[ListedGame]:
    """Order the games as a loss, a win, a loss and so on, and then the ties."""
    by_score: dict[float, list[ListedGame]] = {0: [], 1: [], 0.5: []}
    for game in games:
        by_score[game.result.score(game.identities.index(identity))].append(game)
    pairs = itertools.zip_longest(by_score[0], by_score[1])
    return [*(game for pair in pairs for game in pair if game), *by_score[0.5]]


def _seconds(game: ListedGame) -> float:
    """Estimate from the record, and not from a clock, so that a report repeats."""
    assert isinstance(game.origin, GameRecord)
    playing = 0 if game.file else sum(game.origin.mean_turn)
    cells = game.result.size * game.result.height
    return game.result.turns * (playing + _SECONDS_PER_TURN + _SECONDS_PER_CELL_TURN * cells)
