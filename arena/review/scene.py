"""What there is to see on each cell in one turn."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from luxkit.arena.engine.command_text import parse_commands
from luxkit.arena.replay.rejections import Rejection
from luxkit.arena.review.recording import RecordedTurn, Recording
from luxkit.arena.text import one_line, printable
from luxkit.bot.game.census import shortfall_tonight
from luxkit.bot.game.commands import BUILD_WORKER, MOVE, RESEARCH, TRANSFER
from luxkit.bot.game.constants import NO_RESOURCE
from luxkit.bot.game.state import NOBODY, Game, cargo_total, cell_at, find_unit, reach

_MOVES, _TRANSFERS = "↑→↓← ", "⇡⇢⇣⇠⇅"
_OTHER_MARKS = " +× wcr"
"""By verb: build a city, pillage, build a worker, build a cart, research."""
_MAX_ANNOTATIONS, _MAX_LABEL_LENGTH = 1000, 200
_ESCAPE_CODE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


class CellContents(NamedTuple):
    resource: int = NO_RESOURCE
    amount: int = 0
    road: float = 0.0
    owner: int = NOBODY
    doomed: bool = False
    """Whether the city's fuel will not last the coming night."""
    team: int = NOBODY
    """Of the units here; the next three describe them too."""
    units: int = 0
    kind: int = 0
    cargo: int = 0
    action: str = ""
    annotation: str = ""
    """A bot's mark: a circle, a cross or a dot of a line."""
    outlook: int | None = None
    """If it is asked for: who will hold the cell at the end, as in `Review.outlooks`."""


class Label(NamedTuple):
    """Text that a bot put on a cell."""

    x: int
    y: int
    team: int
    text: str


def contents_of(
    recording: Recording, turn: int, annotated: bool, outlook: np.ndarray | None = None
) -> dict[int, CellContents]:
    """Describe each cell that is not bare. `outlook` is [y, x]."""
    game, played, is_over = recording.game(turn), recording.played(turn), recording.is_over_at(turn)
    found: dict[int, dict[str, Any]] = {}
    for cell in np.flatnonzero(game.road).tolist():
        if game.owner[cell] == NOBODY:
            found[cell] = {"road": game.road[cell]}
    for cell in game.deposit_cell[: game.n_deposits]:
        found.setdefault(cell, {}).update(resource=game.resource[cell], amount=game.amount[cell])
    for cell in game.tile_cell[: game.n_tiles]:
        found[cell] = {
            "owner": game.owner[cell],
            "doomed": not is_over and shortfall_tonight(game, game.city_at[cell]) > 0,
        }
    cells = game.unit_cell[: game.n_units]
    for unit, cell in reversed(list(enumerate(cells))):
        about = {
            "team": game.unit_team[unit],
            "kind": game.unit_kind[unit],
            "units": cells.count(cell),
        }
        found.setdefault(cell, {}).update(about, cargo=cargo_total(game, unit))
    for cell, mark in _actions(game, played):
        found.setdefault(cell, {})["action"] = mark
    for cell, mark in marks_of(game, played).items() if annotated else ():
        found.setdefault(cell, {})["annotation"] = mark
    for y, row in enumerate(() if outlook is None else outlook.tolist()):
        for x, lean in enumerate(row):
            found.setdefault(cell_at(x, y), {})["outlook"] = lean
    return {cell: CellContents(**about) for cell, about in found.items()}


def marks_of(game: Game, played: RecordedTurn) -> dict[int, str]:
    """Return the bots' marks by cell. Lines go under circles and crosses."""
    marks = [
        (*place, "∙") for _, numbers, _ in _drawn(played, "dl", 4) for place in _line(*numbers)
    ]
    for verb, mark in (("dc", "○"), ("dx", "╳")):
        marks += [(x, y, mark) for _, (x, y), _ in _drawn(played, verb, 2)]
    return {cell_at(x, y): mark for x, y, mark in marks if _is_on_map(game, x, y)}


def labels_of(game: Game, played: RecordedTurn) -> list[Label]:
    """List the bots' labels. Kits differ on whether the size comes before or after the text."""
    return [
        Label(x, y, team, shortened(one_line(text), _MAX_LABEL_LENGTH))
        for team, (x, y), rest in _drawn(played, "dt", 2)
        if _is_on_map(game, x, y) and (text := rest.partition("'")[2].rpartition("'")[0] or rest)
    ]


def side_notes(played: RecordedTurn) -> list[tuple[int, str]]:
    """List the text that bots asked to show beside the board, with their teams."""
    return [
        (team, one_line(text[4:].strip("'")))
        for team, text in played.commands
        if text.startswith("dst ")
    ]


def rejection_note(rejection: Rejection) -> tuple[int, str]:
    return rejection.team, one_line(f"'{shortened(rejection.command, 40)}': {rejection.reason}")


def stderr_lines(text: str) -> list[str]:
    """Split what a bot wrote into lines that are safe to show, less their colour codes."""
    return printable(_ESCAPE_CODE.sub("", text)).splitlines()


def shortened(text: str, most: int) -> str:
    """Cut a long text, and say so."""
    return text if len(text) <= most else f"{text[:most]}… ({len(text) - most:,} more characters)"


def _actions(game: Game, played: RecordedTurn) -> Iterator[tuple[int, str]]:
    with_reasons = zip(played.commands, played.reasons, strict=True)
    rows = parse_commands(command for command, reason in with_reasons if not reason)
    for _, verb, a, b, _, _ in rows.tolist():
        if BUILD_WORKER <= verb <= RESEARCH and a < game.width and b < game.height:
            yield cell_at(a, b), _OTHER_MARKS[verb]
        elif verb < BUILD_WORKER and (unit := find_unit(game, a)) >= 0:
            cell, mark = game.unit_cell[unit], _MOVES[b] if verb == MOVE else _OTHER_MARKS[verb]
            if verb == TRANSFER and (there := game.unit_cell[find_unit(game, b)]) in reach(cell):
                mark = _TRANSFERS[reach(cell).index(there)]
            if mark != " ":
                yield cell, mark


def _drawn(played: RecordedTurn, verb: str, count: int) -> Iterator[tuple[int, list[int], str]]:
    """Yield each annotation of a kind: its team, its first `count` numbers, and the rest."""
    chosen = [(team, text) for team, text in played.commands if text.startswith(f"{verb} ")]
    for team, text in chosen[:_MAX_ANNOTATIONS]:
        _, *words = text.split(" ")
        try:
            numbers = [max(min(round(float(word)), 99), -99) for word in words[:count]]
        except (ValueError, OverflowError):
            continue
        if len(numbers) == count:
            yield team, numbers, " ".join(words[count:])


def _line(x: int, y: int, to_x: int, to_y: int) -> Iterator[tuple[int, int]]:
    steps = max(abs(to_x - x), abs(to_y - y), 1)
    for step in range(steps + 1):
        yield round(x + (to_x - x) * step / steps), round(y + (to_y - y) * step / steps)


def _is_on_map(game: Game, x: int, y: int) -> bool:
    return 0 <= x < game.width and 0 <= y < game.height
