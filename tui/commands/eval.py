"""`luxkit eval`"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from luxkit.api import games
from luxkit.arena.evaluation.series import Series
from luxkit.arena.text import counted
from luxkit.tui.flags import Positional, parse_flags
from luxkit.tui.output.meter import Meter
from luxkit.tui.output.standings import cross_table, duel_report
from luxkit.tui.output.text import note, print_json


@dataclass(frozen=True)
class EvalFlags:
    """Play many games between bots, and give their scores. Each map is played twice, with the sides
    swapped."""

    bots: Positional[tuple[str, ...]]
    """Two or more bots, of which every pair plays. Each is dqn, dqn-small, rules, greedy, random,
    idle, or the path of a run, policy, program or archive."""
    gauntlet: bool = False
    """Play only the first bot against each of the others."""
    maps: int | None = None
    """How many maps each pair plays: 48 by default, or up to 5,000 with --sprt."""
    size: int | None = None
    """One map size: 12, 16, 24 or 32. By default the maps take all four in turn."""
    seed: int = 0
    """The first map's seed; the rest count on from it."""
    turn_seconds: float = 3.0
    """Seconds that a program may take for each turn. Built-in bots and policies have no limit."""
    overage: float = 60.0
    """Extra seconds that a program may use over a whole game, when turns run late."""
    sprt: bool = False
    """Stop as soon as a sequential test (SPRT) can tell whether the first bot is the better."""
    elo: tuple[float, float] = (0.0, 35.0)
    """That test decides between an Elo lead of at most the first number and one of at least the
    second, with 5% errors either way."""
    out: Path | None = None
    """The file that keeps the results, as JSON Lines; by default one under evals/, named after the
    bots."""
    save_losses: bool = False
    """Save a replay of each game that the first bot loses, beside that file."""
    jobs: int = 0
    """Cores to use; 0 means all."""
    scheduler: str | None = None
    """Play on a Dask cluster, such as tcp://127.0.0.1:8786."""
    json: bool = False
    """Print a line of JSON for each pair."""


def main(args: Sequence[str]) -> None:
    options = dict(vars(flags := parse_flags(EvalFlags, args)))
    del options["json"]
    with Meter("games") as meter:
        series = games.play_series(
            **options, on_start=lambda path: note(f"Games are kept in {path}"), report=meter.show
        )
    summaries = series.summaries()
    _note_origin(series, sum(summary["reused"] for summary in summaries))
    if flags.json:
        for summary in summaries:
            print_json(summary)
        return
    console = Console(highlight=False)
    for pairing in series.pairings:
        console.print(duel_report(pairing))
    if len(summaries) > 1:
        console.print(cross_table(summaries))


def _note_origin(series: Series, reused: int) -> None:
    programs = any(not entry.in_process for entry in series.bots)
    caveat = "; games with programs are never reused" if programs else ""
    note(f"Reused {counted(reused, 'stored game')}{caveat}.")
    if warning := series.warning():
        note(warning)
