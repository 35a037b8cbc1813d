"""A report's sections, as plain text for a terminal and as Markdown with its files."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from luxkit.arena.files import check_replaceable, has_receipt, write_with_receipt
from luxkit.arena.text import one_line
from luxkit.trainer.figures import Figure
from luxkit.tui.output.chart import draw_figure

_MARKUP = re.compile(r"[\\`*_\[\]<>|&$~#!]")


class TextTable(NamedTuple):
    """The first row is the headings, and the first column the labels."""

    rows: Sequence[Sequence[str]]


class Heading(NamedTuple):
    text: str


class Item(NamedTuple):
    """Of a list."""

    text: str
    command: str = ""
    """Shown in a terminal."""
    link: str = ""
    """Shown in Markdown."""


class Picture(NamedTuple):
    file: str
    caption: str
    preview: Figure | None = None
    """What a terminal shows in its place."""


Block = str | Heading | TextTable | Item | Picture


@dataclass
class Section:
    title: str
    blocks: list[Block] = field(default_factory=list)
    files: dict[str, Callable[[Path], None]] = field(default_factory=dict)
    """By name, what writes each."""


def show(sections: Sequence[Section]) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 200
    for section in sections:
        console.print(Text(one_line(section.title), "bold underline"), end="\n\n")
        for block in section.blocks:
            _show(block, console)


def save(sections: Sequence[Section], folder: Path) -> list[str]:
    """Returns the files' names. None is written if any would replace a file of the user's."""
    parts = [
        part
        for section in sections
        for part in (f"# {_escaped(section.title)}", *map(_markdown, section.blocks))
    ]
    text = "\n\n".join(parts) + "\n"
    files = {"report.md": functools.partial(write_with_receipt, content=text.encode())}
    writers = files | {name: write for section in sections for name, write in section.files.items()}
    for name in writers:
        check_replaceable(folder / name, has_receipt)
    for name, write in writers.items():
        write(folder / name)
    return list(writers)


def _show(block: Block, console: Console) -> None:
    if isinstance(block, Heading):
        console.print(Text(one_line(block.text), "bold"))
    elif isinstance(block, TextTable):
        headings, *rows = ([Text(one_line(cell)) for cell in row] for row in block.rows)
        grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for at, heading in enumerate(headings):
            grid.add_column(heading, justify="right" if at else "left", overflow="fold")
        for row in rows:
            grid.add_row(*row)
        console.print(grid, "")
    elif isinstance(block, Item):
        console.print(Text(f"• {one_line(block.text)}"))
        command = f"  {one_line(block.command)}\n" if block.command else ""
        console.print(Text(command, "dim"), soft_wrap=True)
    elif isinstance(block, str):
        console.print(Text(one_line(block)), end="\n\n")
    elif block.preview:
        console.print(draw_figure(block.preview, console.width), end="\n\n")


def _markdown(block: Block) -> str:
    if isinstance(block, Heading):
        return f"## {_escaped(block.text)}"
    if isinstance(block, TextTable):
        headings, *rows = (f"| {' | '.join(map(_escaped, row))} |" for row in block.rows)
        return "\n".join([headings, "|---|" + "--:|" * (len(block.rows[0]) - 1), *rows])
    if isinstance(block, Item):
        return f"- {_escaped(block.text)}" + f" [Watch it]({block.link})" * bool(block.link)
    if isinstance(block, Picture):
        return f"![{_escaped(block.caption)}]({block.file})"
    return _escaped(block)


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))
