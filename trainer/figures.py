"""Results to show or save: rows of measurements, and figures drawn from them."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import write_with_receipt

Row = dict[str, Any]
FIGURE_SUFFIXES = (".png", ".svg", ".pdf")


@dataclass(frozen=True)
class Figure:
    title: str
    x_label: str
    curves: Mapping[str, tuple[Sequence[float], Sequence[float]]]
    """x and y, by label."""
    log_y: bool = False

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


def save_rows(path: Path, rows: Sequence[Row]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows(rows)
    write_with_receipt(path, text.getvalue().encode())


def save_figures(path: Path, figures: Sequence[Figure]) -> None:
    """Side by side, in one image."""
    from matplotlib.figure import Figure as Canvas

    if path.suffix not in FIGURE_SUFFIXES:
        raise LuxkitError(f"cannot draw {path}; end its name in {', '.join(FIGURE_SUFFIXES)}")
    canvas = Canvas(figsize=(5.5 * len(figures), 4), layout="constrained")
    for axes, figure in zip(
        canvas.subplots(1, len(figures), squeeze=False)[0], figures, strict=True
    ):
        for label, (x, y) in figure.curves.items():
            axes.plot(x, y, label=label)
        axes.set(
            title=figure.title, xlabel=figure.x_label, yscale="log" if figure.log_y else "linear"
        )
        axes.grid(alpha=0.3)
        axes.legend(fontsize="small")
    image = io.BytesIO()
    canvas.savefig(image, format=path.suffix[1:], dpi=150)
    write_with_receipt(path, image.getvalue())
