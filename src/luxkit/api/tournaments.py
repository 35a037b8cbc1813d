"""Running a class's tournament."""

import math
import sys
from collections.abc import Callable
from pathlib import Path

from luxkit.api.games import map_seeds
from luxkit.arena.errors import LuxkitError
from luxkit.arena.evaluation.games import GameRecord
from luxkit.arena.evaluation.identity import CODE
from luxkit.arena.evaluation.results_file import read_results
from luxkit.arena.evaluation.workers import Workers
from luxkit.arena.files import (
    PathLike,
    check_replaceable,
    expand_path,
    has_receipt,
    write_with_receipt,
)
from luxkit.arena.maps import check_map
from luxkit.arena.match.bots import Bot, sizes_for
from luxkit.arena.match.referee import both_seats
from luxkit.arena.match.time_control import TimeControl
from luxkit.arena.review.page import SCRIPT_FILE, STYLE_FILE, write_player
from luxkit.arena.text import one_line
from luxkit.arena.warm_up import warm_up
from luxkit.submission.entries import find_entries
from luxkit.submission.tournament.admission import Fault, check_entry, copy_entry
from luxkit.submission.tournament.games import RoundRobin
from luxkit.submission.tournament.site import front_page
from luxkit.submission.tournament.standings import Standings, as_csv, placings_of

_INDEX, _TABLE, _RESULTS = "index.html", "standings.csv", "results.jsonl"


def tournament(
    folder: PathLike,
    out: PathLike,
    *,
    maps: int = 8,
    size: int | None = None,
    seed: int = 0,
    turn_seconds: float = 3.0,
    overage: float = 60.0,
    stderr: bool = False,
    jobs: int = 0,
    scheduler: str | None = None,
    say: Callable[[str], None] = lambda text: print(text, file=sys.stderr),
    report: Callable[[int, int], None] = lambda *_: None,
) -> Standings:
    """Check the submissions in `folder`, play a round robin, and write a site in `out`.

    Their code is run, as you. Games that `out` already holds are not played again. `say` is told
    each entry's verdict, and `report` the games played so far and the total.
    """
    site, clock = expand_path(out), TimeControl(turn_seconds, overage)
    paths = find_entries(expand_path(folder), ignore=site)
    if expand_path(folder).resolve().is_relative_to(site.resolve()):
        raise LuxkitError("the site would publish the submissions; give --out another folder")
    check_map(seed, size)
    seeds = map_seeds(seed, maps, max(math.comb(len(paths), 2), 1))
    stored = _stored_games(site, stderr)
    warm_up()
    with Workers(scheduler, jobs, processes=True) as workers:
        copies = {name: copy_entry(name, path, stderr) for name, path in paths.items()}
        entries, faults = _admit(copies, stored, clock, jobs, say)
        fixtures = both_seats(seeds, sizes_for(entries, size))
        series = RoundRobin(entries, fixtures, clock, keeps_stderr=stderr)
        series.play(site / _RESULTS, workers, report)
    placings = placings_of(series)
    forfeits = {name: f"{fault.cause}; {fault.fix}" for name, fault in faults.items()}
    public = {name: f"{fault.public_cause}; {fault.fix}" for name, fault in faults.items()}
    write_player(site)
    write_with_receipt(site / _TABLE, as_csv(placings, public))
    write_with_receipt(site / _INDEX, front_page(series, placings, forfeits if stderr else public))
    reused = sum(len(pairing.reused) for pairing in series.pairings)
    return Standings(placings, forfeits, site / _INDEX, reused)


def _stored_games(site: Path, stderr: bool) -> list[GameRecord]:
    """Read the games of earlier runs. Raises LuxkitError if the site cannot be written there."""
    for name in (_INDEX, _TABLE, SCRIPT_FILE, STYLE_FILE):
        check_replaceable(site / name, has_receipt)
    stored = read_results(site / _RESULTS) if (site / _RESULTS).exists() else []
    if not stderr and any(text for game in stored for text in game.stderr):
        raise LuxkitError(f"{site} holds the bots' stderr; add --stderr, or give another --out")
    return stored


def _admit(
    copies: dict[str, Bot | Fault],
    stored: list[GameRecord],
    clock: TimeControl,
    jobs: int,
    say: Callable[[str], None],
) -> tuple[list[Bot], dict[str, Fault]]:
    """Split the entries into those that play and those that forfeit."""
    current = [game for game in stored if game.code == CODE and game.clock == clock]
    admitted_before = {side.digest for game in current for side in (game.a, game.b)}
    entries, forfeits = [], {}
    for name, copy in copies.items():
        if isinstance(copy, Fault):
            fault: Fault | None = copy
        else:
            fault = None if copy.digest in admitted_before else check_entry(copy, clock, jobs)
        if fault and fault.forfeits:
            forfeits[name] = fault
            say(one_line(f"{name} forfeits: {fault.cause}; {fault.fix}"))
        elif isinstance(copy, Bot):
            entries.append(copy)
            warning = f", but fails on Kaggle: {fault.cause}" if fault else ""
            say(one_line(f"{name} plays{warning}"))
    if len(entries) < 2:
        raise LuxkitError(
            "a tournament needs two entries that play; add some, or fix those that forfeit"
        )
    return entries, forfeits
