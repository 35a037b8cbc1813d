"""What there is to see on each cell in one turn."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from luxkit.arena.engine.command_text import ANNOTATION_VERBS, parse_commands
from luxkit.bot.game.census import shortfall_tonight
from luxkit.bot.game.commands import BUILD_WORKER, MOVE, RESEARCH, TRANSFER
from luxkit.bot.game.constants import NO_RESOURCE
from luxkit.bot.game.state import NOBODY, Game, cargo_total, cell_at, find_unit, reach
from luxkit.tui.output.text import one_line
from luxkit.tui.watch.recording import Turn

_MOVES, _TRANSFERS = "↑→↓← ", "⇡⇢⇣⇠⇅"
_OTHER_MARKS = " +× wcr"
"""By verb: build a city, pillage, build a worker, build a cart, research."""
_MOST_ANNOTATIONS = 1000


class Spot(NamedTuple):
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


def spots_of(game: Game, played: Turn, annotated: bool) -> dict[int, Spot]:
    """By cell. Bare cells are left out."""
    found: dict[int, dict[str, Any]] = {}
    for cell in np.flatnonzero(game.road).tolist():
        if game.owner[cell] == NOBODY:
            found[cell] = {"road": game.road[cell]}
    for cell in game.deposit_cell[: game.n_deposits]:
        found.setdefault(cell, {}).update(resource=game.resource[cell], amount=game.amount[cell])
    for cell in game.tile_cell[: game.n_tiles]:
        found[cell] = {
            "owner": game.owner[cell],
            "doomed": shortfall_tonight(game, game.city_at[cell]) > 0,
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
    for x, y, mark in _annotations(played) if annotated else ():
        if 0 <= x < game.width and 0 <= y < game.height:
            found.setdefault(cell_at(x, y), {})["annotation"] = mark
    return {cell: Spot(**about) for cell, about in found.items()}


def side_notes(played: Turn) -> list[tuple[int, str]]:
    """The turn's rejected commands, and the text that bots asked to show, with their teams."""
    refused = [(r.team, f"'{r.command[:40]}': {r.reason}") for r in played.rejections]
    return refused + [
        (team, text[4:].strip("'")) for team, text in played.commands if text.startswith("dst ")
    ]


def _actions(game: Game, played: Turn) -> Iterator[tuple[int, str]]:
    refused = {(rejection.team, rejection.command) for rejection in played.rejections}
    rows = parse_commands(command for command in played.commands if command not in refused)
    for _, verb, a, b, _, _ in rows.tolist():
        if BUILD_WORKER <= verb <= RESEARCH and a < game.width and b < game.height:
            yield cell_at(a, b), _OTHER_MARKS[verb]
        elif verb < BUILD_WORKER and (unit := find_unit(game, a)) >= 0:
            cell, mark = game.unit_cell[unit], _MOVES[b] if verb == MOVE else _OTHER_MARKS[verb]
            if verb == TRANSFER and (there := game.unit_cell[find_unit(game, b)]) in reach(cell):
                mark = _TRANSFERS[reach(cell).index(there)]
            if mark != " ":
                yield cell, mark


def _annotations(played: Turn) -> Iterator[tuple[int, int, str]]:
    texts = [text for _, text in played.commands if text.partition(" ")[0] in ANNOTATION_VERBS]
    for text in sorted(texts[:_MOST_ANNOTATIONS], key=lambda text: not text.startswith("dl")):
        verb, *words = text.split(" ")
        try:
            numbers = [round(float(word)) for word in words[: 4 if verb == "dl" else 2]]
            yield from _marks(verb, [max(min(n, 99), -99) for n in numbers], " ".join(words[2:]))
        except (ValueError, OverflowError):
            continue


def _marks(verb: str, numbers: list[int], rest: str) -> Iterator[tuple[int, int, str]]:
    if verb == "dl":
        x, y, to_x, to_y = numbers
        steps = max(abs(to_x - x), abs(to_y - y), 1)
        for step in range(steps + 1):
            yield round(x + (to_x - x) * step / steps), round(y + (to_y - y) * step / steps), "∙"
    elif verb != "dst":
        x, y = numbers
        # The kits disagree on whether a label's size comes before or after its quoted text.
        label = rest.partition("'")[2].rpartition("'")[0] or rest
        yield x, y, {"dc": "○", "dx": "╳"}.get(verb) or one_line(label[:16])
