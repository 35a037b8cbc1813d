"""What the bots drew and wrote, which may have to be thinned to fit in a page."""

from collections.abc import Iterator
from typing import NamedTuple

from luxkit.arena.review.page.tables import place_of
from luxkit.arena.review.recording import RecordedTurn, Recording
from luxkit.arena.review.scene import (
    labels_of,
    marks_of,
    rejection_note,
    shortened,
    side_notes,
    stderr_lines,
)
from luxkit.arena.text import counted


class Quota(NamedTuple):
    entries: int
    """Of each kind in a turn."""
    characters: int
    """Of a line of the log."""


QUOTAS = Quota(1024, 4000), Quota(128, 1000), Quota(32, 300), Quota(8, 200), Quota(2, 120)


def drawings(recording: Recording, quota: Quota) -> dict[int, dict[str, object]]:
    """Return the marks and labels of each turn that has any, and how many are missing."""
    found: dict[int, dict[str, object]] = {}
    game, most = recording.game(0), quota.entries
    for turn, played in enumerate(recording.turns):
        if not any(text[:1] == "d" for _, text in played.commands):
            continue
        marks = [(place_of(at, game.width), mark) for at, mark in marks_of(game, played).items()]
        labels = [(y * game.width + x, team, text) for x, y, team, text in labels_of(game, played)]
        missing = len(marks[most:]) + len(labels[most:])
        found[turn] = {"marks": marks[-most:], "labels": labels[:most], "missing": missing}
    return found


def log(recording: Recording, quota: Quota) -> list[tuple[int, int, str]]:
    """List each line's turn, team and text. Neither a team nor a kind crowds out another."""
    return [
        (turn, team, shortened(line, quota.characters))
        for turn, played in enumerate(recording.turns)
        for lines in _lines_by_kind(played)
        for team in range(2)
        for line in _thinned([text for by, text in lines if by == team], quota.entries)
    ]


def _lines_by_kind(played: RecordedTurn) -> Iterator[list[tuple[int, str]]]:
    yield [rejection_note(rejection) for rejection in played.rejections if rejection.is_mistake]
    yield side_notes(played)
    yield [(remark.team, line) for remark in played.remarks for line in stderr_lines(remark.text)]


def _thinned(lines: list[str], most: int) -> list[str]:
    """Keep the first lines and the last, as a traceback ends with its error."""
    if len(lines) <= most:
        return lines
    gap = f"… {counted(len(lines) - most, 'line')} did not fit in the page"
    return [*lines[: most // 2], gap, *lines[-(most // 2) :]]
