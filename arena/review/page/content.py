"""What a page shows of the game itself, as plain values. A place is `y * width + x`."""

from collections.abc import Sequence

import numpy as np

from luxkit.arena.match.summary import describe
from luxkit.arena.replay.privacy import public_name
from luxkit.arena.review import findings, palette
from luxkit.arena.review.history import stack
from luxkit.arena.review.page.tables import game_tables, place_of
from luxkit.arena.review.recording import SERIES, Recording
from luxkit.arena.review.review import OUTLOOK_STEPS, Review
from luxkit.arena.review.scene import shortened
from luxkit.arena.text import one_line
from luxkit.bot.engine.orders import VERDICTS
from luxkit.bot.game.constants import FOREST_CAP, MAX_ROAD, RESOURCE_NAMES, UNIT_UPKEEP
from luxkit.bot.game.state import dark_turns_left, dark_turns_tonight, is_night

_MAX_NAME_LENGTH, _MAX_LINE_LENGTH = 80, 1000


def title_of(recording: Recording) -> str:
    return " v ".join(_names(recording))


def game_content(recording: Recording, review: Review | None) -> dict[str, object]:
    assert recording.result
    width, turns = recording.result.size, range(recording.last_turn + 1)
    events = [
        findings.ReviewItem(turn, team, cell, "", f"{recording.team_names[team]}: {text}")
        for turn, team, text, cell in recording.events
    ]
    outline = findings.outline(recording, review.swings if review else [])
    return {
        "names": _names(recording),
        "about": shortened(describe(recording.result, _names(recording)), _MAX_LINE_LENGTH),
        "shape": [width, recording.result.height],
        "rules": {
            "resources": RESOURCE_NAMES,
            "forestCap": FOREST_CAP,
            "maxRoad": MAX_ROAD,
            "unitUpkeep": UNIT_UPKEEP,
            "verdicts": VERDICTS,
        },
        "glyphs": palette.UNIT_GLYPH,
        "hours": list(map(recording.hour, turns)),
        "nights": [int(is_night(turn)) for turn in turns],
        "darkTonight": list(map(dark_turns_tonight, turns)),
        "darkLeft": list(map(dark_turns_left, turns)),
        "series": dict(
            zip(SERIES, np.array(recording.totals, int).transpose(1, 2, 0).tolist(), strict=True)
        ),
        "tables": game_tables(stack(recording.states), recording.turns),
        "events": _listed(events, width),
        "outline": {heading: _listed(each, width) for heading, each in outline.items()},
        "review": review and _review(review),
    }


def _names(recording: Recording) -> list[str]:
    return [one_line(public_name(name))[:_MAX_NAME_LENGTH] for name in recording.names]


def _listed(found: Sequence[findings.ReviewItem], width: int) -> list[tuple[object, ...]]:
    """Return each finding's fields, with a place for its cell."""
    return [
        (
            turn,
            team,
            cell and place_of(cell, width),
            cost,
            shortened(one_line(text), _MAX_LINE_LENGTH),
            advice,
        )
        for turn, team, cell, cost, text, advice in found
    ]


def _review(review: Review) -> dict[str, object]:
    """Return the critic's part. An outlook is a digit for each place, `even` for neither team."""
    return {
        "chances": np.round(review.chances, 3).tolist(),
        "even": OUTLOOK_STEPS,
        "outlooks": [(o + (OUTLOOK_STEPS + ord("0"))).tobytes().decode() for o in review.outlooks],
        "swings": [(swing.turn, swing.team) for swing in review.swings],
    }
