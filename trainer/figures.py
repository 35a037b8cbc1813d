"""Results to show or save: rows of measurements, and figures drawn from them."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import write_with_receipt
from luxkit.arena.replay.tables import as_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Row = dict[str, Any]
FIGURE_SUFFIXES = (".png", ".svg", ".pdf")
Curve = tuple[Sequence[float], Sequence[float | None]]
"""x and y, where a y that was not measured is None or NaN."""
_FEW_POINTS = 30
_SAME_END = 1.1
"""Runs by the clock end at slightly different turns."""


@dataclass(frozen=True)
class Figure:
    title: str
    x_label: str
    curves: Mapping[str, tuple[Sequence[float], Sequence[float]]]
    """x and y, by label."""
    log_y: bool = False
    bands: Mapping[str, tuple[Sequence[float], Sequence[float]]] = field(default_factory=dict)
    """For some labels, the low and the high edge at each x."""

    @classmethod
    def of_seeds(
        cls, title: str, x_label: str, runs: Mapping[str, Sequence[Curve]], log_y: bool = False
    ) -> "Figure":
        """For each label, the mean of its runs and their range, over the x that they all reach."""
        curves, bands = {}, {}
        for label, each in runs.items():
            if points := [np.array(curve, float) for curve in map(_finite, each) if len(curve[0])]:
                x = np.unique(points[0][0])
                x = x[x <= min(its_x.max() for its_x, _ in points) * _SAME_END]
                ys = np.array([np.interp(x, *curve) for curve in points])
                curves[label] = x.tolist(), ys.mean(axis=0).tolist()
                if len(points) > 1:
                    bands[label] = ys.min(axis=0).tolist(), ys.max(axis=0).tolist()
        return cls(title, x_label, curves, log_y, bands)

    @classmethod
    def of(
        cls, title: str, rows: Sequence[Row], x: str, y: str, by: str, log_y: bool = False
    ) -> "Figure":
        """A curve for each value of the column `by`, from the rows that have all three columns."""
        groups: dict[str, list[Row]] = {}
        for row in rows:
            if all(row.get(column) is not None for column in (x, y, by)):
                groups.setdefault(str(row[by]), []).append(row)
        curves = {
            label: ([r[x] for r in some], [r[y] for r in some]) for label, some in groups.items()
        }
        return cls(title, x, curves, log_y)


def _finite(curve: Curve) -> tuple[np.ndarray, np.ndarray]:
    x, y = np.array(curve, float).reshape(2, -1)
    return x[np.isfinite(y)], y[np.isfinite(y)]


def save_rows(path: Path, rows: Sequence[Row]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows({key: as_text(cell) for key, cell in row.items()} for row in rows)
    write_with_receipt(path, text.getvalue().encode())


def save_figures(path: Path, figures: Sequence[Figure]) -> None:
    """Draw the figures side by side in one image. A label has the same colour in all of them."""
    from matplotlib.figure import Figure as Canvas

    if path.suffix not in FIGURE_SUFFIXES:
        raise LuxkitError(f"cannot draw {path}; end its name in {', '.join(FIGURE_SUFFIXES)}")
    canvas = Canvas(figsize=(5.5 * len(figures), 4), layout="constrained")
    labels = list(dict.fromkeys(label for figure in figures for label in figure.curves))
    for number, figure in enumerate(figures, start=1):
        _draw(canvas.add_subplot(1, len(figures), number), figure, labels)
    image = io.BytesIO()
    canvas.savefig(image, format=path.suffix[1:], dpi=150)
    write_with_receipt(path, image.getvalue())


def _draw(axes: "Axes", figure: Figure, labels: list[str]) -> None:
    lines = []
    for label, (x, y) in figure.curves.items():
        colour = f"C{labels.index(label)}"
        lines += axes.plot(x, y, color=colour, marker="o" * (len(x) <= _FEW_POINTS), markersize=3)
        if label in figure.bands:
            axes.fill_between(x, *figure.bands[label], color=colour, alpha=0.2, linewidth=0)
    axes.set(title=figure.title, xlabel=figure.x_label, yscale="log" if figure.log_y else "linear")
    axes.grid(alpha=0.3)
    axes.ticklabel_format(axis="x", scilimits=(-3, 5))
    # A pair of dollars in a label would be read as mathematics.
    axes.legend(lines, [label.replace("$", r"\$") for label in figure.curves], fontsize="small")
