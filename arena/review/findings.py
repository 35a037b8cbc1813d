"""The lines of a review, in one shape for the terminal, the page and the report."""

from itertools import chain
from typing import NamedTuple

from luxkit.arena.review.mistakes import tiles_text
from luxkit.arena.review.recording import Recording
from luxkit.arena.review.swings import Swing


class ReviewItem(NamedTuple):
    turn: int
    """The one to watch."""
    team: int
    """The one that it cost."""
    cell: int | None
    cost: str
    text: str
    advice: str = ""


def main_causes(recording: Recording) -> dict[int, list[ReviewItem]]:
    """List what cost each team most, the loser first. Each cause has its worst moment."""
    assert recording.result
    causes: dict[int, list[ReviewItem]] = {}
    for team in sorted(range(2), key=recording.result.score):
        causes[team] = []
        for cause in recording.diagnosis.main_causes(team):
            worst, text = cause.worst, f"{recording.team_names[team]} {cause.what}"
            finding = ReviewItem(
                worst.turn, team, worst.cell, tiles_text(cause.tiles), text, cause.fix
            )
            causes[team].append(finding)
    return causes


def worst_mistakes(recording: Recording) -> list[ReviewItem]:
    """List both teams' costliest single mistakes, the costliest first."""
    names = recording.team_names
    return [
        ReviewItem(m.turn, m.team, m.cell, tiles_text(m.tiles), f"{names[m.team]} {m.what}")
        for m in recording.diagnosis.mistakes
    ]


def of_swing(swing: Swing) -> ReviewItem:
    return ReviewItem(swing.turn, swing.team, swing.cell, swing.odds, swing.what, swing.advice)


def outline(recording: Recording, swings: list[Swing]) -> dict[str, list[ReviewItem]]:
    """Return the whole review by heading. A heading with nothing under it is left out."""
    parts = {
        "What cost each team most": list(chain(*main_causes(recording).values())),
        "Costliest single mistakes": worst_mistakes(recording),
        "Swings in the chance to win": list(map(of_swing, swings)),
    }
    return {heading: findings for heading, findings in parts.items() if findings}
