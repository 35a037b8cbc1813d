"""The pre-flight check: proves that an archive will play, whoever built it."""

import itertools
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from luxkit.arena.errors import LuxkitError
from luxkit.arena.evaluation.workers import Workers
from luxkit.arena.match.official import find_modules
from luxkit.arena.programs.archives import unpack
from luxkit.bot.game.constants import TURNS
from luxkit.submission.diagnosis import Finding, layout_findings, trial_findings
from luxkit.submission.trial import Route, Setting, Trial, run_trial

_QUICK_TURNS = 45
"""Through the first night."""


@dataclass
class Report:
    size: int
    """Bytes of the archive."""
    trials: list[Trial] = field(default_factory=list)
    findings: dict[Finding, list[Setting]] = field(default_factory=dict)
    """With the games that showed each."""

    @property
    def passed(self) -> bool:
        return not any(finding.fatal for finding in self.findings)

    def as_json(self) -> dict[str, Any]:
        timed = [trial.turn_seconds for trial in self.trials if trial.turn_seconds]
        return {
            "passed": self.passed,
            "bytes": self.size,
            "games": len(self.trials),
            "official": any(trial.setting.route == "official" for trial in self.trials),
            "startup": max((turns[0] for turns in timed), default=None),
            "worst_turn": max((max(turns[1:], default=0) for turns in timed), default=None),
            "memory": max((trial.memory for trial in self.trials), default=0),
            "network_turns": sum(trial.network_turns for trial in self.trials),
            "fallback_turns": sum(trial.fallback_turns for trial in self.trials),
            "findings": [
                {**finding._asdict(), "games": list(map(str, games))}
                for finding, games in self.findings.items()
            ],
        }


def check_archive(
    archive: Path,
    python: str = sys.executable,
    quick: bool = False,
    on_trial: Callable[[Trial], None] = lambda _: None,
) -> Report:
    """Raises LuxkitError for an archive that cannot even be unpacked."""
    if not (interpreter := shutil.which(os.path.expanduser(python))):
        raise LuxkitError(f"there is no Python at {python}; give --python an interpreter's path")
    with tempfile.TemporaryDirectory(prefix="luxkit-", ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch, "agent_files")
        folder.mkdir()
        unpack(archive, folder)
        report = Report(archive.stat().st_size, findings={f: [] for f in layout_findings(folder)})

        def play(setting: Setting, _: threading.Event) -> Trial:
            turns = _QUICK_TURNS if quick else TURNS
            return run_trial(folder, setting, os.path.abspath(interpreter), turns)

        with Workers() as workers:
            # Games are drawn one at a time, so a fatal finding spares the large ones.
            settings = itertools.takewhile(
                lambda s: report.passed or s.size == 12, _settings(quick)
            )
            for trial in workers.run(play, settings if report.passed else []):
                report.trials.append(trial)
                for finding in trial_findings(trial, folder):
                    report.findings.setdefault(finding, []).append(trial.setting)
                on_trial(trial)
    return report


def _settings(quick: bool) -> list[Setting]:
    routes: tuple[Route, ...] = ("pipe", "kaggle")
    sizes = (12,) if quick else (12, 32)
    settings = [Setting(route, size, team) for size in sizes for route in routes for team in (0, 1)]
    return settings if quick or not find_modules() else [*settings, Setting("official", 16, 0)]
