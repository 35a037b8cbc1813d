"""Shared by the formats that users keep."""

import os
import uuid
from pathlib import Path
from typing import Any


def with_tuples(values: dict[str, Any]) -> dict[str, Any]:
    """JSON's lists, back as the tuples of a frozen dataclass."""
    return {
        key: tuple(value) if isinstance(value, list) else value for key, value in values.items()
    }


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
