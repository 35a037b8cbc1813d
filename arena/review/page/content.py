"""What a page shows, as plain values. A place is `y * width + x`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from luxkit.arena.match.summary import describe
from luxkit.arena.replay.privacy import public_name
from luxkit.arena.review import facts, palette
from luxkit.arena.review.recording import SERIES, Recording
from luxkit.arena.review.review import OUTLOOK_STEPS, Review
from luxkit.arena.review.scene import Spot, labels_of, marks_of, side_notes, spots_of
from luxkit.arena.text import one_line, printable
from luxkit.bot.game.constants import FOREST_CAP, MAX_ROAD, RESOURCE_NAMES
from luxkit.bot.game.state import NOBODY, Game, is_night, x_of, y_of

_DRAWN = Spot._fields.index("annotation")
"""The fields before this one belong to the board."""
_LONGEST_NAME, _LONGEST_LINE = 80, 300
_COLOURS = ("TEAM", "UNIT", "CITY", "DOOMED_CITY", "GROUND", "ROAD", "RESOURCE", "NOTE")


def title_of(recording: Recording) -> str:
    return " v ".join(_names(recording))


def board_content(recording: Recording, review: Review | None) -> dict[str, Any]:
    first, turns = recording.game(0), range(recording.last_turn + 1)
    assert recording.result
    return {
        "names": _names(recording),
        "about": describe(recording.result, _names(recording))[:1000],
        "shape": [first.width, first.height],
        "colours": {name.lower(): getattr(palette, name) for name in _COLOURS},
        "glyphs": [glyphs[0] for glyphs in palette.UNIT_GLYPH],
        "resources": RESOURCE_NAMES,
        "scales": {"amount": FOREST_CAP, "road": MAX_ROAD, "nobody": NOBODY},
        "bare": dict(zip(Spot._fields[:_DRAWN], Spot(), strict=False)),
        "turns": list(_turns(recording)),
        "nights": [int(is_night(turn)) for turn in turns],
        "series": dict(
            zip(SERIES, np.array(recording.totals, int).transpose(1, 2, 0).tolist(), strict=True)
        ),
        "events": [(e.turn, e.team, one_line(e.text[:_LONGEST_LINE])) for e in recording.events],
        "review": review and _review(review),
    }


def bot_content(recording: Recording, quota: int) -> list[dict[str, Any]]:
    """[state] what the bots drew and said, with at most `quota` of each kind."""
    said = []
    for turn in range(recording.last_turn):
        played = recording.played(turn)
        game = recording.states[turn][0]
        stderr = [(r.team, line) for r in played.remarks for line in printable(r.text).splitlines()]
        kinds: dict[str, list[Any]] = {
            "marks": [(_place(game, cell), mark) for cell, mark in marks_of(game, played).items()],
            "labels": [
                (y * int(game.width) + x, text) for x, y, _, text in labels_of(game, played)
            ],
            "log": [
                (team, one_line(line[:_LONGEST_LINE]))
                for team, line in side_notes(game, played) + stderr
            ],
        }
        left_out = sum(max(len(each) - quota, 0) for each in kinds.values())
        said.append({kind: each[:quota] for kind, each in kinds.items()} | {"cut": left_out})
    return said


def _names(recording: Recording) -> list[str]:
    return [one_line(public_name(name))[:_LONGEST_NAME] for name in recording.names]


def _place(game: Game, cell: int) -> int:
    return int(y_of(cell) * game.width + x_of(cell))


def _turns(recording: Recording) -> Iterator[dict[str, Any]]:
    """A spot is listed only when it changes, and a cell that becomes bare has only its place."""
    before: dict[int, Spot] = {}
    for turn in range(recording.last_turn + 1):
        game = recording.game(turn)
        spots = spots_of(game, recording.played(turn), annotated=False)
        changed: list[Any] = [
            (cell, *s[:_DRAWN]) for cell, s in spots.items() if before.get(cell) != s
        ]
        changed += [(cell,) for cell in before.keys() - spots.keys()]
        yield {
            "spots": [(_place(game, cell), *rest) for cell, *rest in changed],
            "hour": facts.hour(turn),
            "tips": list(_tips(game)),
        }
        before = spots


def _tips(game: Game) -> Iterator[tuple[int, list[int], str]]:
    """Each city and unit: its team, its places, and what there is to say of it."""
    first = 0
    for city in range(game.n_cities):
        cells = game.tile_cell[first : (first := first + game.city_size[city])]
        text = "{}\n{}  {}".format(facts.city_name(game, city), *facts.city_fuel(game, city))
        yield game.city_team[city], [_place(game, cell) for cell in cells], text
    for unit in range(game.n_units):
        name = f"{facts.unit_name(game, unit)}  cooldown {game.unit_cooldown[unit]:g}"
        text = "{}\n{}{}".format(name, *facts.unit_cargo(game, unit))
        yield game.unit_team[unit], [_place(game, game.unit_cell[unit])], text


def _review(review: Review) -> dict[str, Any]:
    """An outlook is a digit for each place, which indexes the shades."""
    steps, game = range(-OUTLOOK_STEPS, OUTLOOK_STEPS + 1), review.recording.game(0)
    return {
        "chances": np.round(review.chances, 3).tolist(),
        "shades": [palette.outlook(step / OUTLOOK_STEPS) for step in steps],
        "outlooks": [(o + (OUTLOOK_STEPS + ord("0"))).tobytes().decode() for o in review.outlooks],
        "swings": [
            (s.turn, s.team, f"{s.odds}  {s.what}", s.advice, _place(game, s.cell))
            for s in review.swings
        ],
    }
