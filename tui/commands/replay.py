"""`luxkit replay`"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from luxkit.arena.errors import LuxkitError
from luxkit.arena.replay import Replay as Game
from luxkit.arena.replay.documents import NotAReplay
from luxkit.arena.replay.search import find_replays, is_sidecar
from luxkit.tui.flags import Positional, parse_flags
from luxkit.tui.output.summary import describe
from luxkit.tui.output.text import complain, one_line, print_json, printable


@dataclass(frozen=True)
class Replay:
    """Summarise Kaggle episodes and CLI replays."""

    files: Positional[tuple[Path, ...]]
    """Replays, notebooks or their pages, or folders and archives of those."""
    states: bool = False
    """Print only the protocol lines of each state."""
    json: bool = False
    """Print each result as JSON."""


def main(args: Sequence[str]) -> int:
    flags, status = parse_flags(Replay, args), 0
    if not flags.files:
        raise LuxkitError("name one or more replay files")
    if flags.states and flags.json:
        raise LuxkitError("--states prints protocol lines, not JSON; leave out one of the two")
    among_games = not all(is_sidecar(file.name) for file in flags.files)
    for file in flags.files:
        for name, game in find_replays(file):
            if isinstance(game, Game):
                _show(name, game, flags)
            elif not (isinstance(game, NotAReplay) and is_sidecar(name) and among_games):
                complain(f"{name}: {game}")
                status = 1
    return status


def _show(name: str, replay: Game, flags: Replay) -> None:
    if flags.states:
        for text in replay.state_texts():
            print(text if replay.recorded is None else printable(text))
    elif flags.json:
        about = {"file": name, "names": replay.names, "rules": replay.rules}
        print_json({**about, **replay.result.as_json()})
    else:
        print(f"{one_line(name)}: {describe(replay.result, replay.names)}")
