"""Takes a copy of each entry, and finds out whether it can play."""

import builtins
import hashlib
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.bots import Bot
from luxkit.arena.match.time_control import TimeControl
from luxkit.arena.review.page import PAGE_FORMAT
from luxkit.submission.archive import as_archive
from luxkit.submission.check import check_archive
from luxkit.submission.diagnosis import Finding

_QUOTE = re.compile(r"(: | \().*", re.DOTALL)
"""The end of a finding's cause, where it quotes stderr."""


class Fault(NamedTuple):
    cause: str
    fix: str
    public_cause: str
    """The cause with nothing that the bot wrote to stderr."""
    forfeits: bool = True
    """False if the entry plays under the CLI, though it would fail on Kaggle."""


def copy_entry(name: str, path: Path, keeps_stderr: bool) -> Bot | Fault:
    """Return the entry as an archive in memory.

    Its digest covers all that its games and their pages depend on, beyond the referee's code.
    """
    try:
        content = as_archive(path)
    except (LuxkitError, OSError) as error:
        return _fault_in(error, path, path.name)
    identity = ascii((name, keeps_stderr, PAGE_FORMAT, hashlib.sha256(content).hexdigest()))
    digest = hashlib.sha256(identity.encode()).hexdigest()[:16]
    return Bot(name, "archive", Path("submission"), digest, content)


def check_entry(entry: Bot, clock: TimeControl, jobs: int) -> Fault | None:
    """Run the quick check on the copy, and return its first fatal finding."""
    assert entry.content is not None
    with tempfile.TemporaryDirectory(prefix="luxkit-", ignore_cleanup_errors=True) as scratch:
        (file := Path(scratch, "submission")).write_bytes(entry.content)
        try:
            report = check_archive(file, quick=True, clock=clock, isolated=True, jobs=jobs)
        except (LuxkitError, OSError) as error:
            return _fault_in(error, file, "the file")
    if not (fault := report.fault):
        return None
    public_cause = _without_stderr(fault) if report.trials else fault.cause
    return Fault(fault.cause, fault.fix, public_cause, report.hosts["cli"] != "plays")


def _fault_in(error: LuxkitError | OSError, path: Path, name: str) -> Fault:
    """Return the error as a fault, with `name` in place of the path."""
    if isinstance(error, OSError):
        cause = f"its files cannot be copied ({error.strerror or 'no reason was given'})"
        return Fault(cause, "check their names and permissions", cause)
    cause, _, fix = str(error).replace(str(path), name).rpartition("; ")
    return Fault(cause, fix, cause)


def _without_stderr(finding: Finding) -> str:
    """Return the cause without its quote, but with the name of a standard exception in it."""
    errors = (word for word in re.findall(r"\w+Error", finding.cause) if hasattr(builtins, word))
    return _QUOTE.sub("", finding.cause) + next((f" ({error})" for error in errors), "")
