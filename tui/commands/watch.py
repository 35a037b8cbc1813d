"""`luxkit watch`"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import expand_path
from luxkit.arena.maps import check_map, seed_or_random
from luxkit.arena.match.bots import find_bot
from luxkit.arena.match.time_control import TimeControl
from luxkit.arena.warm_up import warm_up
from luxkit.tui.flags import Positional, parse_flags
from luxkit.tui.watch.app import Viewer, viewer_of


@dataclass(frozen=True)
class WatchFlags:
    """Watch a game in the terminal. With no arguments, a start screen offers bots and files."""

    what: Positional[tuple[str, ...]] = ()
    """A replay; a folder, archive or results file to browse; or two bots, each dqn, dqn-small,
    rules, greedy, random, idle, or the path of a run, policy, program or archive."""
    seed: int | None = None
    """The seed that generates the map, for two bots; by default a random one."""
    size: int | None = None
    """The side of the map: 12, 16, 24 or 32. By default the seed decides."""
    turn: int | None = None
    """Open the game at this turn."""
    policy: str | None = None
    """The policy whose Q-values are shown; by default the one that played, or else dqn. If it is a
    board network, it also estimates the chance to win."""
    turn_seconds: float = 3.0
    """Seconds that a program may take for each turn. Built-in bots and policies have no limit."""
    overage: float = 60.0
    """Extra seconds that a program may use over a whole game, when turns run late."""


def main(args: Sequence[str]) -> int | None:
    viewer = build_viewer(parse_flags(WatchFlags, args))
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise LuxkitError("watch needs a terminal; luxkit match and luxkit replay print results")
    viewer.run()
    return viewer.return_code


def build_viewer(flags: WatchFlags) -> Viewer:
    viewer = _viewer(flags)
    if flags.turn is not None:
        if not viewer.first_game:
            raise LuxkitError("--turn needs one game: name a replay or two bots")
        head = viewer.first_game.playhead
        head.playing, head.awaited = True, max(flags.turn, 0)
    return viewer


def _viewer(flags: WatchFlags) -> Viewer:
    if len(flags.what) > 2:
        raise LuxkitError("watch takes two bots or one file; see luxkit watch --help")
    policy = find_bot(flags.policy) if flags.policy else None
    if policy and policy.kind != "policy":
        raise LuxkitError(f"{policy.name} is not a policy for today's features; leave out --policy")
    clock = TimeControl(flags.turn_seconds, flags.overage)
    if len(flags.what) == 1:
        return viewer_of(expand_path(flags.what[0]), policy, clock)
    seed = seed_or_random(flags.seed)
    check_map(seed, flags.size)
    viewer, bots = Viewer(None, policy, clock), [find_bot(name) for name in flags.what]
    warm_up()
    if bots:
        viewer.first_game = viewer.live_screen(bots, seed, flags.size)
    return viewer
