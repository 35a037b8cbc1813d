"""Replay files: Kaggle episodes and CLI replays, told apart by content."""

import json
from pathlib import Path

from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import check_replaceable, write_atomically
from luxkit.arena.replay.cli_format import read_cli, write_cli
from luxkit.arena.replay.kaggle_format import read_kaggle
from luxkit.arena.replay.record import Replay
from luxkit.bot.game.state import MAX_SIZE

__all__ = ["MAX_REPLAY_BYTES", "Replay", "is_our_replay", "read_replay", "write_replay"]

MAX_REPLAY_BYTES = 256 * 2**20
MAX_REPLAY_TURNS = 2000


def read_replay(path: Path) -> Replay:
    """Raises LuxkitError, naming the file and what is wrong with it."""
    try:
        replay = _interpret(_load(path))
        replay.result  # noqa: B018  # Finds a bad seed, size or last state now.
    except LuxkitError as error:
        raise LuxkitError(f"{path}: {error}") from error
    return replay


def write_replay(path: Path, replay: Replay) -> None:
    """Save a game of our referee's in the official CLI format."""
    check_replaceable(path, is_our_replay)
    write_atomically(path, write_cli(replay))


def is_our_replay(path: Path) -> bool:
    """Whether the file is laid out as `write_replay` leaves it, which no other tool's is."""
    content = path.read_bytes() if path.stat().st_size <= MAX_REPLAY_BYTES else b""
    return content.startswith(b'{"seed":') and b',"luxkit":{"format":' in content


def _load(path: Path) -> object:
    try:
        with path.open("rb") as file:
            too_large = path.stat().st_size > MAX_REPLAY_BYTES
            content = b"" if too_large else file.read(MAX_REPLAY_BYTES)
    except OSError as error:
        raise LuxkitError(f"cannot be read ({error.strerror}); name a replay file") from error
    if too_large:
        raise LuxkitError(f"over the {MAX_REPLAY_BYTES >> 20} MB limit; no real replay is so large")
    if not content.strip():
        raise LuxkitError("the file is empty; the game may not have finished")
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        if content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
            raise LuxkitError(
                f"its JSON is cut short or damaged ({error}); get it again"
            ) from error
        raise LuxkitError("not JSON; name a Lux replay, unpacked if it is compressed") from error


def _interpret(document: object) -> Replay:
    if not isinstance(document, dict) or not {"allCommands", "steps"} & document.keys():
        raise LuxkitError("not a Lux replay; name a Kaggle episode or a CLI replay")
    if document.get("name", "lux_ai_2021") != "lux_ai_2021" and "steps" in document:
        raise LuxkitError(f"an episode of {document['name']!r}; name one of Lux AI Season 1")
    try:
        replay = read_kaggle(document) if "steps" in document else read_cli(document)
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        problem = f"{type(error).__name__}: {str(error)[:80]}"
        raise LuxkitError(f"a replay with parts missing ({problem}); get it again") from error
    if len(replay.commands) > MAX_REPLAY_TURNS:
        raise LuxkitError(f"over the limit of {MAX_REPLAY_TURNS} turns; a game has 360")
    if not all(side is None or 0 < side <= MAX_SIZE for side in (replay.width, replay.height)):
        raise LuxkitError(f"its map is {replay.width}x{replay.height}; the limit is {MAX_SIZE}")
    return replay
