"""`luxkit watch`"""

import random
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from luxkit.arena.errors import LuxkitError
from luxkit.arena.evaluation.results_file import read_results
from luxkit.arena.jit.warm_up import warm_up
from luxkit.arena.match.bots import find_bot
from luxkit.arena.programs.player import TimeControl
from luxkit.tui.flags import Positional, parse_flags
from luxkit.tui.watch.app import Viewer


@dataclass(frozen=True)
class Watch:
    """Watch a game in the terminal. With no arguments, a start screen offers bots and files."""

    what: Positional[tuple[str, ...]] = ()
    """Two BOTs, a replay, or a folder or results file to browse."""
    seed: int | None = None
    """The map for two bots; by default a random one."""
    size: int | None = None
    """12, 16, 24 or 32; by default the seed decides."""
    policy: str | None = None
    """The policy or run whose Q-values are shown; by default the one playing, or dqn."""
    turn_seconds: float = 3.0
    """A program's time for each turn."""
    overage: float = 60.0
    """Its pool of extra seconds for the whole game."""


def main(args: Sequence[str]) -> int | None:
    viewer = build_viewer(parse_flags(Watch, args))
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise LuxkitError("watch needs a terminal; luxkit match and luxkit replay print results")
    viewer.run()
    return viewer.return_code


def build_viewer(flags: Watch) -> Viewer:
    if len(flags.what) > 2:
        raise LuxkitError("watch takes two bots or one file; see luxkit watch --help")
    policy = find_bot(flags.policy) if flags.policy else None
    if policy and policy.kind != "policy":
        raise LuxkitError(f"{policy.name} is not a policy for today's features; leave out --policy")
    file = Path(flags.what[0]) if len(flags.what) == 1 else None
    place = file if file and (file.is_dir() or file.suffix == ".jsonl") else None
    if place and not place.is_dir():
        read_results(place)
    viewer = Viewer(place, policy, TimeControl(flags.turn_seconds, flags.overage))
    bots = [find_bot(name) for name in flags.what] if len(flags.what) == 2 else []
    warm_up()
    if bots:
        seed = random.randrange(10**9) if flags.seed is None else flags.seed
        viewer.first_game = viewer.live_screen(bots, seed, flags.size)
    elif file and not place:
        viewer.first_game = viewer.replay_screen(file)
    return viewer
