"""The report on training runs. Those that differ only in their seed share a curve and a band."""

import functools
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from luxkit.arena.replay.privacy import public_name
from luxkit.arena.text import one_line
from luxkit.trainer.figures import Curve, Figure, Row, save_figures, save_rows
from luxkit.trainer.run.curves import StoredRun, read_run
from luxkit.tui.output.text import clock_time
from luxkit.tui.report.document import Picture, Section, TextTable
from luxkit.tui.report.slopes import MEANING, slope_text

_TITLES = {
    "win_rate": "Win rate against the opponent",
    "return": "Return against the opponent, in city tiles",
    "final_tiles": "Final city tiles against the opponent",
    "tiles": "City tiles in training games",
    "imitation_loss": "Imitation loss",
    "loss": "TD loss",
    "largest_q": "Largest |Q|",
    "slope": "Slope of the real effect on the advantage",
}
_HEADINGS = (
    *("Run", "Time", "Turns", "Opponent", "Games", "Win rate", "Return", "Largest |Q|", "Slope"),
)
_METHOD = (
    "The return is the final lead in city tiles, plus or minus the bonus for winning, undiscounted."
    " Runs that differ only in their seed are averaged, in a band from the lowest to the highest."
)


def runs_section(folders: Sequence[Path]) -> Section:
    runs = list(map(read_run, folders))
    groups, previewed = _by_recipe(runs), False
    section = Section(
        "Training runs", [TextTable([_HEADINGS, *map(_summary, runs)]), _METHOD, MEANING]
    )
    for key, title in _TITLES.items():
        axes = ["minutes"] if key == "imitation_loss" else ["turns", "minutes"]
        figures, name = [_figure(groups, key, x) for x in axes], f"{key.replace('_', '-')}.png"
        if longest := max((len(x) for x, _ in figures[0].curves.values()), default=0):
            preview = figures[0] if longest > 2 and not previewed else None
            section.blocks.append(Picture(name, title, preview))
            section.files[name] = functools.partial(save_figures, figures=figures)
            previewed |= bool(preview)
    rows = [
        {"run": _name(run), "seed": run.settings.seed, **_cells(point)}
        for run in runs
        for point in run.points
    ]
    section.files["curves.csv"] = functools.partial(save_rows, rows=rows)
    return section


def _summary(run: StoredRun) -> list[str]:
    """Return a run's row of the table, from its last evaluation."""
    last = next((point for point in reversed(run.points) if "win_rate" in point), {})
    return [
        _name(run),
        clock_time(run.counters.seconds),
        f"{run.counters.turns:,}",
        public_name(run.settings.opponent),
        *(
            "-" if last.get(key) is None else format(last[key], style)
            for key, style in (("games", "d"), ("win_rate", ".0%"), ("return", "+.1f"))
        ),
        f"{run.counters.largest_q:.1f}",
        slope_text(last.get("slope"), last.get("slope_margin")),
    ]


def _name(run: StoredRun) -> str:
    return one_line(public_name(str(run.folder.absolute())))


def _by_recipe(runs: Sequence[StoredRun]) -> dict[str, list[StoredRun]]:
    alike: dict[object, list[StoredRun]] = {}
    for run in runs:
        alike.setdefault((replace(run.settings, seed=0), *run.code), []).append(run)
    groups = {}
    for first, *others in alike.values():
        shared = os.path.commonprefix([_name(run) for run in (first, *others)])  # noqa: RUF071
        label = f"{shared}* ({1 + len(others)} runs)" if others else shared
        if label in groups or not shared:
            label = f"{_name(first)} and {len(others)} more"
        groups[label] = [first, *others]
    return groups


def _figure(groups: dict[str, list[StoredRun]], key: str, x: str) -> Figure:
    def curve(run: StoredRun) -> Curve:
        along = [p["turns"] if x == "turns" else p["seconds"] / 60 for p in run.points]
        return along, [point.get(key) for point in run.points]

    curves = {label: list(map(curve, runs)) for label, runs in groups.items()}
    return Figure.of_seeds(_TITLES[key], x, curves)


def _cells(point: Row) -> Row:
    return {key: value for key, value in point.items() if value is not None and not np.isnan(value)}
