"""Goes through games once, and keeps the little that a report needs of each."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from luxkit.arena.match.results import Result
from luxkit.arena.replay import Replay
from luxkit.arena.replay.privacy import public_name
from luxkit.arena.replay.shelf import Shelf, Shelved
from luxkit.arena.review.calibration import Forecasts
from luxkit.arena.review.critic import find_critic, forecast
from luxkit.arena.review.habits import Habits, habits_of
from luxkit.tui.output.text import note
from luxkit.tui.report.sources import Source

TURNS_A_FORECAST = 10
_GAMES_A_NOTE = 100


class Surveyed(NamedTuple):
    """Pairs are by team."""

    name: str
    watch: str
    first: int
    """Those three are as in `Source`."""
    names: list[str]
    result: Result
    habits: list[Habits]
    forecasts: Forecasts
    shelf: Shelf
    shelved: Shelved

    def replay(self) -> Replay:
        return self.shelf.take(self.shelved)


def survey(sources: Iterable[Source]) -> list[Surveyed]:
    shelf, critic, games = Shelf(), find_critic(), []
    for name, replay, watch, first in sources:
        states, result = replay.states(), replay.result
        some = states[: max(result.turns, 1) : TURNS_A_FORECAST].copy()
        lead, won = some["tile_count"] @ [1, -1], np.full(len(some), result.score(0))
        forecasts = Forecasts(some["turn"].copy(), lead, forecast(critic, some)[0], won)
        about = list(map(public_name, replay.names)), result, habits_of(states, replay.mistakes)
        games.append(Surveyed(name, watch, int(first), *about, forecasts, shelf, shelf.put(replay)))
        if len(games) % _GAMES_A_NOTE == 0:
            note(f"Read {len(games):,} games so far...")
    return games
