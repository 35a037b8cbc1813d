"""The commands that had no effect, and why."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from luxkit.bot.engine.orders import ACCEPTED, COLLIDED, VERDICTS

Command = tuple[int, str]
"""A team, and the text it sent."""


class Rejection(NamedTuple):
    turn: int
    team: int
    command: str
    reason: str

    @property
    def is_mistake(self) -> bool:
        """Whether the bot could have known better.

        A collision is not one: a legal move can always meet another.
        """
        return self.reason != VERDICTS[COLLIDED]


def rejections_in(turn: int, commands: Sequence[Command], verdicts: np.ndarray) -> list[Rejection]:
    pairs = zip(commands, verdicts.tolist(), strict=True)
    return [
        Rejection(turn, *command, VERDICTS[code]) for command, code in pairs if code != ACCEPTED
    ]


def by_turn(rejections: Iterable[Rejection]) -> defaultdict[int, list[Rejection]]:
    grouped = defaultdict(list)
    for rejection in rejections:
        grouped[rejection.turn].append(rejection)
    return grouped


def reasons_for(commands: Sequence[Command], rejections: Iterable[Rejection]) -> list[str]:
    """Return why each command of a turn had no effect, or "". Of equal ones, the first counts."""
    reasons = defaultdict(list)
    for rejection in rejections:
        reasons[rejection.team, rejection.command].append(rejection.reason)
    found = [reasons[each].pop() if reasons.get(each) else "" for each in reversed(commands)]
    return found[::-1]
