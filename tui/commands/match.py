"""`luxkit match`"""

import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from luxkit.api import match
from luxkit.arena.files import check_replaceable
from luxkit.arena.match.summary import describe, describe_mistakes
from luxkit.arena.replay import Replay, is_our_replay
from luxkit.arena.text import one_line
from luxkit.tui.flags import Positional, parse_flags
from luxkit.tui.output.text import note, print_json

_STDERR_LINES = 15


@dataclass(frozen=True)
class MatchFlags:
    """Play one game, and say who won."""

    first: Positional[str]
    """The bot that plays team 0: dqn, dqn-small, rules, greedy, random, idle, or the path of a run,
    policy, program or archive."""
    second: Positional[str]
    """The bot that plays team 1."""
    seed: int | None = None
    """The seed that generates the map; by default a random one."""
    size: int | None = None
    """The side of the map: 12, 16, 24 or 32. By default the seed decides."""
    turn_seconds: float = 3.0
    """Seconds that a program may take for each turn. Built-in bots and policies have no limit."""
    overage: float = 60.0
    """Extra seconds that a program may use over a whole game, when turns run late."""
    out: Path | None = None
    """Save the game to this file, as an official replay with each bot's stderr and rejected
    commands."""
    json: bool = False
    """Print the result as JSON."""


def main(args: Sequence[str]) -> None:
    flags = parse_flags(MatchFlags, args)
    if flags.out:
        check_replaceable(flags.out, is_our_replay)
    clock = {"turn_seconds": flags.turn_seconds, "overage": flags.overage}
    replay = match(flags.first, flags.second, seed=flags.seed, size=flags.size, **clock)
    names, result = replay.names, replay.result
    _note_trouble(replay)
    if flags.out:
        replay.save(flags.out)
    if flags.json:
        stderr = [_stderr(replay, team)[-2000:] for team in range(2)]
        rejected = replay.mistakes_by_team
        print_json({"names": names, **result.as_json(), "rejected": rejected, "stderr": stderr})
    else:
        print(describe(result, names), flush=True)
    if any(result.failures):
        _note_how_to_debug(replay, flags.out or _save_in_temporary_folder(replay))


def _save_in_temporary_folder(replay: Replay) -> Path:
    replay.save(file := Path(tempfile.mkdtemp(prefix="lux-game-"), "game.json"))
    return file


def _note_how_to_debug(replay: Replay, file: Path) -> None:
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    for team, (name, failure) in enumerate(zip(replay.names, replay.failures, strict=True)):
        if failure:
            turn = "--turn", str(failure.turn), "--team", str(team)
            note(one_line(f"{name} {failure}. To repeat it with breakpoints and no clock:"))
            note(one_line("  " + join(["luxkit", "debug", name, str(file), *turn])))


def _stderr(replay: Replay, team: int) -> str:
    return "".join(remark.text for remark in replay.remarks if remark.team == team)


def _note_trouble(replay: Replay) -> None:
    for team, name in enumerate(replay.names):
        if lines := _stderr(replay, team).splitlines()[-_STDERR_LINES:]:
            note(f"{name} wrote to stderr (--out keeps more):")
            note("\n".join(f"  {line[:300]}" for line in lines))
    for line in describe_mistakes(replay):
        note(line)
