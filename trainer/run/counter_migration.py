"""Fills in the counters that checkpoints before format 3 lack, from the run's stored settings."""

from pathlib import Path

from luxkit.arena.files import expand_path
from luxkit.trainer.imitation.library import Library
from luxkit.trainer.progress import Counters
from luxkit.trainer.run.origin import lineage, settings_card
from luxkit.trainer.run.schedule import Schedule
from luxkit.trainer.settings import Settings


def migrate_counters(
    counters: Counters, version: int, stored: Settings, wanted: Settings, source: str
) -> None:
    """Set `reached`, `lineage` and `source` if a checkpoint of that format did not keep them.

    `source` is the digest of what `wanted` imitates. It is taken on trust, unless the run last read
    its games from another place, and they are still there.
    """
    if version >= 3:
        return
    counters.reached = min(Schedule(stored).done(counters), 1.0)
    counters.lineage = lineage(settings_card(stored))
    has_moved = stored.demos != wanted.demos and expand_path(stored.demos).exists()
    counters.source = Library(Path(stored.demos), stored.teams).digest if has_moved else source
