"""Draws a turn's spots as rows of terminal segments.

At scale k a cell is 2k columns by k rows, which looks square. Scale 0 is the compact form, in which
one character holds two cells, one above the other.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style

from luxkit.arena.review import palette
from luxkit.arena.review.review import OUTLOOK_STEPS
from luxkit.arena.review.scene import CellContents, Label
from luxkit.bot.game.constants import FOREST_CAP, MAX_ROAD, NO_RESOURCE
from luxkit.bot.game.state import NOBODY, cell_at

_BARE = CellContents()
_MAX_LABEL_LENGTH = 24
_LEVELS = "▁▂▃▄▅", "₁₂₃₄₅"
"""With colour, and without, where bars would drown the units."""


class Look(NamedTuple):
    scale: int
    night: bool
    plain: bool
    """No colour: everything must be told by glyph."""


class Window(NamedTuple):
    """The part of the map that is drawn."""

    xs: range
    ys: range


def largest_scale(width: int, height: int, columns: int, rows: int) -> int:
    return max(min(columns // (2 * width), rows // height), 0)


def extent(width: int, height: int, scale: int) -> tuple[int, int]:
    """Return the columns and rows that so many cells take."""
    return (2 * scale * width, scale * height) if scale else (width, (height + 1) // 2)


def paint(
    spots: dict[int, CellContents], window: Window, look: Look, cursor: int
) -> list[list[Segment]]:
    (xs, ys), chequered = window, look.scale > 1
    grid = [
        [
            (spots.get(cell, _BARE), chequered * (x + y) % 2, cell == cursor)
            for x, cell in enumerate(range(cell_at(xs.start, y), cell_at(xs.stop, y)), xs.start)
        ]
        for y in ys
    ]
    if look.scale == 0:
        grid += [[(_BARE, 0, False)] * len(xs)] * (len(ys) % 2)
        pairs = zip(grid[::2], grid[1::2], strict=True)
        return [
            _joined(_two_cells(*cells, look) for cells in zip(*pair, strict=True)) for pair in pairs
        ]
    blocks = [[_block(*cell, look) for cell in row] for row in grid]
    return [
        _joined(part for block in row for part in block[line])
        for row in blocks
        for line in range(look.scale)
    ]


def write_labels(
    rows: list[list[Segment]], labels: Iterable[Label], window: Window, look: Look
) -> None:
    """Write each over the cells to its right, as far as the next label or the board's edge."""
    width, scale = Segment.get_line_length(rows[0]), look.scale
    by_row: dict[int, dict[int, str]] = defaultdict(dict)
    for x, y, _, text in (each for each in labels if each.x in window.xs and each.y in window.ys):
        x, y = x - window.xs.start, y - window.ys.start
        line = scale * y + (scale + 1) // 2 - (scale == 1) if scale else y // 2
        by_row[line][2 * scale * x + (scale == 1) if scale else x] = text[:_MAX_LABEL_LENGTH]
    style = Style(reverse=True) if look.plain else Style(color=palette.NOTE, bgcolor="#121212")
    for line, texts in by_row.items():
        starts, taken = sorted(texts), 0
        for start, end in zip(starts, [*starts[1:], width], strict=True):
            text = texts[start]
            start = max(min(start, width - cell_len(text)), taken) if end == width else start
            taken = min(start + cell_len(text), end)
            before, _, after = Segment.divide(rows[line], [start, taken, width + 1])
            rows[line] = [*before, Segment(set_cell_size(text, taken - start), style), *after]


def _joined(parts: Iterable[Segment]) -> list[Segment]:
    """Join runs of one style. Styles are cached, so equal ones are the same object."""
    row: list[Segment] = []
    for part in parts:
        if row and row[-1].style is part.style:
            row[-1] = Segment(row[-1].text + part.text, part.style)
        else:
            row.append(part)
    return row


@lru_cache(maxsize=4096)
def _style(ink: str, paper: str, plain: bool, marked: bool = False) -> Style:
    return Style(reverse=marked) if plain else Style(color=ink, bgcolor=paper)


def _paper(spot: CellContents, odd: int, night: bool) -> str:
    ground = palette.GROUND[night][odd]
    if spot.outlook is not None:
        return palette.outlook(spot.outlook / OUTLOOK_STEPS)
    if spot.owner != NOBODY:
        return palette.CITY[spot.owner]
    if spot.resource != NO_RESOURCE:
        richness = (0.25 + 0.4 * _level(spot) / 4) * (0.75 if night else 1)
        return palette.mix(ground, palette.RESOURCE[spot.resource], richness)
    return palette.mix(ground, palette.ROAD, 0.15 + 0.35 * _paving(spot)) if spot.road else ground


