"""`luxkit check`"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from luxkit.api import check
from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.official import INSTALL_HINT, find_modules
from luxkit.arena.text import counted, one_line
from luxkit.submission.check import Report
from luxkit.submission.entries import find_entries
from luxkit.submission.trial import Trial
from luxkit.tui.flags import Positional, parse_flags
from luxkit.tui.output.text import note, print_json


@dataclass(frozen=True)
class CheckFlags:
    """Test that a submission will play, both as Kaggle loads it and under the official command-line
    referee (the CLI)."""

    archives: Positional[tuple[Path, ...]]
    """Archives, Python files, bots' folders, or a folder of those. Their code runs with your
    permissions."""
    python: str | None = None
    """The Python to run the submission with; by default this one."""
    quick: bool = False
    """Play only 45 turns, on the smallest map."""
    json: bool = False
    """Print each report as a line of JSON."""


def main(args: Sequence[str]) -> int:
    flags = parse_flags(CheckFlags, args)
    if not flags.archives:
        raise LuxkitError("check needs a submission; try luxkit check submission.tar.gz")
    archives = [archive for path in flags.archives for archive in _submissions_at(path)]
    if archives == list(flags.archives[:1]):
        return 0 if _check_one(archives[0], flags) else 1
    passed = sum(_check_among_others(archive, flags) for archive in archives)
    note(f"{passed} of {len(archives)} passed.")
    return 0 if passed == len(archives) else 1


def _submissions_at(path: Path) -> list[Path]:
    is_collection = path.is_dir() and not (path / "main.py").exists()
    return list(find_entries(path).values()) if is_collection else [path]


def _check_among_others(archive: Path, flags: CheckFlags) -> bool:
    """Check one of several, so that an archive that does not unpack stops no other."""
    if not flags.json:
        print(one_line(f"== {archive}"), flush=True)
    try:
        return _check_one(archive, flags)
    except (LuxkitError, OSError) as error:
        if flags.json:
            print_json({"archive": str(archive), "passed": False, "error": str(error)})
        else:
            print(one_line(f"FAULT: {error}"))
        return False


def _check_one(archive: Path, flags: CheckFlags) -> bool:
    report = check(archive, python=flags.python, quick=flags.quick, on_trial=_note_trial)
    figures = report.as_json()
    if flags.json:
        print_json({"archive": str(archive), **figures})
    else:
        _print_figures(figures)
        if report.passed and not (flags.quick or find_modules()):
            print(f"The official referee was not used; to add it, {INSTALL_HINT}")
        print_findings(report)
        print(one_line(f"{archive} {report.describe()}."))
    return report.passed


def print_findings(report: Report) -> None:
    for finding, games in report.findings.items():
        where = f" [{'; '.join(game.describe() for game in sorted(games))}]" if games else ""
        print(one_line(f"{'FAULT' if finding.fatal else 'warning'}: {finding.cause}{where}"))
        print(f"  fix: {one_line(finding.fix)}")
    print(f"on Kaggle   {report.hosts['kaggle']}\nunder CLI   {report.hosts['cli']}")


def _note_trial(trial: Trial) -> None:
    turns = len(trial.replay.commands) if trial.replay else 0
    note(f"{trial.setting.describe()}: {trial.failure or 'played ' + counted(turns, 'turn')}")


def _print_figures(figures: dict[str, Any]) -> None:
    print(f"size        {math.ceil(figures['bytes'] / 1000):,} kB")
    if figures["startup"] is None:
        return
    print(f"start-up    {figures['startup']:.2f} s")
    print(f"worst turn  {1000 * figures['worst_turn']:.0f} ms")
    print(f"memory      {figures['memory'] / 2**20:.0f} MB")
    if turns := figures["network_turns"] + figures["fallback_turns"]:
        print(
            f"fallback    {figures['fallback_turns']} of {turns} turns were played by the rule bot"
        )
    else:
        print("fallback    not counted, as the archive has no luxkit network")
