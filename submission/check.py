"""The pre-flight check: proves that a submission will play, whoever built it."""

import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from luxkit.arena.errors import LuxkitError
from luxkit.arena.evaluation.workers import Workers
from luxkit.arena.match.official import find_modules
from luxkit.arena.match.time_control import TimeControl
from luxkit.arena.programs.environment import private_folders
from luxkit.bot.game.constants import TURNS
from luxkit.submission.diagnosis import (
    Finding,
    fault_of,
    layout_findings,
    rejection_warnings,
    warnings_of,
)
from luxkit.submission.stage import Stage
from luxkit.submission.trial import HOSTS, Host, Route, Setting, Trial, run_trial

Verdict = Literal["plays", "fails", "not tried"]

_QUICK_TURNS = 45
"""Through the first night."""


@dataclass(repr=False)
class Report:
    size: int
    """Bytes of the archive."""
    trials: list[Trial] = field(default_factory=list)
    findings: dict[Finding, list[Setting]] = field(default_factory=dict)
    """With the games that showed each."""
    hosts: dict[Host, Verdict] = field(default_factory=lambda: dict.fromkeys(HOSTS, "not tried"))

    @property
    def fault(self) -> Finding | None:
        """The first fatal finding. A submission is for Kaggle, so none under the CLI is one."""
        return next((finding for finding in self.findings if finding.fatal), None)

    @property
    def passed(self) -> bool:
        return self.fault is None

    def describe(self) -> str:
        if not self.passed:
            return "FAILS the check"
        return "will play" if self.hosts["cli"] == "plays" else "will play on Kaggle"

    def __repr__(self) -> str:
        found = "".join(f"; {finding.cause}" for finding in self.findings)
        return f"<{self.describe()}, after {len(self.trials)} games{found}>"

    def add(self, trial: Trial, stage: Stage) -> None:
        host, fault = trial.setting.host, fault_of(trial, stage)
        self.trials.append(trial)
        self.hosts[host] = "fails" if fault or self.hosts[host] == "fails" else "plays"
        for finding in [fault] if fault else warnings_of(trial):
            self.findings.setdefault(finding, []).append(trial.setting)

    def is_worth_playing(self, setting: Setting) -> bool:
        """Whether to play this game. After a fault, the large ones are left out."""
        return setting.size == 12 or (self.passed and self.hosts[setting.host] != "fails")

    def as_json(self) -> dict[str, Any]:
        timed = [trial.turn_seconds for trial in self.trials if trial.turn_seconds]
        return {
            "passed": self.passed,
            "hosts": self.hosts,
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
    *,
    clock: TimeControl | None = None,
    isolated: bool = False,
    jobs: int = 0,
) -> Report:
    """Play a submission under each host, and report what is wrong with it.

    `archive` may also be a folder or a Python file. Raises LuxkitError if it does not unpack. If
    `isolated`, each game has its own copy, home folder and temporary folder.
    """
    interpreter = _interpreter(python)
    with tempfile.TemporaryDirectory(prefix="luxkit-", ignore_cleanup_errors=True) as scratch:
        stage = Stage.of(archive, Path(scratch), interpreter)
        stage = replace(stage, clock=clock or stage.clock)
        report = Report((stage.packed if archive.is_dir() else archive).stat().st_size)
        report.findings = {finding: [] for finding in layout_findings(stage.for_cli)}
        if not report.passed:
            report.hosts["kaggle"] = "fails"
            return report

        def play(setting: Setting, _: threading.Event) -> Trial:
            turns = _QUICK_TURNS if quick else TURNS
            if isolated:
                return _isolated_trial(archive, stage, setting, turns)
            return run_trial(stage, setting, turns)

        with Workers(count=jobs) as workers:
            for trial in workers.run(play, filter(report.is_worth_playing, _settings(quick))):
                report.add(trial, stage)
                on_trial(trial)
    sound = [trial for trial in report.trials if report.hosts[trial.setting.host] == "plays"]
    report.findings |= rejection_warnings(sound)
    return report


def _isolated_trial(archive: Path, shared: Stage, setting: Setting, turns: int) -> Trial:
    """Play on a stage of its own. Its stderr names the shared one, so that findings merge."""
    with tempfile.TemporaryDirectory(prefix="luxkit-", ignore_cleanup_errors=True) as scratch:
        stage = Stage.of(archive, Path(scratch), shared.python)
        stage = replace(stage, clock=shared.clock, variables=private_folders(stage.root))
        trial = run_trial(stage, setting, turns)
    return replace(trial, stderr=trial.stderr.replace(str(stage.root), str(shared.root)))


def _interpreter(python: str) -> str:
    """Return the interpreter's own path. `python` may be a name on the PATH, or a wrapper."""
    if python == sys.executable:
        return python
    script = "import sys; assert sys.version_info >= (3, 7); print(sys.executable)"
    try:
        said = subprocess.run(
            [os.path.expanduser(python), "-c", script],
            input=b"",
            capture_output=True,
            timeout=60,
            check=True,
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise LuxkitError(
            f"there is no Python 3.7 or later at {python}; give --python an interpreter's path"
        ) from error
    return os.fsdecode(said.stdout.strip())


def _settings(quick: bool) -> list[Setting]:
    routes: tuple[Route, ...] = ("kaggle", "pipe")
    sizes = (12,) if quick else (12, 32)
    settings = [Setting(route, size, team) for size in sizes for route in routes for team in (0, 1)]
    return settings if quick or not find_modules() else [*settings, Setting("official", 16, 0)]
