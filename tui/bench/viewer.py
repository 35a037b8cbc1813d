"""How quickly the viewer opens, seeks and plays, and a page is made.

The viewer runs as a script, so that imports count.
"""

import asyncio
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from luxkit.tui.bench import Measurement
from luxkit.tui.garbage_collector import tune_garbage_collector

_PLAYBACK_SECONDS, _SEEKS = 4, 60
_TERMINALS = [(80, 24), (200, 60)]


def measure(file: Path) -> Iterator[Measurement]:
    for columns, rows in _TERMINALS:
        arguments = json.dumps([str(file), columns, rows, _SEEKS, _PLAYBACK_SECONDS])
        command = [sys.executable, "-m", __name__, arguments]
        launched = time.time()
        found = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        terminal = f"32x32 in {columns}x{rows}"
        yield Measurement(f"replay on screen ({terminal})", found["shown_at"] - launched, "s")
        yield Measurement(f"slowest of {_SEEKS} seeks ({terminal})", 1000 * found["seek"], "ms")
        yield Measurement(f"playback at top speed ({terminal})", found["frames"], "turns drawn/s")
    yield from _measure_page(file)


def _measure_page(file: Path) -> Iterator[Measurement]:
    from luxkit.arena.replay import read_replay
    from luxkit.arena.review.page import Page
    from luxkit.arena.review.recording import Recording

    replay = read_replay(file)
    Recording.of(replay)  # Loads the kernels.
    started = time.perf_counter()
    page = Page.of(Recording.of(replay))
    yield Measurement("web page made (32x32)", 1000 * (time.perf_counter() - started), "ms")
    yield Measurement("web page size (32x32)", len(page.html.encode()) / 1000, "kB")


async def _drive(
    file: str, columns: int, rows: int, seek_count: int, seconds: float
) -> dict[str, float]:
    from textual.drivers.headless_driver import HeadlessDriver

    from luxkit.arena.match.time_control import TimeControl
    from luxkit.tui.watch.app import viewer_of
    from luxkit.tui.watch.panels import Inspector

    viewer = viewer_of(Path(file), None, TimeControl())
    screen = viewer.first_game
    assert screen
    drawn: list[tuple[int, float]] = []
    fresh = asyncio.Event()

    class Terminal(HeadlessDriver):
        """Takes the escape codes as a real one does. Textual flushes at the end of each frame."""

        is_headless = False

        def flush(self) -> None:
            if screen and screen.is_current:
                drawn.append((screen.playhead.turn, time.time()))
                fresh.set()

    viewer.driver_class = Terminal
    async with viewer.run_test(headless=False, size=(columns, rows)):
        await fresh.wait()
        while screen.query_one(Inspector).insight is None:
            await asyncio.sleep(0.1)
        screen.action_follow()
        seeks, last = [], screen.playhead.recording.last_turn
        for count in range(1, seek_count + 1):
            await asyncio.sleep(0.05)
            fresh.clear()
            started = time.time()
            screen.action_step(count * 137 % last - screen.playhead.turn)
            await fresh.wait()
            seeks.append(drawn[-1][1] - started)
        screen.action_step(last // 3 - screen.playhead.turn)
        screen.action_speed(99)
        screen.action_play()
        before = len(drawn)
        await asyncio.sleep(seconds)
        frames = len({turn for turn, _ in drawn[before:]}) / seconds
    return {"shown_at": drawn[0][1], "seek": max(seeks), "frames": frames}


if __name__ == "__main__":
    tune_garbage_collector()
    print(json.dumps(asyncio.run(_drive(*json.loads(sys.argv[1])))))
