"""Packing a submission, and checking one."""

import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import PathLike, expand_path
from luxkit.arena.match.bots import find_bot
from luxkit.arena.warm_up import warm_up
from luxkit.submission.archive import archive_bytes, check_destination, write_archive
from luxkit.submission.check import Report, check_archive
from luxkit.submission.contents import Contents
from luxkit.submission.pack import gather
from luxkit.submission.trial import Trial
from luxkit.trainer.run.origin import origin_of


class FailedCheck(LuxkitError):
    def __init__(self, out: Path, report: Report) -> None:
        assert report.fault
        super().__init__(f"{out} was not written: {report.fault.cause}; {report.fault.fix}")
        self.report = report


@dataclass(frozen=True, repr=False)
class Packed(os.PathLike[str]):
    """It stands for its path, and so is a BOT."""

    path: Path
    files: list[str]
    left_out: dict[str, str]
    """Why, by name."""
    report: Report | None
    origin: list[str]
    """Sentences on what a policy was started from, for giving credit."""

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        checked = f"; {self.report.describe()}" if self.report else ""
        return f"<{self.path}: {len(self.files)} files, {len(self.left_out)} left out{checked}>"


def pack(
    bot: PathLike = "dqn",
    out: PathLike = "submission.zip",
    *,
    check: bool = True,
    on_gathered: Callable[[Contents], None] = lambda _: None,
) -> Packed:
    """Write a bot as a submission archive.

    With `check`, it plays a few short games first, and writes only an archive that passes.
    """
    check_destination(path := expand_path(out))
    contents = gather(found := find_bot(os.fspath(bot)))
    on_gathered(contents)
    content = archive_bytes(contents.files, path.name)
    report = _quick_check(content, path) if check else None
    write_archive(path, content)
    return Packed(path, sorted(contents.files), contents.left_out, report, origin_of(found))


def check(
    archive: PathLike,
    *,
    python: PathLike | None = None,
    quick: bool = False,
    on_trial: Callable[[Trial], None] = lambda _: None,
) -> Report:
    """Plays it as Kaggle and the official CLI would. Its code is run, as you."""
    warm_up()
    return check_archive(expand_path(archive), os.fspath(python or sys.executable), quick, on_trial)


def _quick_check(content: bytes, out: Path) -> Report:
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, out.name)
        draft.write_bytes(content)
        report = check(draft, quick=True)
    if not report.passed:
        raise FailedCheck(out, report)
    return report
