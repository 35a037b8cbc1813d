"""Shows a bot a recorded game's turns, and sets its answer to one beside the recorded answer."""

import contextlib
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from luxkit.arena.debugging.foreground import (
    INTERRUPTED,
    Crash,
    is_python_file,
    run_in_foreground,
)
from luxkit.arena.debugging.turn_log import FunctionTime, TurnLog
from luxkit.arena.engine import VERDICTS, step
from luxkit.arena.engine.command_text import parse_commands
from luxkit.arena.match.bots import Bot
from luxkit.arena.match.players import BotFailed
from luxkit.arena.match.time_control import TimeControl
from luxkit.arena.replay import Replay
from luxkit.bot.engine.orders import ACCEPTED
from luxkit.bot.game.commands import format_commands

_NO_CLOCK = TimeControl(overage=1e9)


class SentCommand(NamedTuple):
    text: str
    rejected: str
    """Why it had no effect, or "" if it had one."""


@dataclass(frozen=True)
class Rerun:
    """What a bot did on one turn: the one asked for, the slowest, or the one on which it failed."""

    team: int
    turn: int
    commands: list[SentCommand]
    recorded: list[SentCommand]
    seconds: list[float]
    """Of each turn that was run. The first includes start-up."""
    profile: list[FunctionTime]
    failure: str
    """Why the bot gave no answer, or "" if it gave one."""
    traceback: str


def rerun(
    found: Bot,
    replay: Replay,
    team: int,
    focus: int | None,
    profiled: bool,
    say: Callable[[str], None],
) -> Rerun:
    """Run the turns up to `focus`, or all of them. `say` gets another program's stderr on it."""
    turns = replay.result.turns if focus is None else focus + 1
    if found.in_process or not is_python_file(found.launch().commands[0]):
        log = TurnLog(turns, focus, profiled and found.in_process)
        crash = _run_player(found, replay, team, log, say)
    else:
        log, crash = _run_python(found, replay, team, lambda: TurnLog(turns, focus, profiled))
    seconds = [answer.seconds for answer in log.answers]
    turn = int(np.argmax(seconds)) if focus is None and not crash else len(seconds) - 1
    answer, recorded = log.answers[turn], [text for by, text in replay.commands[turn] if by == team]
    checked = [_with_verdicts(texts, replay, turn, team) for texts in (answer.commands, recorded)]
    return Rerun(team, turn, checked[0], checked[1], seconds, answer.profile, *crash or Crash(""))


def _run_python(
    found: Bot, replay: Replay, team: int, new_log: Callable[[], TurnLog]
) -> tuple[TurnLog, Crash | None]:
    """Run a Python bot in this process, and return its log and any crash.

    Like a match, it tries the file's other style if one fails the first turn.
    """
    (commands, folder), result = found.launch(), replay.result
    states = list(itertools.islice(replay.state_texts(), new_log().turns))
    states[0] = f"{team}\n{result.size} {result.height}\n{states[0]}"
    variables = {"LUXKIT_SEED": str(replay.seed or 0), **dict(found.settings)}
    failures = []
    for command in commands:
        crash = run_in_foreground(command, folder, variables, states, log := new_log())
        if crash:
            log.end_turn([])
        if not crash or len(log.answers) > 1 or crash.reason == INTERRUPTED:
            return log, crash
        failures.append((log, crash))
    return next((each for each in failures if each[1].traceback), failures[0])


def _run_player(
    found: Bot, replay: Replay, team: int, log: TurnLog, say: Callable[[str], None]
) -> Crash | None:
    found.check_plays([replay.result.size])
    with contextlib.closing(found.player(_NO_CLOCK)) as player:
        player.tell_seed(replay.seed or 0)
        for games in replay.walk(range(log.turns)):
            is_in_focus = log.is_in_focus
            log.start_turn()
            try:
                answer = player.act(games, np.array([team]))
            except BotFailed as failure:
                log.end_turn([])
                return Crash(str(failure), player.take_stderr())
            log.end_turn(list(answer.texts or format_commands(answer.moves.commands)))
            if (stderr := player.take_stderr()) and is_in_focus:
                say(stderr.rstrip("\n"))
    return None


def _with_verdicts(texts: list[str], replay: Replay, turn: int, team: int) -> list[SentCommand]:
    """Play the commands against the other team's recorded ones, and return their verdicts."""
    theirs = [command for command in replay.commands[turn] if command[0] != team]
    rows = parse_commands([*((team, text) for text in texts), *theirs])
    verdicts = step(replay.states([turn]), rows, np.zeros(len(rows), np.int32)).tolist()
    return [
        SentCommand(text, "" if code == ACCEPTED else VERDICTS[code])
        for text, code in zip(texts, verdicts, strict=False)
    ]
