"""`luxkit bot`"""

import contextlib
import functools
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.bots import POLICIES, find_bot, is_run_folder
from luxkit.arena.match.players import BotFailed, Player
from luxkit.arena.match.program_player import ProgramPlayer
from luxkit.arena.match.time_control import TimeControl
from luxkit.arena.programs.archives import is_archive
from luxkit.arena.text import printable
from luxkit.bot.game.commands import format_commands
from luxkit.bot.game.record import to_batch
from luxkit.bot.game.state import Game
from luxkit.bot.hosts import run_as_program, run_strategy
from luxkit.bot.pipe import serve
from luxkit.tui.flags import Positional, parse_flags


@dataclass(frozen=True)
class BotFlags:
    """Run a bot as a program that reads each turn on stdin and answers on stdout, as a submission
    does."""

    bot: Positional[str] = "dqn"
    """The bot: dqn, dqn-small, rules, greedy, random, idle, or the path of a run, policy, program
    or archive. If a policy cannot play, the rule bot answers and stderr says so."""
    turn_seconds: float = 3.0
    """The referee's limit for a turn, which the bot keeps to."""


def main(args: Sequence[str]) -> None:
    flags = parse_flags(BotFlags, args)
    age = time.time() - psutil.Process().create_time()
    launched, path = time.monotonic() - min(max(age, 0), 1), Path(flags.bot)
    policies = {**POLICIES, "rules": None}
    if path.suffix.lower() == ".onnx" and not is_archive(path):
        policies[flags.bot] = path
    elif is_run_folder(path) and not _needs_saved_code(flags.bot):
        policies[flags.bot] = path / "policy.onnx"
    if flags.bot in policies:
        run_as_program(policies[flags.bot], launched, flags.turn_seconds)
        return
    player = find_bot(flags.bot).player(TimeControl(flags.turn_seconds))
    if isinstance(player, ProgramPlayer):
        _relay(player, flags.bot)
    else:
        run_strategy(functools.partial(_commands, player))


def _relay(program: ProgramPlayer, name: str) -> None:
    def answer(lines: Sequence[str], *_: object) -> list[str]:
        try:
            return program.ask("\n".join(lines))
        except BotFailed as failure:
            raise LuxkitError(f"{name} {failure}; its stderr above may say why") from failure
        finally:
            print(printable(program.take_stderr()), end="", file=sys.stderr, flush=True)

    with contextlib.closing(program):
        serve(answer, time.monotonic())


def _needs_saved_code(run: str) -> bool:
    try:
        return find_bot(run).kind == "saved run"
    except LuxkitError:
        return False


def _commands(player: Player, game: Game, team: int) -> list[str]:
    return format_commands(player.act(to_batch(game), np.array([team])).moves.commands)
