"""The JSON Lines file that an evaluation appends its games to."""

import hashlib
import json
import os
import stat
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import filelock

from luxkit.arena.engine.result import Result
from luxkit.arena.errors import LuxkitError
from luxkit.arena.evaluation.contender import Entrant
from luxkit.arena.evaluation.games import GameRecord
from luxkit.arena.files import check_folder, check_replaceable, write_atomically
from luxkit.arena.match.time_control import TimeControl
from luxkit.arena.replay import is_our_replay
from luxkit.arena.replay.cli_format import read_failure

T = TypeVar("T")

RESULTS_FORMAT = 1
MAX_RESULTS_BYTES = 2**30
_MAX_LINE_LENGTH = 2**20
_LINE_START = b'{"format": 1, "a": {"name": "'


def read_results(path: Path) -> list[GameRecord]:
    return _read(path)[0]


def is_results_file(path: Path) -> bool:
    """Whether its name or its first bytes are those of a results file."""
    return path.suffix == ".jsonl" or starts_like_ours(path)


def losses_folder(results: Path) -> Path:
    return results.with_name(f"{results.stem}-losses")


class ResultsFile(ExitStack):
    """Only ever grows. Games of other bots or clocks may share it, and are left alone."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        check_folder(path.parent)
        if os.path.lexists(path) and not starts_like_ours(path):
            _read(path)  # Another file is refused before a lock is left beside it.
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self.enter_context(filelock.FileLock(path.with_name(f".{path.name}.lock"), timeout=0))
        except filelock.Timeout as error:
            raise LuxkitError(
                f"another evaluation is writing {path}; choose another --out"
            ) from error
        self.records, torn = _read(path) if path.exists() else ([], 0)
        self._file = self.enter_context(path.open("ab+"))
        size = self._file.truncate(path.stat().st_size - torn)
        self._file.seek(max(size - 1, 0))
        if self._file.read(1) not in (b"", b"\n"):
            self._file.write(b"\n")

    def append(self, records: Sequence[GameRecord]) -> None:
        for record in records:
            self._save_replay(record)
        self._file.write(b"".join(json.dumps(_to_json(r)).encode() + b"\n" for r in records))
        self._file.flush()
        os.fsync(self._file.fileno())
        self.records += records

    def _save_replay(self, record: GameRecord) -> None:
        if record.replay_content:
            seed, size, swapped = record.fixture
            game = hashlib.sha256(record.replay_content).hexdigest()[:8]
            folder = losses_folder(self.path).name
            record.replay = f"{folder}/{size}-{seed}-{int(swapped)}-{game}.json"
            check_replaceable(self.path.parent / record.replay, is_our_replay)
            write_atomically(self.path.parent / record.replay, record.replay_content)
            record.replay_content = None


def starts_like_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_LINE_START)) == _LINE_START


def _read(path: Path) -> tuple[list[GameRecord], int]:
    """The games, and the length of a last line that a kill cut short."""
    if not stat.S_ISREG(path.stat().st_mode):
        raise LuxkitError(f"{path} is not a file of results; name another")
    if path.stat().st_size > MAX_RESULTS_BYTES:
        raise LuxkitError(f"{path} is over the limit of 1 GB; choose another results file")
    records: list[GameRecord] = []
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(_MAX_LINE_LENGTH), b""), start=1):
            try:
                if line.strip():
                    records.append(_from_json(path, json.loads(line)))
            except (ValueError, LookupError, TypeError, OverflowError, RecursionError) as error:
                begun = _LINE_START[: len(line)] if records else _LINE_START
                unended = b"\n" not in line and b"\r" not in line and not file.peek(1)
                if unended and line.startswith(begun):
                    return records, len(line)
                raise LuxkitError(
                    f"line {number} of {path} is not a game; name another file"
                ) from error
    return records, 0


def _to_json(record: GameRecord) -> dict[str, Any]:
    return {
        "format": RESULTS_FORMAT,
        "a": record.a._asdict(),
        "b": record.b._asdict(),
        "score": record.score,
        **record.result.as_json(),
        "clock": asdict(record.clock),
        **{name: getattr(record, name) for name in _PLAIN_FIELDS},
    }


_PLAIN_FIELDS = ("swapped", "mean_turn", "worst_turn", "rejected", "stderr", "replay", "code")


def _from_json(path: Path, line: dict[str, Any]) -> GameRecord:
    if int(line["format"]) != RESULTS_FORMAT:
        raise LuxkitError(f"{path} has format {line['format']}; upgrade luxkit")
    return GameRecord(
        _entrant(line["a"]),
        _entrant(line["b"]),
        TimeControl(**line["clock"]),
        bool(line["swapped"]),
        _result(line),
        mean_turn=_pair(float, line["mean_turn"]),
        worst_turn=_pair(float, line["worst_turn"]),
        rejected=_pair(int, line["rejected"]),
        stderr=_pair(str, line["stderr"]),
        replay=str(line["replay"]) if line["replay"] else None,
        code=str(line.get("code", "")),
    )


def _entrant(side: dict[str, Any]) -> Entrant:
    name, digest, source = (str(side[key]) for key in ("name", "digest", "source"))
    return Entrant(name, digest, source, str(side.get("version", "")))


def _result(line: dict[str, Any]) -> Result:
    return Result(
        **{key: int(line[key]) for key in ("seed", "size", "height", "turns")},
        finished=bool(line["finished"]),
        winner=None if line["winner"] is None else (0, 1).index(line["winner"]),
        tiles=_pair(int, line["tiles"]),
        units=_pair(int, line["units"]),
        failures=_pair(read_failure, line["failures"]),
    )


def _pair(read: Callable[[Any], T], values: list[Any]) -> tuple[T, T]:
    first, second = values
    return read(first), read(second)
