"""Plain text for the terminal."""

import json
import sys
from collections.abc import Mapping

from luxkit.arena.text import one_line, printable


def note(text: str) -> None:
    """Print progress on stderr."""
    print(printable(text), file=sys.stderr, flush=True)


def print_error(text: str) -> None:
    note(f"luxkit: {one_line(text)}")


def print_json(value: Mapping[str, object]) -> None:
    print(json.dumps(value, allow_nan=False), flush=True)


def clock_time(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
    )
