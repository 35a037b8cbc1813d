"""`luxkit pack`"""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import write_atomically
from luxkit.arena.jit.warm_up import warm_up
from luxkit.arena.match.bots import find_bot
from luxkit.submission.check import check_archive
from luxkit.submission.pack import build_archive
from luxkit.tui.commands.check import print_findings
from luxkit.tui.flags import parse_flags
from luxkit.tui.output.text import note, one_line


@dataclass(frozen=True)
class Pack:
    """Build a submission that plays under the CLI referee and on Kaggle."""

    bot: Positional[str] = "dqn"
    """dqn, rules, a policy, a run folder, or a folder with a main.py."""
    out: Path = Path("submission.zip")
    """The archive: .zip or .tar.gz."""
    check: bool = True
    """Play a few short games with the archive first, and write it only if they go well."""


def main(args: Sequence[str]) -> None:
    flags = parse_flags(Pack, args)
    content = build_archive(find_bot(flags.bot), flags.out.name)
    if flags.check:
        warm_up()
        note("Checking the archive in four short games...")
        with tempfile.TemporaryDirectory() as folder:
            draft = Path(folder, flags.out.name)
            draft.write_bytes(content)
            report = check_archive(draft, quick=True)
        print_findings(report)
        if not report.passed:
            raise LuxkitError(f"{flags.out} was not written; mend the faults above")
    write_atomically(flags.out, content)
    print(
        one_line(
            f"Wrote {flags.out} ({len(content) / 1000:,.0f} kB). luxkit check tests it in full."
        )
    )
