"""A game as one HTML file that asks the network for nothing.

The page only draws. All that it shows is worked out here, and travels as gzipped JSON in base64,
so no text of a bot's is ever part of its markup.
"""

import base64
import gzip
import html
import json
from dataclasses import dataclass
from pathlib import Path
from string import Template
from typing import Any, Self
from urllib.parse import quote

from luxkit.arena.files import PathLike, expand_path, write_with_receipt
from luxkit.arena.replay.privacy import without_folders
from luxkit.arena.review.page.content import board_content, bot_content, title_of
from luxkit.arena.review.recording import Recording
from luxkit.arena.review.review import Review

PAGE_FORMAT = 1
MOST_BYTES = 1_950_000
SCRIPT_FILE, STYLE_FILE = "player.js", "player.css"
_QUOTAS = (1024, 128, 16, 2)
"""Of each kind of a bot's marks and lines in a turn. The first that fits the page is taken."""
_FRAME_HEIGHT = 760


def write_player(folder: Path) -> None:
    """Write the script and style sheet that pages made with `player` share."""
    write_with_receipt(folder / SCRIPT_FILE, _script().encode())
    write_with_receipt(folder / STYLE_FILE, _source("page.css").encode())


@dataclass(frozen=True, repr=False)
class Page:
    """A notebook shows it."""

    html: str

    @classmethod
    def of(
        cls,
        recording: Recording,
        review: Review | None = None,
        *,
        player: str | None = None,
        stderr: bool = True,
        most_bytes: int = MOST_BYTES,
    ) -> Self:
        """Make the page of a finished game.

        `player` is the address of the folder given to `write_player`, relative to the page, such
        as "." or "../player". Without it, the page holds its own player. With `stderr` off, the
        page has nothing that the bots wrote there. Their annotations and lines are thinned until
        the page fits in `most_bytes`; the game itself never is.
        """
        if not stderr:
            recording = recording.without_stderr()
        parts = {
            "format": PAGE_FORMAT,
            "title": html.escape(title_of(recording)),
            "game": _packed(board_content(recording, review)),
            **_player_tags(player),
        }
        template = Template(_source("page.html"))
        for quota in _QUOTAS:
            text = template.substitute(parts, said=_packed(bot_content(recording, quota)))
            if len(text.encode()) <= most_bytes:
                break
        return cls(text)

    def save(self, path: PathLike) -> None:
        """Only a page that luxkit saved, and that nobody has edited, is replaced."""
        write_with_receipt(expand_path(path), self.html.encode())

    def _repr_html_(self) -> str:
        return (
            f'<iframe sandbox="allow-scripts" title="Lux replay" srcdoc="{html.escape(self.html)}" '
            f'style="width:100%;height:{_FRAME_HEIGHT}px;border:0"></iframe>'
        )


def _source(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")


def _script() -> str:
    """Return the player as a classic script, as a browser loads no module from a file."""
    return f'"use strict";\n(async () => {{\n{_source("page.js")}}})();\n'


def _player_tags(player: str | None) -> dict[str, str]:
    """Return the tags that hold or load the player, and where the browser may take it from."""
    if player is None:
        return {
            "sources": "'unsafe-inline'",
            "style": f"<style>{_source('page.css')}</style>",
            "script": f"<script>{_script()}</script>",
        }
    folder = quote(player.rstrip("/") or ".")
    return {
        "sources": "'self' file:",
        "style": f'<link rel="stylesheet" href="{folder}/{STYLE_FILE}">',
        "script": f'<script src="{folder}/{SCRIPT_FILE}"></script>',
    }


def _packed(content: Any) -> str:
    text = without_folders(json.dumps(content, separators=(",", ":")))
    return base64.b64encode(gzip.compress(text.encode(), 7, mtime=0)).decode()
