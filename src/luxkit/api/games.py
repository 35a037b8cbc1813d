"""Playing one game, or many."""

import math
import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from luxkit.arena.errors import LuxkitError
from luxkit.arena.evaluation.series import Series
from luxkit.arena.evaluation.statistics import Sprt
from luxkit.arena.evaluation.workers import Workers
from luxkit.arena.files import PathLike, expand_path
from luxkit.arena.maps import check_map, seed_or_random
from luxkit.arena.match.bots import find_bot, size_for, sizes_for
from luxkit.arena.match.provenance import signed
from luxkit.arena.match.referee import Fixture, Referee, both_seats
from luxkit.arena.match.time_control import TimeControl
from luxkit.arena.review.viewable import ViewableReplay
from luxkit.arena.warm_up import warm_up

_DEFAULT_MAPS, _SPRT_MAPS, _MAX_GAMES = 48, 5000, 1_000_000


def match(
    first: PathLike,
    second: PathLike,
    *,
    seed: int | None = None,
    size: int | None = None,
    turn_seconds: float = 3.0,
    overage: float = 60.0,
) -> ViewableReplay:
    """Play one game, with `first` as team 0. The seed, random unless given, picks the size."""
    clock, seed = TimeControl(turn_seconds, overage), seed_or_random(seed)
    check_map(seed, size)
    bots = [find_bot(os.fspath(name)) for name in (first, second)]
    size = size_for(bots, seed, size)
    players = [found.player(clock) for found in bots]
    warm_up(bots)
    with Referee(players, [Fixture(int(seed), size)]) as referee:
        referee.play()
    return ViewableReplay.of(signed(referee.replay(0, [found.name for found in bots]), bots))


@dataclass(frozen=True, repr=False)
class Evaluation:
    """From the side of `a`, with the keys of `luxkit eval --json`. Pairs are for `a` and `b`."""

    a: str
    b: str
    games: int
    score: float
    low: float
    high: float
    elo: float | None
    elo_low: float | None
    elo_high: float | None
    reused: int
    wins: int
    ties: int
    losses: int
    by_size: dict[int, dict[str, float]]
    tiles: list[float]
    failures: list[int]
    rejected: list[int]
    mean_turn: list[float]
    worst_turn: list[float]
    ratings: list[float]
    sprt: str | None = None

    def __repr__(self) -> str:
        failures = "; failures {}-{}".format(*self.failures) if any(self.failures) else ""
        return (
            f"<{self.a!r} scores {self.score:.1%} against {self.b!r} in {self.games:,} games "
            f"({self.low:.1%} to {self.high:.1%}){failures}>"
        )


def evaluate(
    a: PathLike,
    b: PathLike,
    *,
    maps: int | None = None,
    size: int | None = None,
    seed: int = 0,
    **options: Any,
) -> Evaluation:
    """Play each map from both seats, and return the scores. `options` are flags of `eval`."""
    (evaluation,) = _evaluations(play_series([a, b], maps=maps, size=size, seed=seed, **options))
    return evaluation


def gauntlet(bot: PathLike, *others: PathLike, **options: Any) -> list[Evaluation]:
    """Evaluate `bot` against each of the others on the same maps, with `evaluate`'s options."""
    return _evaluations(play_series([bot, *others], gauntlet=True, **options))


def _evaluations(played: Series) -> list[Evaluation]:
    if warning := played.warning():
        warnings.warn(warning, stacklevel=3)
    return [Evaluation(**summary) for summary in played.summaries()]


def play_series(
    bots: Sequence[PathLike],
    *,
    gauntlet: bool = False,
    maps: int | None = None,
    size: int | None = None,
    seed: int = 0,
    turn_seconds: float = 3.0,
    overage: float = 60.0,
    sprt: bool = False,
    elo: tuple[float, float] = (0.0, 35.0),
    out: PathLike | None = None,
    save_losses: bool = False,
    jobs: int = 0,
    scheduler: str | None = None,
    on_start: Callable[[Path], None] = lambda _: None,
    report: Callable[[int, int], None] = lambda *_: None,
) -> Series:
    """Play `luxkit eval`. `on_start` is told the results file, and `report` the games so far."""
    if len(bots) < 2:
        raise LuxkitError("eval needs two or more bots; try luxkit eval dqn rules")
    if sprt and len(bots) > 2 and not gauntlet:
        raise LuxkitError(
            "--sprt compares one pair of bots; name exactly two bots, or add --gauntlet"
        )
    maps = (_SPRT_MAPS if sprt else _DEFAULT_MAPS) if maps is None else maps
    seeds = map_seeds(seed, maps, len(bots) - 1 if gauntlet else math.comb(len(bots), 2))
    check_map(seed, size)
    clock, test = TimeControl(turn_seconds, overage), Sprt(*elo) if sprt else None
    found = [find_bot(os.fspath(name)) for name in bots]
    fixtures = both_seats(seeds, sizes_for(found, size))
    games = Series(found, fixtures, clock, test, save_losses, gauntlet)
    path = expand_path(out) if out else games.default_results_path()
    warm_up()
    on_start(path)
    with Workers(scheduler, jobs) as workers:
        games.play(path, workers, report)
    return games


def map_seeds(first: int, maps: int, pairings: int) -> range:
    """Return the maps' seeds. Raises LuxkitError if there would be too many games."""
    most = _MAX_GAMES // (2 * pairings)
    if not 0 < maps <= most:
        raise LuxkitError(f"give --maps from 1 to {most:,}; the limit is {_MAX_GAMES:,} games")
    check_map(first + maps - 1)
    return range(first, first + maps)
