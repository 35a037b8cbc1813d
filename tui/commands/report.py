"""`luxkit report`"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import check_replaceable, has_receipt
from luxkit.arena.jit.warm_up import warm_up
from luxkit.arena.text import counted
from luxkit.trainer.run.curves import find_runs
from luxkit.tui.flags import Positional, parse_flags
from luxkit.tui.output.text import note
from luxkit.tui.report.document import Section, save, show
from luxkit.tui.report.games import games_section
from luxkit.tui.report.honesty import honesty_section
from luxkit.tui.report.runs import runs_section
from luxkit.tui.report.sources import Games
from luxkit.tui.report.survey import survey


@dataclass(frozen=True)
class Report:
    """Draw the curves of runs, or find what sets a bot's lost games apart."""

    paths: Positional[tuple[Path, ...]]
    """Runs, files of luxkit eval, replays, or folders and archives of those."""
    out: Path | None = None
    """Write report.md in this folder, with its pictures, CSV tables and games."""
    bot: str | None = None
    """Whose games to look at, by its name in them; by default the most common."""
    calibration: bool = False
    """Also measure how well the review's chance to win foretold these games."""


def main(args: Sequence[str]) -> int:
    flags = parse_flags(Report, args)
    if not flags.paths:
        raise LuxkitError("name one or more runs, evaluation files or replays")
    if flags.out:
        check_replaceable(flags.out / "report.md", has_receipt)
    by_path = {path: find_runs(path) for path in flags.paths}
    runs = {run.resolve(): run for found in by_path.values() for run in found}
    games = Games([path for path, found in by_path.items() if not found])
    sections = [runs_section(list(runs.values()))] if runs else []
    if not all(by_path.values()):
        sections += _about_games(games, flags)
    show(sections)
    if flags.out and sections:
        note(f"Wrote {', '.join(save(sections, flags.out))} in {flags.out}")
    return int(games.some_unread)


def _about_games(games: Games, flags: Report) -> Iterator[Section]:
    warm_up()
    surveyed = survey(games)
    gaps = [f"{counted(count, 'game')} left out: {why}." for why, count in games.left_out.items()]
    if not surveyed:
        if not games.some_unread:
            raise LuxkitError(" ".join(["there is no game to report on.", *gaps]))
        return
    section = games_section(surveyed, flags.bot)
    section.blocks[:0] = gaps
    yield section
    if flags.calibration:
        yield honesty_section(surveyed)
