"""Plain text for the terminal."""

import json
import re
import sys
from typing import Any

_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(text: str) -> str:
    """Text from a bot or a file, with nothing left that a terminal would act on."""
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n").replace("\t", "  "))


def one_line(text: str) -> str:
    return printable(text).replace("\n", " ")


def note(text: str) -> None:
    """Progress, which stays out of stdout."""
    print(printable(text), file=sys.stderr, flush=True)


def complain(text: str) -> None:
    note(f"luxkit: {one_line(text)}")


def print_json(value: dict[str, Any]) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)


def clock_time(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
