"""The pace of a class tournament, beside that of the official CLI's."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from luxkit.arena.cores import core_count
from luxkit.arena.match.official import count_ladder_games, find_modules
from luxkit.tui.bench import Measurement
from luxkit.tui.bench.play import time_command
from luxkit.tui.output.text import note

_BOT = Path(__file__).resolve().parents[2] / "examples" / "rule_bot"
_ENTRIES, _SIZE = 13, 12


def measure(folder: Path) -> Iterator[Measurement]:
    """Time the whole command, with its checks and pages, and give the official one as long."""
    if not _BOT.is_dir():
        note("The tournament was not measured, as it needs the examples of a clone.")
        return
    entries = [shutil.copytree(_BOT, folder / "class" / f"team-{n}") for n in range(_ENTRIES)]
    seconds = time_command(folder, f"tournament class --maps 1 --size {_SIZE}")
    official = None
    if find_modules():
        bots = [entry / "main.py" for entry in entries]
        official = 60 * count_ladder_games(bots, _SIZE, core_count(), seconds) / seconds
    name = f"tournament ({_ENTRIES} entries, {_SIZE}x{_SIZE}, {core_count()} cores)"
    yield Measurement(name, 60 * _ENTRIES * (_ENTRIES - 1) / seconds, "games/min", official)
