"""Reads commands exactly as leniently as the official engine does."""

import functools
import re
import struct
from collections.abc import Iterable

import numpy as np

from luxkit.bot.game.commands import (
    ANNOTATION,
    BUILD_CART,
    BUILD_CITY,
    BUILD_WORKER,
    COLUMNS,
    MALFORMED,
    MOVE,
    PILLAGE,
    RESEARCH,
    TRANSFER,
    VERB_NAMES,
)
from luxkit.bot.game.constants import DIRECTION_NAMES, RESOURCE_NAMES

ANNOTATION_VERBS = ("dc", "dx", "dl", "dt", "dst")

_ROW = struct.Struct(f"={COLUMNS}i")
_LARGEST = 10**9
_UNIT_NAME = re.compile(r"u_([1-9][0-9]{0,8})")
_JAVASCRIPT_INTEGER = re.compile(
    "[\t-\r \xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]*"
    "([+-]?)(?:0[xX]([0-9a-fA-F]*)|([0-9]+))"
)


def parse_commands(commands: Iterable[tuple[int, str]]) -> np.ndarray:
    """One command row for each pair of team and text, unreadable ones included."""
    packed = bytearray().join([_packed_row(team, text) for team, text in commands])
    return np.frombuffer(packed, np.int32).reshape(-1, COLUMNS)


@functools.lru_cache(maxsize=1 << 16)
def _packed_row(team: int, text: str) -> bytes:
    name, *words = text.split(" ")
    if name in ANNOTATION_VERBS:
        return _ROW.pack(team, ANNOTATION, 0, 0, 0, 0)
    try:
        verb = VERB_NAMES.index(name)
        args = [read(word) for read, word in zip(_ARGUMENTS[verb], words, strict=True)]
    except ValueError:
        verb, args = MALFORMED, []
    return _ROW.pack(team, verb, *args, *[0] * (4 - len(args)))


def _unit_id(word: str) -> int:
    """Return the id in a unit's exact name, and otherwise 0, which no unit has."""
    match = _UNIT_NAME.fullmatch(word)
    return int(match[1]) if match else 0


def _count(word: str) -> int:
    """Read a number as JavaScript's parseInt does (`7.9`, `7x`, `0x7`), but refuse a negative."""
    match = _JAVASCRIPT_INTEGER.match(word)
    if not match or match[2] == "":
        raise ValueError(word)
    digits = (match[2] or match[3]).lstrip("0")[:12] or "0"
    value = min(int(digits, 16 if match[2] else 10), _LARGEST)
    if value and match[1] == "-":
        raise ValueError(word)
    return value


_ARGUMENTS = {
    MOVE: (_unit_id, DIRECTION_NAMES.index),
    BUILD_CITY: (_unit_id,),
    PILLAGE: (_unit_id,),
    TRANSFER: (_unit_id, _unit_id, RESOURCE_NAMES.index, _count),
    BUILD_WORKER: (_count, _count),
    BUILD_CART: (_count, _count),
    RESEARCH: (_count, _count),
}
