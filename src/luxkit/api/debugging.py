"""Running a bot on one turn of a recorded game."""

import os
import sys

from luxkit.arena.debugging.rerun import Rerun, rerun
from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import PathLike
from luxkit.arena.match.bots import find_bot
from luxkit.arena.replay import Replay, read_replay
from luxkit.arena.replay.privacy import public_name
from luxkit.arena.text import printable
from luxkit.arena.warm_up import warm_up


def debug(
    bot: PathLike,
    replay: Replay | PathLike,
    *,
    turn: int | None = None,
    team: int | None = None,
    profile: bool = False,
) -> Rerun:
    """Show the bot the game's earlier turns, and then run `turn` in this process with no clock.

    Without a turn, it takes the slowest if `profile` is on, and else the one on which the team
    failed. Without a team, it takes the one of the bot's name, else one that failed, else team 0.
    """
    found = find_bot(os.fspath(bot))
    warm_up()
    game = replay if isinstance(replay, Replay) else read_replay(replay)
    team = _likeliest_team(found.name, game) if team is None else team
    if team not in (0, 1):
        raise LuxkitError("give --team 0 or 1")
    if not game.result.turns:
        raise LuxkitError("the game has no turns; name another replay")
    if turn is None and not profile and (failure := game.failures[team]):
        turn = failure.turn
    if not (profile if turn is None else 0 <= turn < game.result.turns):
        raise LuxkitError(f"give --turn from 0 to {game.result.turns - 1}, the game's last turn")
    return rerun(found, game, team, turn, profile, lambda s: print(printable(s), file=sys.stderr))


def _likeliest_team(name: str, game: Replay) -> int:
    def likeness(team: int) -> tuple[bool, bool]:
        names = (os.path.normpath(public_name(each)) for each in (name, game.names[team]))
        return len(set(names)) == 1, bool(game.failures[team])

    return max(range(2), key=likeness)
