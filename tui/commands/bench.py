"""`luxkit bench`"""

import importlib.util
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.official import INSTALL_HINT, find_modules
from luxkit.arena.replay import read_replay
from luxkit.arena.warm_up import warm_up
from luxkit.bot.game.constants import MAP_SIZES
from luxkit.tui.bench import Measurement, engine, gym, play, tournament, viewer
from luxkit.tui.bench.games import gather
from luxkit.tui.flags import parse_flags
from luxkit.tui.output.text import note, print_json

Part = Literal["engine", "bot", "eval", "tournament", "viewer", "gym", "training"]


@dataclass(frozen=True)
class BenchFlags:
    """Measure the kit's speed, beside the official engine's where that is installed."""

    only: tuple[Part, ...] = get_args(Part)
    """The parts to measure. All of them take five to ten minutes."""
    episodes: Path | None = None
    """A folder of Kaggle games to time, as SIZE_*.json or ladder-SIZE.tar.bz2. By default the kit
    plays its own."""
    games: int = 20
    """Games of each size for the engine's figures."""
    json: bool = False
    """Print a line of JSON for each figure."""


def main(args: Sequence[str]) -> None:
    flags = parse_flags(BenchFlags, args)
    if flags.games < 1:
        raise LuxkitError("give --games 1 or more")
    if flags.episodes and not flags.episodes.is_dir():
        raise LuxkitError(f"{flags.episodes} is not a folder; name one, or leave out --episodes")
    warm_up()
    if not find_modules():
        note(f"To compare with the official engine, {INSTALL_HINT}")
    with tempfile.TemporaryDirectory() as folder:
        for found in _measure(flags, Path(folder)):
            ratio = found.official and found.value / found.official
            if flags.json:
                print_json({**found._asdict(), "ratio": ratio})
            else:
                beside = f"  {ratio:,.1f}x the official {found.official:,.0f}" if ratio else ""
                digits = 0 if found.value >= 20 else 2
                print(
                    f"{found.name:<54}{found.value:>9,.{digits}f} {found.unit}{beside}", flush=True
                )


def _measure(flags: BenchFlags, folder: Path) -> Iterator[Measurement]:
    for size in MAP_SIZES if "engine" in flags.only else ():
        files, origin = gather(flags.episodes, size, flags.games, folder)
        yield from engine.measure(files, size, origin)
    if "bot" in flags.only:
        yield from play.measure_bot(folder)
    if "eval" in flags.only:
        yield from play.measure_eval(folder)
    if "tournament" in flags.only:
        yield from tournament.measure(folder)
    if "viewer" in flags.only:
        files, _ = gather(flags.episodes, 32, 6, folder)
        yield from viewer.measure(
            max(files, key=lambda file: (read_replay(file).result.turns, file.stat().st_size))
        )
    if "gym" in flags.only:
        yield from gym.measure()
    if "training" in flags.only and importlib.util.find_spec("torch"):
        from luxkit.tui.bench import training

        yield from training.measure(folder)
    elif "training" in flags.only:
        note("Training was not measured, as torch is not installed.")
