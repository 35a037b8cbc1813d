"""A game as one HTML file that asks the network for nothing.

The game travels as gzipped JSON in base64, so no text of a bot's is ever part of the markup.
The files in `player/` draw it.
"""

import base64
import functools
import gzip
import html
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Self
from urllib.parse import quote

from luxkit.arena.files import PathLike, expand_path, write_with_receipt
from luxkit.arena.replay.privacy import without_folders
from luxkit.arena.review.page.content import game_content, title_of
from luxkit.arena.review.page.output import QUOTAS, Quota, drawings, log
from luxkit.arena.review.recording import Recording
from luxkit.arena.review.review import Review

PAGE_FORMAT = 2
MAX_BYTES = 1_950_000
SCRIPT_FILE, STYLE_FILE = "player.js", "player.css"
_SCRIPT_PARTS = "data drawing cell board details graphs lists legend playback controls"
"""In the order in which they run. They share one scope."""
_FRAME_HEIGHT = 760


def write_player(folder: Path) -> None:
    """Write the script and style sheet that pages made with `player` share."""
    write_with_receipt(folder / SCRIPT_FILE, _script().encode())
    write_with_receipt(folder / STYLE_FILE, _source(f"player/{STYLE_FILE}").encode())


@dataclass(frozen=True, repr=False)
class Page:
    """A game's web page, which a notebook shows."""

    html: str

    @classmethod
    def of(
        cls,
        recording: Recording,
        review: Review | None = None,
        *,
        player: str | None = None,
        stderr: bool = True,
        max_bytes: int = MAX_BYTES,
    ) -> Self:
        """Make the page of a finished game.

        `player` is the address of the folder given to `write_player`, relative to the page, such
        as "." or "../player". Without it, the page holds its own player. With `stderr` off, the
        page has nothing that the bots wrote there. Their annotations and lines are thinned until
        the page fits in `max_bytes`; the game itself never is.
        """
        if not stderr:
            recording = recording.without_stderr()
        parts = {
            "format": PAGE_FORMAT,
            "title": html.escape(title_of(recording)),
            "game": _packed(game_content(recording, review)),
            **_player_tags(player),
        }
        template = Template(_source("page.html"))
        room = max_bytes - len(template.substitute(parts, drawings="", log="").encode())
        return cls(template.substitute(parts, **_bot_output(recording, room)))

    def save(self, path: PathLike) -> None:
        """Write the page. Only one that luxkit saved, and that nobody has edited, is replaced."""
        write_with_receipt(expand_path(path), self.html.encode())

    def _repr_html_(self) -> str:
        return (
            f'<iframe sandbox="allow-scripts" title="Lux replay" srcdoc="{html.escape(self.html)}" '
            f'style="width:100%;height:{_FRAME_HEIGHT}px;border:0"></iframe>'
        )


def _bot_output(recording: Recording, room: int) -> dict[str, str]:
    """Pack as much as fits. The drawings and the log each get half, and what the other leaves."""
    drawn = functools.cache(lambda quota: _packed(drawings(recording, quota)))
    room_for_log = room - min(len(drawn(QUOTAS[0])), room // 2)
    lines = _fitted(lambda quota: _packed(log(recording, quota)), room_for_log)
    return {"log": lines, "drawings": _fitted(drawn, room - len(lines))}


def _fitted(pack: Callable[[Quota], str], room: int) -> str:
    for quota in QUOTAS:
        if len(packed := pack(quota)) <= room:
            break
    return packed


def _source(name: str) -> str:
    return (Path(__file__).parent / name).read_text("utf-8")


def _script() -> str:
    """Join the player's parts into one classic script, as a browser loads no module from a file."""
    parts = "\n".join(_source(f"player/{name}.js") for name in _SCRIPT_PARTS.split())
    return f'"use strict";\n(async () => {{\n{parts}}})();\n'


def _player_tags(player: str | None) -> dict[str, str]:
    """Return the tags that hold or load the player, and where the browser may take it from."""
    if player is None:
        return {
            "sources": "'unsafe-inline'",
            "style": f"<style>{_source('player/' + STYLE_FILE)}</style>",
            "script": f"<script>{_script()}</script>",
        }
    folder = quote(player.rstrip("/") or ".")
    return {
        "sources": "'self' file:",
        "style": f'<link rel="stylesheet" href="{folder}/{STYLE_FILE}">',
        "script": f'<script src="{folder}/{SCRIPT_FILE}"></script>',
    }


def _packed(content: object) -> str:
    text = without_folders(json.dumps(content, separators=(",", ":")))
    return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()
