"""`luxkit ablate`"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil
from rich.console import Console

from luxkit.arena.cores import core_count
from luxkit.arena.evaluation.workers import Workers
from luxkit.arena.text import counted
from luxkit.arena.warm_up import warm_up
from luxkit.trainer.ablation.study import Study, read_study
from luxkit.tui.flags import Positional, parse_flags
from luxkit.tui.output.chart import draw_figure
from luxkit.tui.output.meter import Meter
from luxkit.tui.output.text import note, print_json

_MEGABYTES_BESIDE_BUFFER = 800


@dataclass(frozen=True)
class AblateFlags:
    """Train variants of the settings on equal budgets, and compare them on the same maps. Repeat
    the command to resume."""

    study: Positional[Path]
    """A TOML file of variants and seeds, such as docs/ablation.toml."""
    out: Path | None = None
    """A folder for the runs, tables and curves; by default ablations/NAME."""
    jobs: int = 0
    """How many runs train at once, on a core each; 0 means as many as the cores and memory
    allow."""
    scheduler: str | None = None
    """Train on a Dask cluster, such as tcp://127.0.0.1:8786."""
    json: bool = False
    """Print a line of JSON for each variant."""


def main(args: Sequence[str]) -> None:
    flags = parse_flags(AblateFlags, args)
    study, out = read_study(flags.study), flags.out or Path("ablations", flags.study.stem)
    from luxkit.trainer.ablation import report
    from luxkit.trainer.ablation.runs import run_study

    report.check_report_folder(out)
    warm_up()
    note(f"Training {counted(len(study.variants) * len(study.seeds), 'run')} in {out}")
    jobs = flags.jobs if flags.jobs > 0 else _runs_at_once(study)
    with Workers(flags.scheduler, jobs) as workers, Meter("runs") as meter:
        outcomes = run_study(study, out, workers, meter.show, note)
    report.write_report(outcomes, out)
    if flags.json:
        for row in report.table_rows(outcomes):
            print_json(row)
    else:
        console = Console(highlight=False)
        console.print(draw_figure(report.figures(outcomes)[0], console.width), end="\n\n")
        print(report.markdown(report.table_rows(outcomes)))
    note(f"Wrote table.md, table.csv, curves.csv and curves.png in {out}")


def _runs_at_once(study: Study) -> int:
    each = max(v.replay_megabytes for v in study.variants.values()) + _MEGABYTES_BESIDE_BUFFER
    return max(min(core_count(), (psutil.virtual_memory().available >> 20) // each), 1)
