"""Tries the feature code as plain Python, where a mistake shows, before it is compiled.

Compiled, a bad index reads whatever lies there, and a feature that is not assigned keeps the value
of another row.
"""

import math
import sys
import traceback
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from luxkit import bot
from luxkit.arena.errors import LuxkitError
from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.features.rows import Row
from luxkit.bot.game.protocol import parse_state
from luxkit.bot.game.state import MAX_SIZE, Game
from luxkit.bot.policy.decider import Decider, board_of
from luxkit.bot.policy.reading import SHIPPED_POLICY, open_policy

_BOT = Path(bot.__file__).parent


class _Array(list[Any]):
    """As compiled, it does not count a negative index from the end."""

    def __getitem__(self, index: Any) -> Any:
        return super().__getitem__(self._inside(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        super().__setitem__(self._inside(index), value)

    def _inside(self, index: int) -> int:
        if not 0 <= index < len(self):
            raise IndexError(f"index {index} is outside an array of {len(self)}")
        return index


class _WatchedRow(Row):
    __slots__ = ("calls",)
    calls: defaultdict[FrameType, set[str]]
    """The names that each call of a function has assigned."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self.__slots__:
            if name not in FEATURE_NAMES:
                raise NameError(f"{name} is not listed in bot/features/names.py")
            if not math.isfinite(value):
                raise ValueError(f"{name} is {value}")
            self.calls[sys._getframe(1)].add(name)
        super().__setattr__(name, value)


def check_features() -> None:
    """Raises LuxkitError, with the line or the feature at fault."""
    if repeated := [name for name, count in Counter(FEATURE_NAMES).items() if count > 1]:
        raise LuxkitError(f"{repeated[0]} is twice in bot/features/names.py; give it another name")
    decider = Decider()
    decider.row = row = _WatchedRow(**vars(decider.row))
    decider.surveys, row.calls = [_checked(each) for each in decider.surveys], defaultdict(set)
    try:
        for game, team in product(map(_checked, _positions()), range(2)):
            board_of(game, team, decider.options(game, team))
    except Exception as error:  # The code under trial may raise anything.
        raise LuxkitError(f"{_line_of(error)}: {error}; fix that line") from error
    always: dict[CodeType, set[str]] = {}
    for call, names in row.calls.items():
        always[call.f_code] = names & always.get(call.f_code, names)
    if missing := sorted(set(FEATURE_NAMES).difference(*always.values())):
        raise LuxkitError(
            f"the feature {missing[0]} is not always assigned; set it on every call of a "
            "describe_* function, and call that function in bot/features/observe.py"
        )


def _checked(record: Any) -> Any:
    def array(value: Any) -> Any:
        return _Array(map(array, value)) if isinstance(value, list) else value

    return type(record)(**{name: array(value) for name, value in vars(record).items()})


def _positions() -> Iterator[Game]:
    """Both teams in the corners of the largest map, and then positions from real games."""
    last = MAX_SIZE - 1
    lines = ["rp 0 0", "rp 1 0", "r wood 0 1 100", f"r wood {last} {last - 1} 100"]
    for team, x in enumerate((0, last)):
        for index, y in enumerate((0, last), start=2 * team + 1):
            lines.append(f"u 0 {team} u_{index} {x} {y} 0 100 0 0")
    for team, x in enumerate((0, last)):
        lines += [f"c {team} c_{team + 1} 0 23", f"ct {team} c_{team + 1} {x} {x} 0"]
    yield parse_state(lines, MAX_SIZE, MAX_SIZE, 0)
    for probe in open_policy(SHIPPED_POLICY).card["probes"][::2]:
        yield parse_state(probe["lines"], probe["size"], probe["size"], probe["turn"])


def _line_of(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    *_, frame = (frame for frame in frames if Path(frame.filename).is_relative_to(_BOT))
    return f"{Path(frame.filename).relative_to(_BOT.parent).as_posix()}, line {frame.lineno}"
