"""`luxkit report`"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import check_replaceable, has_receipt
from luxkit.arena.match.bots import POLICIES, find_bot
from luxkit.arena.text import counted
from luxkit.arena.warm_up import warm_up
from luxkit.trainer.run.curves import find_runs
from luxkit.tui.flags import Positional, parse_flags
from luxkit.tui.output.text import note, print_error
from luxkit.tui.report.calibration import calibration_section
from luxkit.tui.report.document import Section, save, show
from luxkit.tui.report.games import games_section
from luxkit.tui.report.runs import runs_section
from luxkit.tui.report.slopes import slopes_section
from luxkit.tui.report.sources import Games
from luxkit.tui.report.survey import Survey


@dataclass(frozen=True)
class ReportFlags:
    """Draw the curves of runs, check a policy's Q-values, or find what costs a bot its games."""

    paths: Positional[tuple[Path, ...]]
    """Run folders, .onnx policies, results files of luxkit eval, replays, or folders and archives
    of those."""
    out: Path | None = None
    """Write report.md in this folder, with its pictures, CSV tables and games."""
    bot: str | None = None
    """The bot to report on, by its name in the games; by default the one that played most."""
    calibration: bool = False
    """Also measure how well the review's chance to win predicted these games."""
    all: bool = False
    """Examine every game, and compare with dqn on every map, however long it takes; by default a
    sample."""


def main(args: Sequence[str]) -> int:
    flags = parse_flags(ReportFlags, args)
    if not flags.paths:
        raise LuxkitError("name one or more runs, policies, evaluation files or replays")
    if flags.out:
        check_replaceable(flags.out / "report.md", has_receipt)
    policies = [path for path in flags.paths if _is_policy(path)]
    bots = [find_bot(str(path)) for path in policies]
    by_path = {path: find_runs(path) for path in flags.paths if path not in policies}
    runs = {run.resolve(): run for found in by_path.values() for run in found}
    sections = [runs_section(list(runs.values()))] if runs else []
    sections += [slopes_section(bots)] if bots else []
    is_whole = True
    if others := [path for path, found in by_path.items() if not found]:
        warm_up()
        is_whole = _add_games(Games(others), flags, sections)
    show(sections)
    if flags.out and sections:
        note(f"Wrote {', '.join(save(sections, flags.out))} in {flags.out}")
    return int(not is_whole)


def _is_policy(path: Path) -> bool:
    return path.suffix.lower() == ".onnx" or (str(path) in POLICIES and not path.exists())


def _add_games(games: Games, flags: ReportFlags, sections: list[Section]) -> bool:
    """Add the sections on games. False if a file was unreadable, or no game could be examined."""
    if not games.all:
        if games.unreadable:
            return False
        raise LuxkitError("there is no game to report on; name an evaluation that has played some")
    identity = games.roster.find(flags.bot)
    if flags.calibration:
        survey = Survey(games.all, None, flags.all)
    else:
        survey = Survey([g for g in games.all if identity in g.identities], identity, flags.all)
    sections.append(section := games_section(games, identity, survey.of, flags.all))
    if survey.of:
        section.blocks[1:1] = survey.remarks()
    else:
        print_error(" ".join(survey.remarks()))
    if games.unreadable:
        section.blocks.insert(0, f"{counted(games.unreadable, 'game')} left out: unreadable.")
    if flags.calibration:
        sections.append(calibration_section(survey.of))
    return bool(survey.of) and not games.unreadable
