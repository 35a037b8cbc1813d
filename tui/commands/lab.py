"""`luxkit lab`"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.text import Text

from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import check_replaceable, has_receipt
from luxkit.trainer.figures import save_figures, save_rows
from luxkit.trainer.lab import Name, run_experiment
from luxkit.tui.flags import Positional, parse_flags
from luxkit.tui.output.chart import draw_figure
from luxkit.tui.output.text import note, print_json

_MAX_SEED = 2**63 - 1


@dataclass(frozen=True)
class LabFlags:
    """Run one of the lectures' experiments, and check its claims."""

    name: Positional[Name]
    """The experiment: planning, fqi (fitted Q iteration), q-learning, divergence or
    completeness."""
    seed: int = 0
    """The random seed, for the experiments that sample."""
    out: Path | None = None
    """A folder for NAME.csv, the measured rows, and NAME.png."""
    json: bool = False
    """Print a line of JSON for each measured row."""


def main(args: Sequence[str]) -> None:
    flags = parse_flags(LabFlags, args)
    if not 0 <= flags.seed <= _MAX_SEED:
        raise LuxkitError(f"give --seed from 0 to {_MAX_SEED}")
    if flags.out:
        for suffix in (".csv", ".png"):
            check_replaceable(flags.out / f"{flags.name}{suffix}", has_receipt)
    experiment = run_experiment(flags.name, flags.seed)
    if flags.json:
        for row in experiment.rows:
            print_json(row)
    else:
        console = Console(highlight=False)
        for figure in experiment.figures:
            console.print(draw_figure(figure, console.width), end="\n\n")
        for claim in experiment.claims:
            console.print(
                Text.assemble(
                    ("holds  ", "green") if claim.holds else ("FAILS  ", "red"), claim.text
                )
            )
    if flags.out:
        save_rows(flags.out / f"{flags.name}.csv", experiment.rows)
        save_figures(flags.out / f"{flags.name}.png", experiment.figures)
        note(f"Saved {flags.name}.csv and {flags.name}.png in {flags.out}")
