"""Finds the games in one file's content: JSON, a notebook, or a page that a notebook drew."""

import json
import re
from collections.abc import Iterator
from typing import Any

from luxkit.arena.errors import LuxkitError
from luxkit.arena.replay.cli_format import read_cli
from luxkit.arena.replay.kaggle_format import read_kaggle
from luxkit.arena.replay.record import Replay
from luxkit.bot.game.state import MAX_SIZE

MAX_REPLAY_TURNS = 2000
_MAX_PARTS = {b"[": 2_000_000, b"{": 5_000_000, b",": 20_000_000}
"""Parsed, each takes up to a hundred times its bytes, so they are counted first."""
_PAGE_DATA = re.compile(r"window\.kaggle\s*=\s*(?=\{)")
_ESCAPED_PAGE_DATA = re.compile(r"window\.kaggle\s*=\s*\{\s*&quot;")


class NotAReplay(LuxkitError):
    """Some other file, rather than a replay with something wrong."""


def documents_in(content: bytes) -> list[object]:
    """One or more candidates for `interpret`."""
    if not content.strip():
        raise LuxkitError("the file is empty; the game may not have finished")
    for mark, most in _MAX_PARTS.items():
        if len(content) > most and content.count(mark) > most:
            raise LuxkitError(f"over the limit of {most:,} {mark.decode()!r}; no game has so many")
    try:
        return _parse(content)
    except RecursionError as error:
        raise LuxkitError("its JSON is nested too deeply; name a Lux replay") from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise LuxkitError(f"its JSON is cut short or damaged ({error}); get it again") from error


def interpret(document: object) -> Replay:
    if not isinstance(document, dict) or not (
        "allCommands" in document or isinstance(document.get("steps"), list)
    ):
        raise NotAReplay("not a Lux replay; name a Kaggle episode or a CLI replay")
    try:
        replay = _read(document)
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as e:
        problem = f"{type(e).__name__}: {str(e)[:80]}"
        raise LuxkitError(f"a replay with parts missing ({problem}); get it again") from e
    if not all(side is None or 0 < side <= MAX_SIZE for side in (replay.width, replay.height)):
        raise LuxkitError(f"its map is {replay.width}x{replay.height}; the limit is {MAX_SIZE}")
    replay.result  # noqa: B018  # Finds a bad seed, size or last state now.
    return replay


def _read(document: dict[str, Any]) -> Replay:
    for key, extra in (("allCommands", 0), ("steps", 1), ("stateful", 1)):
        if len(document.get(key) or ()) > MAX_REPLAY_TURNS + extra:
            raise LuxkitError(f"over the limit of {MAX_REPLAY_TURNS} turns; a game has 360")
    if "steps" not in document:
        return read_cli(document)
    if (name := str(document.get("name", "lux_ai_2021"))) != "lux_ai_2021":
        raise LuxkitError(f"an episode of {name[:40]!r}; name one of Lux AI Season 1")
    return read_kaggle(document)


def _parse(content: bytes) -> list[object]:
    try:
        document = json.loads(content)
    except ValueError:
        if content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
            raise
        if found := list(_episodes_on(content.decode(errors="replace"))):
            return found
        raise NotAReplay("not JSON, nor a page with a game on it; name a Lux replay") from None
    if not (isinstance(document, dict) and {"cells", "nbformat"} <= document.keys()):
        return [document]
    outputs = (output for cell in document["cells"] for output in cell.get("outputs", []))
    pages = ("".join(output.get("data", {}).get("text/html", "")) for output in outputs)
    if found := [episode for page in pages for episode in _episodes_on(page)]:
        return found
    raise NotAReplay("a notebook that shows no game; run env.render in it, and save it")


def _episodes_on(page: str) -> Iterator[object]:
    """What `env.render` wrote. In "ipython" mode, that is inside an attribute of an iframe."""
    if _ESCAPED_PAGE_DATA.search(page):
        page = page.replace("&quot;", '"')
    end = 0
    while start := _PAGE_DATA.search(page, end):
        data, end = json.JSONDecoder().raw_decode(page, start.end())
        if "environment" in data:
            yield data["environment"]
