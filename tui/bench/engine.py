"""The engine against the official one, on the same games and one core each."""

import time
from collections.abc import Iterator
from pathlib import Path

from luxkit.arena.engine import play_through
from luxkit.arena.maps import new_game
from luxkit.arena.match.official import ask_engine, find_modules
from luxkit.arena.replay import read_replay
from luxkit.tui.bench import Measurement

_MAPS, _REPEATS = 300, 5


def measure(files: list[Path], size: int, origin: str) -> Iterator[Measurement]:
    read_replay(files[0])
    started = time.perf_counter()
    turns = sum(read_replay(file).result.turns for file in files)
    reading = time.perf_counter() - started
    stepping = sum(map(_seconds_stepping, files))
    official: list[float | None] = [None, None]
    if find_modules():
        # The first job lets Node's compiler warm up.
        _, timed = ask_engine([{"files": list(map(str, some))} for some in (files[:3], files)])
        official = [timed["turns"] / timed[part] for part in ("stepSeconds", "totalSeconds")]
    games = f"{size}x{size}, {len(files)} {origin} games"
    yield Measurement(f"step ({games})", turns / stepping, "turns/s", official[0])
    yield Measurement(f"replay with parsing ({games})", turns / reading, "turns/s", official[1])
    started = time.perf_counter()
    for seed in range(_MAPS):
        new_game(seed, size)
    yield Measurement(
        f"new map ({size}x{size})", 1000 * (time.perf_counter() - started) / _MAPS, "ms"
    )


def _seconds_stepping(file: Path) -> float:
    replay = read_replay(file)
    starts = [replay.states([0]) for _ in range(_REPEATS)]
    started = time.perf_counter()
    for games in starts:
        play_through(games, *replay.command_rows)
    return (time.perf_counter() - started) / _REPEATS
