"""Reading recorded games."""

from collections.abc import Iterator

from luxkit.arena import replay
from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import PathLike
from luxkit.arena.replay.search import Found
from luxkit.arena.review.viewable import ViewableReplay


def read_replay(path: PathLike) -> ViewableReplay:
    """Return the one game at `path`. Raises LuxkitError, naming the file and what is wrong."""
    return ViewableReplay.of(replay.read_replay(path))


def find_replays(where: PathLike) -> Iterator[Found]:
    """Yield the name of each game in a file, folder or archive, with its replay or its error."""
    for name, game in replay.find_replays(where):
        yield Found(name, game if isinstance(game, LuxkitError) else ViewableReplay.of(game))
