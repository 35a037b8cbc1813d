"""Shared by the formats that users keep."""

import os
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from luxkit.arena.errors import LuxkitError


def with_tuples(values: dict[str, Any]) -> dict[str, Any]:
    """JSON's lists, back as the tuples of a frozen dataclass."""
    return {
        key: tuple(value) if isinstance(value, list) else value for key, value in values.items()
    }


def check_replaceable(path: Path, is_ours: Callable[[Path], bool]) -> None:
    """Refuse to write where something lies, unless it is a plain file and `is_ours`."""
    if os.path.lexists(path) and not (path.is_file() and is_ours(path)):
        raise LuxkitError(f"{path} exists, and luxkit did not make it; choose another name")


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` with `content` in one step, so that a kill never leaves half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
