"""Lists folders, and the games inside results files, archives and notebooks."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rich.text import Text
from textual import work
from textual.message import Message
from textual.widgets import OptionList
from textual.worker import get_current_worker

from luxkit.arena.errors import LuxkitError
from luxkit.arena.evaluation.games import GameRecord
from luxkit.arena.evaluation.results_file import is_results_file, read_results
from luxkit.arena.match.summary import verdict
from luxkit.arena.replay import Replay, find_replays
from luxkit.arena.replay.cache import CachedReplay, ReplayCache
from luxkit.arena.replay.privacy import shortest_name
from luxkit.arena.replay.search import SUFFIXES, is_sidecar
from luxkit.arena.text import one_line

_MAX_LISTED = 5000


class _Packed(NamedTuple):
    """One of several games in a file."""

    cache: ReplayCache
    cached: CachedReplay


Entry = Path | GameRecord | _Packed | LuxkitError


class Browser(OptionList):
    BORDER_TITLE = "Replays and evaluations"

    @dataclass
    class FileChosen(Message):
        path: Path

    @dataclass
    class ReplayChosen(Message):
        replay: Replay
        file: Path

    @dataclass
    class GameChosen(Message):
        record: GameRecord
        results: Path

    def __init__(self, place: Path) -> None:
        super().__init__()
        self._place = place.resolve()
        self._entries: list[Entry] = []
        self._is_packed = False

    def on_mount(self) -> None:
        self.visit(self._place)

    def visit(self, place: Path) -> None:
        try:
            is_packed = not (place.is_dir() or is_results_file(place))
            found = [] if is_packed else _files_in(place) if place.is_dir() else _games_in(place)
        except (LuxkitError, OSError) as error:
            self._complain(error)
            return
        found = [(place.parent, Text("../")), *found[:_MAX_LISTED]]
        self.workers.cancel_node(self)
        self._place, self._is_packed = place, is_packed
        self._entries = [entry for entry, _ in found]
        self.border_subtitle = Text(one_line(place.name))
        self.set_options([label for _, label in found])
        self.highlighted = min(len(found) - 1, 1)
        if is_packed:
            self._unpack(place)

    def look_again(self) -> None:
        """List the place again, as a game may have been saved meanwhile."""
        if not self._is_packed:
            highlighted = self.highlighted
            self.visit(self._place)
            self.highlighted = highlighted

    def on_option_list_option_selected(self, selected: OptionList.OptionSelected) -> None:
        entry = self._entries[selected.option_index]
        if isinstance(entry, GameRecord):
            self.post_message(self.GameChosen(entry, self._place))
        elif isinstance(entry, _Packed):
            self.post_message(self.ReplayChosen(entry.cache.take(entry.cached), self._place))
        elif isinstance(entry, LuxkitError):
            self._complain(entry)
        else:
            self.post_message(self.FileChosen(entry))

    @work(thread=True)
    def _unpack(self, file: Path) -> None:
        """List a file's games in the background.

        Games are listed as they are read, so the first of a large archive opens at once.
        """
        worker, cache = get_current_worker(), ReplayCache()

        def add(entry: Entry, label: Text) -> None:
            if not worker.is_cancelled:
                self._entries.append(entry)
                self.add_option(label)
                if len(self._entries) == 2:
                    self.highlighted = 1

        for name, game in itertools.islice(find_replays(file), _MAX_LISTED):
            if worker.is_cancelled:
                return
            label = Text(one_line(name.removeprefix(str(file)).lstrip("/") or file.name))
            if isinstance(game, LuxkitError):
                self.app.call_from_thread(add, game, label.append(" unreadable", "dim"))
            else:
                label.append(f" {verdict(game.result, game.names)}", "dim")
                self.app.call_from_thread(add, _Packed(cache, cache.put(game)), label)

    def _complain(self, error: Exception) -> None:
        self.notify(one_line(str(error)), severity="error", markup=False)


def _files_in(folder: Path) -> list[tuple[Entry, Text]]:
    visible = (p for p in folder.iterdir() if p.name[0] not in "._" and not is_sidecar(p.name))
    wanted = [
        path
        for path in visible
        if path.is_dir() or (path.suffix.lower() in (*SUFFIXES, ".jsonl") and path.is_file())
    ]
    return [
        (path, Text(one_line(path.name) + "/" * path.is_dir(), "dim" if path.is_dir() else ""))
        for path in sorted(wanted, key=lambda path: (path.is_dir(), path.name.casefold()))
    ]


def _games_in(results: Path) -> list[tuple[Entry, Text]]:
    """List the games of a results file.

    Each pair's latest games lead, and among them the losses, which are there to learn from.
    """
    records = read_results(results)
    latest = {(r.a.name, r.b.name): (r.a.digest, r.b.digest, r.code) for r in records}

    def is_earlier(r: GameRecord) -> bool:
        return latest[r.a.name, r.b.name] != (r.a.digest, r.b.digest, r.code)

    records.sort(key=lambda r: (is_earlier(r), r.score, r.fixture))
    return [(r, _label(r, is_earlier(r))) for r in records[:_MAX_LISTED]]


def _label(record: GameRecord, is_earlier: bool) -> Text:
    result, outcome = record.result, {0: "lost", 0.5: "tied", 1: "won "}[record.score]
    tiles = f"{result.tiles[record.swapped]}-{result.tiles[not record.swapped]}"
    bots = one_line(f" {shortest_name(record.a.name)} v {shortest_name(record.b.name)}")
    return Text.assemble(
        f"{outcome} {tiles:>7} {result.size}x{result.size} #{result.seed} team {record.swapped:d}",
        (bots + " (earlier run)" * is_earlier, "dim"),
    )
