"""`luxkit replay`"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from luxkit.arena.errors import LuxkitError
from luxkit.arena.replay import read_replay
from luxkit.tui.flags import Positional, parse_flags
from luxkit.tui.output.summary import describe
from luxkit.tui.output.text import complain, one_line, print_json, printable


@dataclass(frozen=True)
class Replay:
    """Summarise Kaggle episodes and CLI replays."""

    files: Positional[tuple[Path, ...]]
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
    for file in flags.files:
        try:
            _show(file, flags)
        except LuxkitError as error:
            complain(str(error))
            status = 1
    return status


def _show(file: Path, flags: Replay) -> None:
    replay = read_replay(file)
    if flags.states:
        for text in replay.state_texts():
            print(text if replay.recorded is None else printable(text))
    elif flags.json:
        about = {"file": str(file), "names": replay.names, "rules": replay.rules}
        print_json({**about, **replay.result.as_json()})
    else:
        print(f"{one_line(str(file))}: {describe(replay.result, replay.names)}")
