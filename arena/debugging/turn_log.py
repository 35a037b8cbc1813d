"""Keeps a bot's answer to each turn, how long it took, and where that time went."""

import cProfile
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from luxkit.arena.programs.command import HOST_SCRIPT

_OUR_FILES = str(Path(__file__).parent), str(HOST_SCRIPT), "<frozen "


class FunctionTime(NamedTuple):
    function: str
    calls: int
    total: float
    """Seconds, with those of the functions that it called."""
    own: float


class TurnAnswer(NamedTuple):
    commands: list[str]
    seconds: float
    profile: list[FunctionTime]
    """The longest first."""


class TurnLog:
    """`focus` is the turn that the user asked for. Without one, every turn is profiled."""

    def __init__(self, turns: int, focus: int | None, profiled: bool) -> None:
        self.turns, self._focus, self._profiled = turns, focus, profiled
        self.answers: list[TurnAnswer] = []
        self.until_focus = ExitStack()
        """Is closed as the turn in focus starts."""
        self._profilers: list[cProfile.Profile] = []
        self._started = 0.0

    @property
    def is_in_focus(self) -> bool:
        return len(self.answers) == self._focus

    @property
    def is_complete(self) -> bool:
        return len(self.answers) >= self.turns

    def start_turn(self) -> None:
        if self.is_in_focus:
            self.until_focus.close()
        if self._profiled and (self._focus is None or self.is_in_focus):
            if sys.version_info < (3, 12):  # Until then, a profiler saw only its own thread.
                threading.setprofile(self._profile_this_thread)
            self._profile_this_thread()
        self._started = time.perf_counter()

    def end_turn(self, commands: list[str]) -> None:
        seconds, profilers, self._profilers = (
            time.perf_counter() - self._started,
            self._profilers,
            [],
        )
        for profiler in profilers:
            profiler.disable()
            threading.setprofile(None)
        times = [each for profiler in profilers for each in _function_times(profiler)]
        self.answers.append(TurnAnswer(commands, seconds, sorted(times, key=lambda t: -t.total)))

    def _profile_this_thread(self, *_: object) -> None:
        self._profilers.append(profiler := cProfile.Profile())
        profiler.enable()


def is_our_file(name: str) -> bool:
    """Whether code in that file only runs the bot, and would clutter a traceback or a profile."""
    return name.startswith(_OUR_FILES)


def _function_times(profiler: cProfile.Profile) -> list[FunctionTime]:
    times = []
    for entry in profiler.getstats():
        if isinstance(code := entry.code, str):
            name = code
        elif is_our_file(code.co_filename):
            continue
        else:
            name = f"{code.co_name} ({Path(code.co_filename).name}:{code.co_firstlineno})"
        times.append(FunctionTime(name, entry.callcount, entry.totaltime, entry.inlinetime))
    return times
