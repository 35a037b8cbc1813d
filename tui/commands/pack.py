"""`luxkit pack`"""

import itertools
import math
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from luxkit.arena.errors import LuxkitError
from luxkit.arena.jit.warm_up import warm_up
from luxkit.arena.match.bots import find_bot
from luxkit.submission.archive import archive_bytes, check_destination, write_archive
from luxkit.submission.check import check_archive
from luxkit.submission.contents import Contents
from luxkit.submission.pack import gather
from luxkit.tui.commands.check import print_findings
from luxkit.tui.flags import Positional, parse_flags
from luxkit.tui.output.text import note, one_line

_FILES_LISTED = 20


@dataclass(frozen=True)
class Pack:
    """Build a submission that plays under the CLI referee and on Kaggle."""

    bot: Positional[str] = "dqn"
    """dqn, rules, a policy, a run folder, or a folder with a main.py."""
    out: Path = Path("submission.zip")
    """The archive: .zip or .tar.gz. Only one that luxkit packed is replaced."""
    check: bool = True
    """Play a few short games with the archive first, and write it only if they go well."""


def main(args: Sequence[str]) -> None:
    flags = parse_flags(Pack, args)
    check_destination(flags.out)
    contents = gather(find_bot(flags.bot))
    _print_contents(contents)
    content = archive_bytes(contents.files, flags.out.name)
    if flags.check:
        _check(content, flags.out)
    write_archive(flags.out, content)
    print(one_line(f"Wrote {flags.out} ({_size(len(content))}). luxkit check tests it in full."))


def _check(content: bytes, out: Path) -> None:
    warm_up()
    note("Checking the archive in four short games...")
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, out.name)
        draft.write_bytes(content)
        report = check_archive(draft, quick=True)
    print_findings(report)
    if not report.passed:
        raise LuxkitError(f"{out} was not written; mend the faults above")


def _print_contents(contents: Contents) -> None:
    """A folder of many files gets one line."""
    for top, group in itertools.groupby(sorted(contents.files), lambda name: name.split("/")[0]):
        sizes = {name: len(contents.files[name]) for name in group}
        if len(sizes) > _FILES_LISTED:
            sizes = {f"{top}/, {len(sizes)} files": sum(sizes.values())}
        for name, size in sizes.items():
            print(one_line(f"packed      {name} ({_size(size)})"))
    for name, reason in contents.left_out.items():
        print(one_line(f"left out    {name}: {reason}"))


def _size(size: int) -> str:
    return f"{math.ceil(size / 1000):,} kB"
