"""Replays to measure with: ladder games where there are some, and otherwise our own."""

import itertools
import tarfile
from collections.abc import Iterator
from pathlib import Path

from luxkit.arena.match.bots import find_bot
from luxkit.arena.match.referee import Fixture, Referee
from luxkit.arena.match.time_control import TimeControl
from luxkit.arena.replay import write_replay


def gather(source: Path | None, size: int, count: int, folder: Path) -> tuple[list[Path], str]:
    """Write `count` replays of one map size in `folder`, and return them and their origin."""
    files = [folder / f"{size}-{index}.json" for index in range(count)]
    found = list(itertools.islice(_ladder_games(source, size), count)) if source else []
    for file, content in zip(files, found, strict=False):
        file.write_bytes(content)
    if found:
        return files[: len(found)], "ladder"
    players = [find_bot(name).player(TimeControl()) for name in ("dqn", "rules")]
    referee = Referee(players, [Fixture(seed, size) for seed in range(count)])
    referee.play()
    for index, file in enumerate(files):
        write_replay(file, referee.replay(index, ("dqn", "rules")))
    return files, "own"


def _ladder_games(source: Path, size: int) -> Iterator[bytes]:
    yield from (file.read_bytes() for file in sorted(source.glob(f"{size}_*.json")))
    for archive in source.glob(f"ladder-{size}.tar.*"):
        with tarfile.open(archive) as tarred:
            yield from (file.read() for file in map(tarred.extractfile, tarred) if file)
