"""`luxkit replay`"""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import check_replaceable, has_receipt, write_with_receipt
from luxkit.arena.replay import Replay as Game
from luxkit.arena.replay.documents import NotAReplay
from luxkit.arena.replay.search import find_replays, is_sidecar
from luxkit.arena.replay.tables import COLUMNS, Kind, write_rows
from luxkit.tui.flags import Positional, parse_flags
from luxkit.tui.output.summary import describe
from luxkit.tui.output.text import complain, one_line, print_json, printable

_MOST_CHARACTERS = 10**9


@dataclass(frozen=True)
class Replay:
    """Summarise Kaggle episodes and CLI replays."""

    files: Positional[tuple[Path, ...]]
    """Replays, notebooks or their pages, or folders and archives of those."""
    states: bool = False
    """Print only the protocol lines of each state."""
    json: bool = False
    """Print each result as JSON."""
    csv: Path | None = None
    """Write a table of all the games to this file, with a column that names each."""
    table: Kind = "turns"
    """That table's rows."""


def main(args: Sequence[str]) -> int:
    flags, status = parse_flags(Replay, args), 0
    if not flags.files:
        raise LuxkitError("name one or more replay files")
    if flags.states and flags.json:
        raise LuxkitError("--states prints protocol lines, not JSON; leave out one of the two")
    if flags.csv:
        check_replaceable(flags.csv, has_receipt)
    table = io.StringIO(",".join(("game", *COLUMNS[flags.table])) + "\r\n", newline="")
    heading = table.seek(0, io.SEEK_END)
    among_games = not all(is_sidecar(file.name) for file in flags.files)
    for file in flags.files:
        for name, game in find_replays(file):
            if isinstance(game, Game):
                _show(name, game, flags)
                if flags.csv:
                    _add_rows(table, name, game, flags.table)
            elif not (isinstance(game, NotAReplay) and is_sidecar(name) and among_games):
                complain(f"{name}: {game}")
                status = 1
    if flags.csv and table.tell() > heading:
        write_with_receipt(flags.csv, table.getvalue().encode(errors="replace"))
    return status


def _add_rows(table: io.StringIO, name: str, game: Game, kind: Kind) -> None:
    write_rows(table, name, game, kind)
    if table.tell() > _MOST_CHARACTERS:
        raise LuxkitError("the table is over the limit of 1 GB; name fewer games")


def _show(name: str, replay: Game, flags: Replay) -> None:
    if flags.states:
        for text in replay.state_texts():
            print(text if replay.recorded is None else printable(text))
    elif flags.json:
        about = {"file": name, "names": replay.names, "rules": replay.rules}
        print_json({**about, **replay.result.as_json()})
    else:
        print(f"{one_line(name)}: {describe(replay.result, replay.names)}")