def _level(spot: CellContents) -> int:
    return min(max(5 * spot.amount // FOREST_CAP, 0), 4)


def _paving(spot: CellContents) -> float:
    return min(max(spot.road / MAX_ROAD, 0), 1)


def _subject(spot: CellContents, plain: bool) -> tuple[str, str]:
    """Return the glyph for the most important thing on the cell, and its colour."""
    if spot.units:
        return palette.UNIT_GLYPH[spot.team][spot.kind], palette.UNIT[spot.team]
    if spot.owner != NOBODY:
        letter = palette.CITY_LETTER[spot.owner]
        if plain:
            return letter.lower() if spot.doomed else letter, palette.INK
        return " " if spot.outlook is None else "□", palette.UNIT[spot.owner]
    if spot.resource != NO_RESOURCE:
        return palette.RESOURCE_GLYPH[spot.resource], palette.RESOURCE_INK[spot.resource]
    return "=" if spot.road else "·" if plain else " ", palette.ROAD


def _detail(spot: CellContents, look: Look) -> tuple[str, str]:
    """Return the character beside the subject. Larger cells have a second row for the rest."""
    if spot.outlook is not None:
        return _holder(spot) if look.plain else " ", palette.INK
    if spot.action:
        return spot.action, palette.INK
    if spot.annotation and look.scale == 1:
        return spot.annotation, palette.NOTE
    if spot.units > 1 and look.scale == 1:
        return str(min(spot.units, 9)), palette.INK
    if spot.doomed:
        return "!", palette.INK
    if spot.owner != NOBODY and look.plain:
        return palette.CITY_LETTER[spot.owner], palette.INK
    if spot.resource != NO_RESOURCE and not spot.units and look.scale == 1:
        return _LEVELS[look.plain][_level(spot)], palette.RESOURCE[spot.resource]
    return " ", palette.INK


def _holder(spot: CellContents) -> str:
    """Name the team that will more likely than not hold the cell at the end."""
    lean = (spot.outlook or 0) / OUTLOOK_STEPS
    return "0" if lean >= 0.5 else "1" if lean <= -0.5 else " "


def _caption(spot: CellContents) -> tuple[str, str]:
    if spot.annotation:
        return spot.annotation, palette.NOTE
    if spot.units > 1:
        return f"×{spot.units}", palette.UNIT[spot.team]
    if spot.units and spot.cargo:
        return str(spot.cargo), palette.UNIT[spot.team]
    if spot.resource != NO_RESOURCE and not spot.units:
        return str(spot.amount), palette.mix(palette.RESOURCE[spot.resource], palette.INK, 0.35)
    return f"{spot.road:.2g}" if spot.road and not spot.units else "", palette.ROAD


@lru_cache(maxsize=8192)
def _block(spot: CellContents, odd: int, selected: bool, look: Look) -> list[list[Segment]]:
    """Draw one cell's rows."""
    paper = _paper(spot, odd, look.night)
    paper = palette.mix(paper, palette.CURSOR, 0.4) if selected else paper

    def run(text: str, ink: str) -> Segment:
        if spot.doomed and spot.outlook is None and not look.plain and text.isspace():
            text, ink = palette.HATCH * len(text), palette.DOOMED_CITY[spot.owner]
        return Segment(text, _style(ink, paper, look.plain, selected))

    margin, columns = " " * (look.scale - 1), 2 * look.scale
    (subject, subject_ink), (detail, detail_ink) = _subject(spot, look.plain), _detail(spot, look)
    rows = [[run(" " * columns, palette.INK)] for _ in range(look.scale)]
    middle = (look.scale - 1) // 2
    if subject + detail != "  ":
        rows[middle] = [
            run(margin, paper),
            run(subject, subject_ink),
            run(detail, detail_ink),
            run(margin, paper),
        ]
    if look.scale > 1:
        caption, ink = _caption(spot)
        rows[middle + 1] = [run(set_cell_size(caption.center(columns), columns), ink)]
    return [_joined(part for part in row if part.text) for row in rows]


def _pixel(spot: CellContents, odd: int, selected: bool, night: bool) -> str:
    if selected:
        return palette.CURSOR
    if spot.outlook is not None:
        return _paper(spot, 0, night)
    paper = palette.DOOMED_CITY[spot.owner] if spot.doomed else _paper(spot, 0, night)
    if spot.units:
        return palette.mix(palette.UNIT[spot.team], paper, 0.55 if spot.doomed else 0.1)
    return palette.mix(paper, palette.NOTE, 0.35) if spot.annotation else paper


@lru_cache(maxsize=8192)
def _two_cells(
    upper: tuple[CellContents, int, bool], lower: tuple[CellContents, int, bool], look: Look
) -> Segment:
    if not look.plain:
        return Segment("▀", _style(_pixel(*upper, look.night), _pixel(*lower, look.night), False))
    spot, _, selected = max(
        upper, lower, key=lambda cell: (cell[2], cell[0].units, -cell[0].owner, cell[0].amount)
    )
    holder = max(_holder(upper[0]), _holder(lower[0])).strip()
    return Segment(holder or _subject(spot, True)[0], Style(reverse=selected))
