"""`luxkit replay`"""

import io
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import check_replaceable, has_receipt, write_with_receipt
from luxkit.arena.match.summary import describe, describe_mistakes
from luxkit.arena.replay import Replay
from luxkit.arena.replay.privacy import path_shortener
from luxkit.arena.replay.search import Found, find_all_replays
from luxkit.arena.replay.tables import COLUMNS, Kind, write_rows
from luxkit.arena.review.viewable import ViewableReplay
from luxkit.arena.text import one_line, printable
from luxkit.tui.flags import Positional, parse_flags
from luxkit.tui.output.pipes import reader_has_gone
from luxkit.tui.output.text import note, print_error, print_json

_MAX_CHARACTERS = 10**9


@dataclass(frozen=True)
class ReplayFlags:
    """Summarise recorded games: Kaggle episodes, and replays of luxkit or the official referee."""

    files: Positional[tuple[Path, ...]]
    """Replays, notebooks or their pages, or folders and archives of those."""
    states: bool = False
    """Print only each turn's state, as the lines that a bot would read."""
    json: bool = False
    """Print each result as JSON."""
    csv: Path | None = None
    """Write a table of all the games to this file, with a column that names each."""
    table: Kind = "turns"
    """What that table has a row for. `commands` has every command, and why it was rejected if it
    was."""
    html: Path | None = None
    """Write the one game as a page that any browser plays, with no network."""
    review: bool = False
    """Print the mistakes that cost each team most, and the turns on which the chance to win moved
    most. With --html, add that chance to the page."""


def main(args: Sequence[str]) -> int:
    flags, status = parse_flags(ReplayFlags, args), 0
    if not flags.files:
        raise LuxkitError("name one or more replay files")
    if flags.states and flags.json:
        raise LuxkitError("--states prints protocol lines, not JSON; leave out one of the two")
    if flags.review and (flags.states or flags.json) and not flags.html:
        raise LuxkitError("--review is text or part of a page; leave out --states and --json")
    if flags.csv and flags.html and _is_same_place(flags.csv, flags.html):
        raise LuxkitError(f"--csv and --html both name {flags.csv}; give each its own file")
    for out in filter(None, (flags.csv, flags.html)):
        check_replaceable(out, has_receipt)
    games: Iterable[Found] = find_all_replays(flags.files)
    if flags.html and len(games := list(islice(games, 2))) > 1:
        raise LuxkitError("a page holds one game, and there are several; name one file")
    table = io.StringIO(",".join(("game", *COLUMNS[flags.table])) + "\r\n", newline="")
    heading = table.seek(0, io.SEEK_END)
    public_path = path_shortener(flags.files)
    for name, game in games:
        if reader_has_gone() and not (flags.csv or flags.html):
            break
        if isinstance(game, Replay):
            _show(name, game, flags)
            if flags.csv:
                _add_rows(table, public_path(name), game, flags.table)
            if flags.html:
                ViewableReplay.of(game).page(flags.review).save(flags.html)
                note(f"Wrote {flags.html}")
            elif flags.review:
                _show_review(game)
        else:
            print_error(f"{name}: {game}")
            status = 1
    if flags.csv and table.tell() > heading:
        write_with_receipt(flags.csv, table.getvalue().encode(errors="replace"))
    return status


def _is_same_place(one: Path, other: Path) -> bool:
    """Compare without regard to case, as macOS and Windows do."""
    return os.path.realpath(one).casefold() == os.path.realpath(other).casefold()


def _add_rows(table: io.StringIO, name: str, game: Replay, kind: Kind) -> None:
    write_rows(table, name, game, kind)
    if table.tell() > _MAX_CHARACTERS:
        raise LuxkitError("the table is over the limit of 1 GB; name fewer games")


def _show(name: str, replay: Replay, flags: ReplayFlags) -> None:
    if flags.states:
        for text in replay.state_texts():
            print(text if replay.recorded is None else printable(text))
    elif flags.json:
        about = {"file": name, "names": replay.names, "rules": replay.rules}
        rejected = replay.mistakes_by_team
        print_json({**about, **replay.result.as_json(), "rejected": rejected})
    else:
        print(f"{one_line(name)}: {describe(replay.result, replay.names)}")
        for line in describe_mistakes(replay):
            print(f"  {line}")


def _show_review(replay: Replay) -> None:
    from luxkit.arena.review.findings import outline  # These would slow every other start.
    from luxkit.arena.review.recording import Recording
    from luxkit.arena.review.review import Review

    review = Review(Recording.of(replay)).whole()
    for heading, findings in outline(review.recording, review.swings).items():
        print(f"\n{heading}")
        for turn, _, _, cost, text, advice in findings:
            print(f"  turn {turn:<3} {cost:>10}  {text}" + f"\n{'':23}{advice}" * bool(advice))
