"""Where the viewer is in a game: the turn, the pace, and what is selected."""

from dataclasses import dataclass

import numpy as np

from luxkit.arena.review.events import Event
from luxkit.arena.review.findings import ReviewItem, of_swing, worst_mistakes
from luxkit.arena.review.recording import Recording
from luxkit.arena.review.review import Review
from luxkit.bot.game.actions import TILE, cell_of
from luxkit.bot.game.constants import CYCLE_TURNS, DAY_TURNS
from luxkit.bot.game.state import Game, cell_at, find_unit, is_city, x_of, y_of

SPEEDS = (1, 2, 5, 10, 20, 30, 60)
"""Turns a second."""


@dataclass
class Playhead:
    recording: Recording
    turn: int = 0
    playing: bool = False
    speed: int = 10
    cursor: int = 0
    unit_id: int | None = None
    """Which unit of a stack is selected, and the one to follow."""
    following: bool = False
    review: Review | None = None
    finding: ReviewItem | None = None
    """The one that the user last went to."""
    awaited: int | None = None
    """A turn to stop at, once a live game has reached it."""
    _owed: float = 0.0

    def __post_init__(self) -> None:
        self.cursor = cell_at(0, 0)
        self.select_next_unit()

    @property
    def game(self) -> Game:
        return self.recording.game(self.turn)

    @property
    def actor(self) -> int | None:
        """The unit under the cursor or, failing that, the city tile."""
        game = self.game
        here = [unit for unit in range(game.n_units) if game.unit_cell[unit] == self.cursor]
        if here:
            return next((unit for unit in here if game.unit_id[unit] == self.unit_id), here[0])
        return TILE + self.cursor if is_city(game, self.cursor) else None

    @property
    def team(self) -> int:
        """The selection's or, with nothing selected, the winner's."""
        if (actor := self.actor) is None:
            return (self.recording.result and self.recording.result.winner) or 0
        return int(self.game.owner[self.cursor] if actor >= TILE else self.game.unit_team[actor])

    @property
    def chance(self) -> float | None:
        """Team 0's chance to win, once the review has come this far."""
        chances = self.review.chances if self.review else []
        return chances[self.turn] if self.turn < len(chances) else None

    @property
    def outlook(self) -> np.ndarray | None:
        return self.review.outlooks[self.turn] if self.review and self.chance is not None else None

    @property
    def moments(self) -> list[ReviewItem]:
        """The costliest mistakes and the swings found so far, in order of time."""
        if not (self.review and self.review.diagnosis):
            return []
        found = [*worst_mistakes(self.recording), *map(of_swing, self.review.swings)]
        return sorted(dict.fromkeys(found), key=lambda finding: finding.turn)

    @property
    def moment_index(self) -> int | None:
        """The index of the moment that the user went to, while its turn is on show."""
        is_shown = self.finding and self.finding.turn == self.turn
        return next(
            (at for at, each in enumerate(self.moments) if is_shown and each == self.finding), None
        )

    def seek(self, turn: int) -> None:
        self.turn = min(max(turn, 0), self.recording.last_turn)
        if self.following and (unit := find_unit(self.game, self.unit_id or 0)) >= 0:
            self.cursor = int(self.game.unit_cell[unit])

    def advance(self, seconds: float) -> None:
        """Let time pass. A live game waits for its bots; a finished one stops at its end."""
        if self.awaited is not None:
            self.seek(self.awaited)
            if self.recording.result or self.turn == self.awaited:
                self.playing, self.awaited = False, None
            return
        steps, self._owed = divmod(self._owed + seconds * self.speed, 1)
        self.seek(self.turn + int(steps))
        if self.recording.result and self.turn == self.recording.last_turn:
            self.playing = False

    def change_speed(self, step: int) -> None:
        self.speed = SPEEDS[min(max(SPEEDS.index(self.speed) + step, 0), len(SPEEDS) - 1)]

    def seek_night(self, direction: int) -> None:
        dusks = range(DAY_TURNS, self.recording.last_turn + 1, CYCLE_TURNS)
        self.seek(
            next((t for t in dusks[::direction] if (t - self.turn) * direction > 0), self.turn)
        )

    def next_event(self, direction: int) -> Event | None:
        events = self.recording.events[::direction]
        return next((event for event in events if (event.turn - self.turn) * direction > 0), None)

    def next_moment(self, direction: int) -> ReviewItem | None:
        moments, at = self.moments, self.moment_index
        if at is not None:
            return moments[at + direction] if 0 <= at + direction < len(moments) else None
        ahead = (each for each in moments[::direction] if (each.turn - self.turn) * direction >= 0)
        return next(ahead, None)

    def point_at(self, cell: int) -> None:
        self.cursor, self.following = cell, False

    def move_cursor(self, dx: int, dy: int) -> None:
        x, y = x_of(self.cursor) + dx, y_of(self.cursor) + dy
        if 0 <= x < self.game.width and 0 <= y < self.game.height:
            self.point_at(cell_at(x, y))

    def select(self, actor: int) -> None:
        self.cursor = int(cell_of(self.game, actor))
        self.unit_id = int(self.game.unit_id[actor]) if actor < TILE else None
        self.following &= actor < TILE

    def select_next_unit(self, direction: int = 1) -> None:
        actor = self.actor
        if self.game.n_units:
            if actor is None or actor >= TILE or self.unit_id is None:
                self.select(0)
            else:
                self.select((actor + direction) % self.game.n_units)

    def toggle_following(self) -> None:
        if (actor := self.actor) is not None:
            self.following = not self.following
            self.select(actor)
