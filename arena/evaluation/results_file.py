"""The JSON Lines file that an evaluation appends its games to."""

import json
import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import filelock

from luxkit.arena.errors import LuxkitError
from luxkit.arena.evaluation.games import Entrant, GameRecord
from luxkit.arena.files import check_folder, check_replaceable, with_tuples, write_atomically
from luxkit.arena.match.results import Failure, Result
from luxkit.arena.programs.player import TimeControl
from luxkit.arena.replay import is_our_replay

RESULTS_FORMAT = 1
MAX_RESULTS_BYTES = 2**30
_LINE_START = b'{"format": 1, "a": {"name": "'


def read_results(path: Path) -> list[GameRecord]:
    return _read(path)[0]


class ResultsFile(ExitStack):
    """Only ever grows. Games of other bots or clocks may share it, and are left alone."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        check_folder(path.parent)
        if os.path.lexists(path):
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
            bots = f"{record.a.digest[:6]}-{record.b.digest[:6]}"
            record.replay = f"{self.path.stem}-losses/{bots}-{size}-{seed}-{int(swapped)}.json"
            check_replaceable(self.path.parent / record.replay, is_our_replay)
            write_atomically(self.path.parent / record.replay, record.replay_content)
            record.replay_content = None


def _read(path: Path) -> tuple[list[GameRecord], int]:
    """The games, and the length of a last line that a kill cut short."""
    if not path.is_file():
        raise LuxkitError(f"{path} is not a file of results; name another")
    if path.stat().st_size > MAX_RESULTS_BYTES:
        raise LuxkitError(f"{path} is over the limit of 1 GB; choose another results file")
    lines, records = path.read_bytes().splitlines(keepends=True), []
    for number, line in enumerate(lines, start=1):
        try:
            if line.strip():
                records.append(_from_json(path, json.loads(line)))
        except (ValueError, LookupError, TypeError) as error:
            begun = _LINE_START[: len(line)] if records else _LINE_START
            if not line.endswith(b"\n") and line.startswith(begun):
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


_PLAIN_FIELDS = ("swapped", "mean_turn", "worst_turn", "rejected", "stderr", "replay")


def _from_json(path: Path, line: dict[str, Any]) -> GameRecord:
    if line["format"] != RESULTS_FORMAT:
        raise LuxkitError(f"{path} has format {line['format']}; upgrade luxkit")
    line["failures"] = [failure and Failure(**failure) for failure in line["failures"]]
    values = with_tuples(line)
    return GameRecord(
        a=Entrant(**line["a"]),
        b=Entrant(**line["b"]),
        clock=TimeControl(**line["clock"]),
        result=Result(**{field.name: values[field.name] for field in fields(Result)}),
        **{name: values[name] for name in _PLAIN_FIELDS},
    )
