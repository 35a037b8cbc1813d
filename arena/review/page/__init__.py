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

from luxkit.arena.files import PathLike, expand_path, write_with_receipt
from luxkit.arena.replay.privacy import without_folders
from luxkit.arena.review.page.content import board_content, bot_content, title_of
from luxkit.arena.review.recording import Recording
from luxkit.arena.review.review import Review

PAGE_FORMAT = 1
MOST_BYTES = 1_950_000
_QUOTAS = (1024, 128, 16, 2)
"""Of each kind of a bot's marks and lines in a turn. The first that fits the page is taken."""
_FRAME_HEIGHT = 760


@dataclass(frozen=True, repr=False)
class Page:
    """A notebook shows it."""

    html: str

    @classmethod
    def of(cls, recording: Recording, review: Review | None) -> Self:
        folder = Path(__file__).parent
        parts = {
            "format": PAGE_FORMAT,
            "title": html.escape(title_of(recording)),
            "style": (folder / "page.css").read_text("utf-8"),
            "script": (folder / "page.js").read_text("utf-8"),
            "game": _packed(board_content(recording, review)),
        }
        template = Template((folder / "page.html").read_text("utf-8"))
        for quota in _QUOTAS:
            text = template.substitute(parts, said=_packed(bot_content(recording, quota)))
            if len(text.encode()) <= MOST_BYTES:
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


def _packed(content: Any) -> str:
    text = without_folders(json.dumps(content, separators=(",", ":")))
    return base64.b64encode(gzip.compress(text.encode(), 7, mtime=0)).decode()
