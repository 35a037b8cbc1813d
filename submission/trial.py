"""One game of an unpacked submission, run the way one of the referees would run it."""

import os
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from luxkit.arena.match.baselines import BASELINES
from luxkit.arena.match.official import play_officially
from luxkit.arena.match.players import Answer, Player
from luxkit.arena.match.referee import Fixture, Referee
from luxkit.arena.match.results import Failure
from luxkit.arena.programs.command import LAUNCHER, Launch, entry_point, launch_program
from luxkit.arena.programs.player import ProgramPlayer, TimeControl
from luxkit.arena.replay import Replay
from luxkit.bot.agent import NETWORK_TRACE, RULES_TRACE, TRACE_VARIABLE

Route = Literal["pipe", "kaggle", "official"]

KIT_PACKAGES = ("luxkit",)
NOT_ON_KAGGLE = ("onnxruntime",)
_VARIABLES = {TRACE_VARIABLE: "1", "PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": "1"}
_SEED = 2021


class Setting(NamedTuple):
    route: Route
    size: int
    team: int

    def __str__(self) -> str:
        return f"{self.route}, {self.size}x{self.size}, team {self.team}"


@dataclass
class Trial:
    setting: Setting
    replay: Replay | None
    failure: Failure | None
    stderr: str
    turn_seconds: list[float] = field(default_factory=list)
    """The first includes start-up. The official referee does not tell."""
    memory: int = 0

    @property
    def network_turns(self) -> int:
        return self.stderr.count(NETWORK_TRACE)

    @property
    def fallback_turns(self) -> int:
        return self.stderr.count(RULES_TRACE)

    @property
    def messages(self) -> list[str]:
        """The lines of stderr that the bot would write anyway."""
        traces = ("", NETWORK_TRACE, RULES_TRACE)
        return [line.strip() for line in self.stderr.splitlines() if line.strip() not in traces]


class _MeasuredProgram(ProgramPlayer):
    turn_seconds: list[float]
    memory = 0

    def act(self, games: np.ndarray, seats: np.ndarray) -> Answer:
        started = time.monotonic()
        answer = super().act(games, seats)
        self.turn_seconds.append(time.monotonic() - started)
        if self.child and len(self.turn_seconds) % 10 == 1:
            self.memory = max(self.memory, self.child.memory())
        return answer


def run_trial(folder: Path, setting: Setting, python: str, turns: int) -> Trial:
    """`folder` holds the unpacked archive, and its parent is otherwise empty."""
    if setting.route == "official":
        return _official_trial(folder, setting, python)
    clock = TimeControl(overage=0) if setting.route == "pipe" else TimeControl()
    program = _MeasuredProgram(*_launch(folder, setting.route, python), clock, _VARIABLES)
    program.turn_seconds = []
    players: list[Player] = [program, BASELINES["rules"]]
    with Referee(players, [Fixture(_SEED, setting.size, bool(setting.team))]) as referee:
        for _ in range(turns):
            if not referee.play_turn() or referee.result(0).failures[setting.team]:
                break
    replay = referee.replay(0, ["submission", "rules"])
    stderr = "".join(remark.text for remark in replay.remarks) + program.take_stderr()
    failure = replay.failures[setting.team]
    return Trial(setting, replay, failure, stderr, program.turn_seconds, program.memory)


def _launch(folder: Path, route: Route, python: str) -> Launch:
    hosted = [python, str(LAUNCHER)]
    if route == "kaggle":
        file = os.path.join(folder.name, "main.py")
        return Launch([*hosted, "kaggle", file, *NOT_ON_KAGGLE, *KIT_PACKAGES], folder.parent)
    if (entry := entry_point(folder)).suffix != ".py":
        return launch_program(entry)
    return Launch([*hosted, "script", "main.py", *KIT_PACKAGES], folder)


def _official_trial(folder: Path, setting: Setting, python: str) -> Trial:
    """The submission plays itself, which covers both seats."""
    game = play_officially([entry_point(folder)] * 2, _SEED, setting.size, python, _VARIABLES)
    fatal = [line for line in game.complaints if "tried to" not in line and " sent " not in line]
    failure = None
    if fatal or game.replay is None:
        status: Literal["timeout", "error"] = "timeout" if "timed out" in str(fatal) else "error"
        failure = Failure(status, None, (fatal or ["the referee wrote no replay"])[0])
    return Trial(setting, game.replay, failure, game.stderr[setting.team])
