"""`luxkit debug`"""

import bdb
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from luxkit.api import debug
from luxkit.arena.debugging.rerun import Rerun, SentCommand
from luxkit.arena.text import one_line
from luxkit.tui.flags import Positional, parse_flags
from luxkit.tui.output.text import note

_FUNCTIONS_SHOWN, _TURNS_SHOWN, _WIDEST_COLUMN = 10, 5, 60
_TILE_VERBS = ("r", "bw", "bc")


@dataclass(frozen=True)
class DebugFlags:
    """Run a bot on one turn of a recorded game, with no time limit. It is shown the earlier turns
    first."""

    bot: Positional[str]
    """The bot, as in luxkit match. In a Python bot, breakpoint() stops on that turn."""
    replay: Positional[Path]
    """A file with one game."""
    turn: int | None = None
    """The turn to run; by default the one on which the team failed or, with --profile, the
    slowest."""
    team: int | None = None
    """The team to play, 0 or 1; by default the one with the bot's name, else one that failed, else
    0."""
    profile: bool = False
    """Show where the turn's time goes."""


def main(args: Sequence[str]) -> int:
    flags = parse_flags(DebugFlags, args)
    try:
        done = debug(**asdict(flags))
    except bdb.BdbQuit:
        return 1
    took = f"{1000 * done.seconds[done.turn]:,.1f} ms{' under the profiler' * bool(done.profile)}"
    if done.traceback:
        note(done.traceback.rstrip("\n"))
    outcome = f"{done.failure} on" if done.failure else "answered"
    print(one_line(f"{flags.bot}, as team {done.team}, {outcome} turn {done.turn} after {took}."))
    if not done.failure:
        print("", *_side_by_side(done), sep="\n")
    if flags.profile:
        print("", *_profile(done), sep="\n")
    return 1 if done.failure else 0


def _side_by_side(done: Rerun) -> Iterator[str]:
    """Yield a line for each actor, with a * where its command is not the recorded one."""
    by_actor: dict[str, tuple[list[SentCommand], list[SentCommand]]] = {}
    for side, commands in enumerate((done.commands, done.recorded)):
        for command in commands:
            by_actor.setdefault(_actor(command.text), ([], []))[side].append(command)
    pairs = [pair for sides in by_actor.values() for pair in itertools.zip_longest(*sides)]
    rows = [(" " if a and b and a.text == b.text else "*", _cell(a), _cell(b)) for a, b in pairs]
    width = min(max([8, *(len(now) for _, now, _ in rows)]), _WIDEST_COLUMN)
    for mark, now, recorded in [(" ", "now", "recorded"), *rows] if rows else ():
        yield f"{mark} {now:{width}}   {recorded}"
    if any(mark == "*" for mark, *_ in rows):
        yield "\nLines with a * differ."
    else:
        yield "\nThe commands are as recorded." if rows else "No commands, as recorded."


def _actor(command: str) -> str:
    """Return the unit or the tile's coordinates that a command names."""
    verb, *words = command.split(" ")
    if verb in _TILE_VERBS:
        return " ".join(words[:2])
    return words[0] if words and words[0].startswith("u_") else command


def _cell(command: SentCommand | None) -> str:
    if not command:
        return "-"
    return one_line(command.text[:100]) + f" (rejected: {command.rejected})" * bool(
        command.rejected
    )


def _profile(done: Rerun) -> Iterator[str]:
    slowest = sorted(enumerate(done.seconds), key=lambda each: -each[1])[:_TURNS_SHOWN]
    yield "Slowest turns: " + ", ".join(f"{turn} ({1000 * s:,.1f} ms)" for turn, s in slowest)
    if not done.profile:
        yield "Only a Python file or a built-in bot can be profiled by function."
        return
    busiest = sorted(done.profile, key=lambda each: -each.own)[: _FUNCTIONS_SHOWN // 2]
    yield f"\n{'total ms':>10}{'own ms':>10}{'calls':>11}  function"
    for place, each in enumerate(done.profile):
        if place < _FUNCTIONS_SHOWN or each in busiest:
            times = f"{1000 * each.total:10,.1f}{1000 * each.own:10,.1f}"
            yield f"{times}{each.calls:11,}  {one_line(each.function)}"
