"""Line charts in braille dots, as rich text, for screens and plain output alike."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from rich.text import Text

from luxkit.trainer.figures import Figure

COLOURS = ("#f0a020", "#56b4e9", "#2fbf8f", "#cc79a7", "#f0e442", "#d55e00", "#8090ff", "#bbbbbb")
"""After Okabe and Ito's palette, which colour-blind readers can tell apart."""

_DOTS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])
AXIS_WIDTH = 7


class Line(NamedTuple):
    label: str
    x: ArrayLike
    y: ArrayLike
    dotted: bool = False


def chart(
    title: str,
    lines: Sequence[Line],
    width: int,
    height: int,
    *,
    x_range: tuple[float, float] | None = None,
    y_range: tuple[float, float] | None = None,
    log_y: bool = False,
    x_label: str | None = None,
) -> Text:
    """A title with a legend, then `height` rows of plot, then the x axis if it has a label."""
    points = [_finite(line, log_y) for line in lines]
    xs, ys = (np.concatenate([part[axis] for part in points] or [np.zeros(0)]) for axis in range(2))
    (left, right), (bottom, top) = x_range or _span(xs), y_range or _span(ys)
    columns = max(width - AXIS_WIDTH, 2)
    dots, colour = np.zeros((2, height, columns), int)
    for index, (x, y) in enumerate(points):
        across = (x - left) / (right - left) * (2 * columns - 1)
        down = (top - y) / (top - bottom) * (4 * height - 1)
        row, column = _trace(across, down.clip(0, 4 * height - 1), lines[index].dotted)
        column = column.clip(0, 2 * columns - 1)
        np.bitwise_or.at(dots, (row // 4, column // 2), _DOTS[row % 4, column % 2])
        colour[row // 4, column // 2] = index
    text = _heading(title, lines)
    for level in range(height):
        edge = {0: top, height - 1: bottom}.get(level)
        label = "" if edge is None else _short(10**edge if log_y else edge)
        text.append(f"\n{label:>{AXIS_WIDTH - 1}}│", "dim")
        _append_row(text, dots[level].tolist(), colour[level].tolist())
    if x_label is not None:
        first, last = _short(left), _short(right)
        middle = x_label.center(max(columns - len(first) - len(last), 0))
        text.append(f"\n{'':{AXIS_WIDTH}}{first}{middle}{last}", "dim")
    return text


def draw_figure(figure: Figure, width: int) -> Text:
    lines = [Line(label, x, y) for label, (x, y) in figure.curves.items()]
    title = figure.title + " (log scale)" * figure.log_y
    return chart(title, lines, min(width, 100), 12, log_y=figure.log_y, x_label=figure.x_label)


def _finite(line: Line, log_y: bool) -> tuple[np.ndarray, np.ndarray]:
    x, y = np.asarray(line.x, float), np.asarray(line.y, float)
    y = np.log10(np.maximum(y, 1e-12)) if log_y else y
    return x[np.isfinite(y)], y[np.isfinite(y)]


def _span(values: np.ndarray) -> tuple[float, float]:
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    return low, high if high > low else low + 1


def _trace(across: np.ndarray, down: np.ndarray, dotted: bool) -> tuple[np.ndarray, np.ndarray]:
    """The row and column of each dot along the line."""
    if len(across) > 1:
        along = np.concatenate([[0], np.maximum(abs(np.diff(across)), abs(np.diff(down))).cumsum()])
        stops = np.append(np.arange(0, along[-1], 1.0), along[-1])
        across, down = np.interp(stops, along, across), np.interp(stops, along, down)
    row, column = down.round().astype(int), across.round().astype(int)
    kept = column % 2 == 0 if dotted else slice(None)
    return row[kept], column[kept]


def _heading(title: str, lines: Sequence[Line]) -> Text:
    text = Text().append(title, "bold")
    for index, line in enumerate(lines):
        if line.label:
            text.append(
                f"  {'┈' if line.dotted else '━'}\xa0{line.label}", COLOURS[index % len(COLOURS)]
            )
    return text


def _append_row(text: Text, dots: list[int], colours: list[int]) -> None:
    for colour, run in itertools.groupby(zip(dots, colours, strict=True), key=lambda cell: cell[1]):
        glyphs = "".join(chr(0x2800 + bits) if bits else " " for bits, _ in run)
        text.append(glyphs, COLOURS[colour % len(COLOURS)])


def _short(value: float) -> str:
    if 1e4 <= abs(value) < 1e9:
        return f"{value / 1e3:.0f}k" if abs(value) < 1e6 else f"{value / 1e6:.3g}M"
    if 100 <= abs(value) < 1e4:
        return f"{value:.0f}"
    return f"{value:.3g}" if 0.1 <= abs(value) < 100 else f"{value:.1g}"
