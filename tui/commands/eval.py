"""`luxkit eval`"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from luxkit.arena.errors import LuxkitError
from luxkit.arena.evaluation.statistics import Sprt
from luxkit.arena.evaluation.tournament import Tournament
from luxkit.arena.evaluation.workers import Workers
from luxkit.arena.jit.warm_up import warm_up
from luxkit.arena.maps import check_map
from luxkit.arena.match.bots import find_bot
from luxkit.arena.match.referee import both_seats
from luxkit.arena.programs.player import TimeControl
from luxkit.bot.game.constants import MAP_SIZES
from luxkit.tui.flags import Positional, parse_flags
from luxkit.tui.output.meter import Meter
from luxkit.tui.output.standings import cross_table, duel_report, ratings
from luxkit.tui.output.text import note, print_json

_DEFAULT_MAPS, _SPRT_MAPS, _MOST_MAPS = 48, 5000, 1_000_000


@dataclass(frozen=True)
class Eval:
    """Measure bots against each other, on each map from both seats. Repeat it to resume."""

    bots: Positional[tuple[str, ...]]
    """Two or more BOTs; every pair plays."""
    maps: int | None = None
    """Maps for each pair: 48 by default, and at most 5,000 with --sprt."""
    size: int | None = None
    """One map size; by default all four in rotation."""
    seed: int = 0
    """The first map's seed; the rest count on from it."""
    turn_seconds: float = 3.0
    """A program's time for each turn."""
    overage: float = 60.0
    """Its pool of extra seconds for a whole game."""
    sprt: bool = False
    """Stop a duel as soon as a sequential test knows whether the first bot is better."""
    elo: tuple[float, float] = (0.0, 35.0)
    """The two Elo gaps that the test tells apart, with 5% errors either way."""
    out: Path | None = None
    """The JSON Lines file of games; by default one under evals/, named after the bots."""
    save_losses: bool = False
    """Save a replay of each game that the first bot loses, beside that file."""
    jobs: int = 0
    """Cores to use; 0 means all."""
    scheduler: str | None = None
    """Play on a Dask cluster, such as tcp://127.0.0.1:8786."""
    json: bool = False
    """Print a line of JSON for each pair."""


def main(args: Sequence[str]) -> None:
    flags = parse_flags(Eval, args)
    tournament = _plan(flags)
    path = flags.out or tournament.default_results_path()
    warm_up()
    note(f"Games are kept in {path}")
    with Workers(flags.scheduler, flags.jobs) as workers, Meter("games") as meter:
        tournament.play(path, workers, meter.show)
    summaries = [pairing.summary() for pairing in tournament.pairings]
    if flags.json:
        rated = ratings(summaries)
        for summary in summaries:
            print_json({**summary, "ratings": [rated[summary["a"]], rated[summary["b"]]]})
        return
    console = Console(highlight=False)
    for pairing in tournament.pairings:
        console.print(duel_report(pairing))
    if len(summaries) > 1:
        console.print(cross_table(summaries))


def _plan(flags: Eval) -> Tournament:
    if len(flags.bots) < 2:
        raise LuxkitError("eval needs two or more bots; try luxkit eval dqn rules")
    if flags.sprt and len(flags.bots) > 2:
        raise LuxkitError("--sprt tests a duel; name exactly two bots")
    maps = (_SPRT_MAPS if flags.sprt else _DEFAULT_MAPS) if flags.maps is None else flags.maps
    if not 0 < maps <= _MOST_MAPS or flags.jobs < 0:
        raise LuxkitError(f"give --maps from 1 to {_MOST_MAPS:,}, and --jobs of 0 or more")
    check_map(flags.seed, flags.size)
    fixtures = both_seats(
        range(flags.seed, flags.seed + maps), [flags.size] if flags.size else MAP_SIZES
    )
    clock, sprt = (
        TimeControl(flags.turn_seconds, flags.overage),
        Sprt(*flags.elo) if flags.sprt else None,
    )
    return Tournament(
        [find_bot(name) for name in flags.bots], fixtures, clock, sprt, flags.save_losses
    )
