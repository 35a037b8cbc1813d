"""One game of an unpacked submission, run the way one of the referees would run it."""

import time
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from luxkit.arena.engine.result import Failure, Status
from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.baselines import BASELINES
from luxkit.arena.match.official import play_officially
from luxkit.arena.match.players import Answer, Player
from luxkit.arena.match.program_player import ProgramPlayer
from luxkit.arena.match.referee import Fixture, Referee
from luxkit.arena.match.time_control import TimeControl
from luxkit.arena.programs.command import HOST_SCRIPT, cli_entry_point, launch_program
from luxkit.arena.replay import Replay
from luxkit.bot.agent import NETWORK_TRACE, RULES_TRACE, TRACE_VARIABLE
from luxkit.submission.stage import Stage

Route = Literal["pipe", "kaggle", "official"]
"""`pipe` is our imitation of the CLI, and `official` the CLI itself."""
Host = Literal["kaggle", "cli"]
HOSTS: tuple[Host, ...] = ("kaggle", "cli")

_VARIABLES = {TRACE_VARIABLE: "1", "PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": "1"}
_ROUTE_NAMES = {"kaggle": "as on Kaggle", "pipe": "as under the CLI", "official": "official CLI"}
_SEED = 2021


class Setting(NamedTuple):
    route: Route
    size: int
    team: int

    @property
    def host(self) -> Host:
        return "kaggle" if self.route == "kaggle" else "cli"

    def __str__(self) -> str:
        return f"{self.route}, {self.size}x{self.size}, team {self.team}"

    def describe(self) -> str:
        return f"{_ROUTE_NAMES[self.route]}, {self.size}x{self.size}, team {self.team}"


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


def run_trial(stage: Stage, setting: Setting, turns: int) -> Trial:
    if setting.route == "official":
        return _official_trial(stage, setting)
    try:
        program = _on_kaggle(stage) if setting.route == "kaggle" else _on_the_pipe(stage)
    except LuxkitError as error:
        return Trial(setting, None, Failure("error", None, "could not start"), str(error))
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


def _on_kaggle(stage: Stage) -> _MeasuredProgram:
    command = [stage.python, str(HOST_SCRIPT), "kaggle", str(stage.for_kaggle / "main.py")]
    variables = {**_VARIABLES, **stage.variables, "PYTHONPATH": str(stage.site)}
    return _MeasuredProgram([command], stage.elsewhere, stage.clock, variables, stage.python)


def _on_the_pipe(stage: Stage) -> _MeasuredProgram:
    entry, clock = cli_entry_point(stage.for_cli), TimeControl(stage.clock.turn_seconds, 0)
    script = [[stage.python, entry.name]]
    commands = script if entry.suffix == ".py" else launch_program(entry).commands
    variables = {**_VARIABLES, **stage.variables}
    return _MeasuredProgram(commands, entry.parent, clock, variables, stage.python)


def _official_trial(stage: Stage, setting: Setting) -> Trial:
    """Play the submission against itself under the official CLI, which covers both seats."""
    bots = [cli_entry_point(stage.for_cli)] * 2
    game = play_officially(bots, _SEED, setting.size, stage.python, _VARIABLES)
    failure = None
    if game.complaints or game.replay is None:
        complaint = (game.complaints or ["no replay was written"])[0]
        status: Status = "timeout" if "timed out" in complaint else "error"
        failure = Failure(status, None, f"was stopped by the official referee ({complaint})")
    return Trial(setting, game.replay, failure, game.stderr[setting.team])
