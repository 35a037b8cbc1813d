"""A game's review: what cost each team most, its chance on every turn, and where that swung."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.bots import Bot, find_bot
from luxkit.arena.review.advisers import Adviser
from luxkit.arena.review.critic import find_critic, forecast
from luxkit.arena.review.history import stack
from luxkit.arena.review.insight import Insight
from luxkit.arena.review.mistakes import Diagnosis
from luxkit.arena.review.recording import Recording
from luxkit.arena.review.swings import Swing, explain, find_shifts

OUTLOOK_STEPS = 4
_TURNS_AT_ONCE = 16


class Review:
    """It only ever grows, so one thread may `fill` it while another reads."""

    def __init__(self, recording: Recording, policy: Bot | None = None) -> None:
        """`policy` advises in place of dqn and, if it has a critic, gives the chances."""
        self.recording, self._critic, self._adviser = recording, find_critic(policy), policy
        self.chances: list[float] = []
        """[state] team 0's."""
        self.outlooks: list[np.ndarray] = []
        """[state][y, x] who will hold the cell at the end: OUTLOOK_STEPS for sure that team 0
        will, and minus that for team 1."""
        self.swings: list[Swing] = []
        """In order of time. They are looked for once the game is over."""
        self.diagnosis: Diagnosis | None = None
        """The recording's, once it has been worked out."""
        self.is_whole = False
        self._leads: list[np.ndarray] = []

    @property
    def progress(self) -> tuple[object, ...]:
        """A value that changes whenever the review grows."""
        return len(self.chances), len(self.swings), self.diagnosis is None, self.is_whole

    def fill(self) -> Iterator[None]:
        """Catch up with the recording, a little at a time."""
        recording, is_over = self.recording, self.recording.result is not None
        if is_over and not self.diagnosis:
            self.diagnosis = recording.diagnosis
            yield
        while states := recording.states[len(self.chances) :][:_TURNS_AT_ONCE]:
            chances, leads = forecast(self._critic, stack(states))
            self._leads += list(leads)
            self.outlooks += list(np.rint(OUTLOOK_STEPS * leads).astype(np.int8))
            self.chances += chances.tolist()
            yield
        if is_over and not self.is_whole:
            self.chances = self._settled()
            insight = self._insight()
            for shift in find_shifts(np.array(self.chances)):
                swing = explain(shift, recording, self._leads, insight)
                self.swings = sorted([*self.swings, swing], key=lambda each: each.turn)
                yield
            self.is_whole = True

    def whole(self) -> Self:
        for _ in self.fill():
            pass
        return self

    def _insight(self) -> Insight | None:
        """Load the adviser, unless the user has changed the features that it plays by."""
        try:
            return Insight(self.recording, [Adviser(self._adviser or find_bot("dqn"), "")] * 2)
        except LuxkitError:
            return None

    def _settled(self) -> list[float]:
        """Return the chances, made certain at the end and from when a bot has failed."""
        result = self.recording.result
        assert result
        failed = [(failure.turn or 0) + 1 for failure in result.failures if failure]
        known = min([*failed, result.turns if result.finished else result.turns + 1])
        return self.chances[:known] + [result.score(0)] * (len(self.chances) - known)
