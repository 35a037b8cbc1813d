"""A bot that plays a long series of games as one version, and how the results name it."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from luxkit.arena.evaluation.snapshot import Snapshot, take_snapshot
from luxkit.arena.evaluation.working_copy import close_copy, existing_copy, working_copy
from luxkit.arena.files import checksum
from luxkit.arena.match.bot_settings import with_settings
from luxkit.arena.match.bots import Bot


class Entrant(NamedTuple):
    name: str
    digest: str
    source: str
    """A BOT that names it from any folder."""
    version: str = ""
    """A digest of a program's files or an archive, with its settings. It tells versions apart, but
    is no proof that two are the same, so games are never reused by it."""


@dataclass(frozen=True)
class Contender:
    """A bot, fixed as it was when this was made."""

    bot: Bot
    snapshot: Snapshot | None = None
    version: str = ""
    """As in `Entrant`."""

    @classmethod
    def of(cls, found: Bot, ignore: Collection[Path] = ()) -> Self:
        """Fix the bot as it is now. `ignore` is as in `take_snapshot`."""
        if snapshot := take_snapshot(found, ignore):
            entry = f"{snapshot.version} {found.path.name}".encode()
            files = hashlib.sha256(entry).hexdigest()
        else:
            files = checksum(found.path) if found.kind == "archive" else ""
        return cls(found, snapshot, with_settings(files[:16], found.settings))

    @property
    def entrant(self) -> Entrant:
        return Entrant(self.bot.name, self.bot.digest, self.bot.source, self.version)

    def is_edited(self) -> bool:
        """Whether a program's files have changed, other than those that it writes itself."""
        changed, copy = (
            self.snapshot.changed() if self.snapshot else [],
            existing_copy(self.snapshot),
        )
        return any(not (copy and copy.was_written(name)) for name in changed)

    def copied(self) -> Bot:
        """The bot as it was: a program runs in a copy of its folder, which lasts until `close`."""
        return working_copy(self.snapshot).moved(self.bot) if self.snapshot else self.bot

    def with_real_paths(self, text: str) -> str:
        copy = existing_copy(self.snapshot)
        return copy.with_real_paths(text) if copy else text

    def close(self) -> None:
        if self.snapshot:
            close_copy(self.snapshot.key)
