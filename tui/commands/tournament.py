"""`luxkit tournament`"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from luxkit.api import tournament
from luxkit.arena.text import counted, one_line
from luxkit.submission.tournament.standings import Standings
from luxkit.tui.flags import Positional, parse_flags
from luxkit.tui.output.meter import Meter
from luxkit.tui.output.text import note, print_json


@dataclass(frozen=True)
class TournamentFlags:
    """Check a folder of submissions, play a round robin, and write a site. Repeat it to resume."""

    folder: Positional[Path]
    """A folder of submissions: archives, bots' folders and Python files. Their code runs with your
    permissions."""
    out: Path = Path("tournament")
    """The folder for the site, standings.csv and results.jsonl."""
    maps: int = 8
    """How many maps each pair plays, each twice with the sides swapped."""
    size: int | None = None
    """One map size: 12, 16, 24 or 32. By default the maps take all four in turn."""
    seed: int = 0
    """The first map's seed; the rest count on from it."""
    turn_seconds: float = 3.0
    """Seconds that an entry may take for each turn."""
    overage: float = 60.0
    """Extra seconds that it may use over a whole game, when turns run late."""
    stderr: bool = False
    """Publish what the entries write to stderr."""
    jobs: int = 0
    """Games at once; 0 means one for each core."""
    scheduler: str | None = None
    """Play on a Dask cluster, such as tcp://127.0.0.1:8786."""
    json: bool = False
    """Print a line of JSON for each entry."""


def main(args: Sequence[str]) -> None:
    options = asdict(flags := parse_flags(TournamentFlags, args))
    del options["json"]
    with Meter("games") as meter:
        standings = tournament(**options, say=note, report=meter.show)
    note(f"Reused {counted(standings.reused, 'stored game')}. The site is {standings.site}")
    if not flags.json:
        _print_standings(standings)
        return
    for placing in standings.placings:
        print_json(asdict(placing))
    for name, diagnosis in standings.forfeits.items():
        print_json({"name": name, "forfeit": diagnosis})


def _print_standings(standings: Standings) -> None:
    """The name comes last, so that neither its length nor its script moves a column."""
    line = "{:>4} {:>6} {:>14} {:>6} {:>13} {:>6}  {}".format
    print(line("rank", "rating", "95% interval", "score", "won-tied-lost", "failed", "entry"))
    for p in standings.placings:
        rating = f"{p.rating:+.0f}", f"{p.low:+.0f} to {p.high:+.0f}"
        record = f"{p.score:.1%}", f"{p.wins}-{p.ties}-{p.losses}", p.failures
        print(line(p.rank, *rating, *record, p.name))
    for name, diagnosis in standings.forfeits.items():
        print(one_line(f"forfeit  {name}: {diagnosis}"))
