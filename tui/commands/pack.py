"""`luxkit pack`"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from luxkit.api.submitting import FailedCheck, pack
from luxkit.arena.errors import LuxkitError
from luxkit.arena.text import one_line
from luxkit.submission.contents import Contents
from luxkit.tui.commands.check import print_findings
from luxkit.tui.flags import Positional, parse_flags
from luxkit.tui.output.text import note

_FILES_LISTED = 20


@dataclass(frozen=True)
class PackFlags:
    """Build a submission archive that plays on Kaggle and under the official command-line
    referee."""

    bot: Positional[str] = "dqn"
    """What to pack: dqn, rules, a .onnx policy, a run folder, or a folder with a main.py."""
    out: Path = Path("submission.zip")
    """The archive: .zip or .tar.gz. Only one that luxkit packed is replaced."""
    check: bool = True
    """Play a few short games with the archive first, and write it only if they go well."""


def main(args: Sequence[str]) -> None:
    flags = parse_flags(PackFlags, args)

    def show(contents: Contents) -> None:
        _print_contents(contents)
        if flags.check:
            note("Checking the archive in four short games...")

    try:
        packed = pack(flags.bot, flags.out, check=flags.check, on_gathered=show)
    except FailedCheck as error:
        print_findings(error.report)
        raise LuxkitError(
            f"{flags.out} was not written; fix the faults above, and pack again"
        ) from error
    if packed.report:
        print_findings(packed.report)
    for sentence in packed.origin:
        print(one_line(sentence))
    size = _size(packed.path.stat().st_size)
    print(one_line(f"Wrote {flags.out} ({size}). luxkit check tests it in full."))


def _print_contents(contents: Contents) -> None:
    """List what is packed and what is left out. A folder of many files gets one line."""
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
