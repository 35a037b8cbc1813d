"""Plays a tournament's games, each in fresh copies of its two entries, and makes their pages."""

import functools
import gzip
import hashlib
import re
import tempfile
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from luxkit.arena.evaluation.contender import Contender
from luxkit.arena.evaluation.games import GameRecord, Job, check_code, record_of
from luxkit.arena.evaluation.series import Series
from luxkit.arena.evaluation.workers import Workers
from luxkit.arena.files import write_with_receipt
from luxkit.arena.match.bots import Bot, unpack_bot
from luxkit.arena.match.referee import Referee
from luxkit.arena.programs.command import launch_program
from luxkit.arena.programs.environment import private_folders
from luxkit.arena.programs.player import ProgramPlayer, TimeControl
from luxkit.arena.replay import Replay
from luxkit.arena.replay.cli_format import write_cli
from luxkit.arena.review.page import Page
from luxkit.arena.review.recording import Recording

_REPLAY_SUFFIX = ".json.gz"
_PAGE_BYTES = 400_000
"""Past this, a page leaves out some of what the bots drew and said."""
_NAME_BYTES = 60
_SCRATCH_FOLDER = re.compile(r"(?:[A-Z]:)?[\w./\\~-]*luxkit-game-\w+")


@dataclass
class RoundRobin(Series):
    """Its bots are entries, whose digests follow their content, so their games are reused."""

    keeps_stderr: bool = False

    def _contender(self, entry: Bot, results: Path, workers: Workers) -> Contender:
        return Contender(entry)

    def _run(
        self, jobs: Iterator[Job], results: Path, workers: Workers
    ) -> Iterator[list[GameRecord]]:
        play = functools.partial(_play_game, keeps_stderr=self.keeps_stderr)
        for record, files in workers.run(play, jobs):
            for name, content in files.items():
                write_with_receipt(results.parent / name, content)
            yield [record]

    def _lacks_replay(self, record: GameRecord, results: Path) -> bool:
        names = (record.replay, page_of(record)) if record.replay else ("",)
        return not all((results.parent / name).is_file() for name in names)


def page_of(record: GameRecord) -> str:
    """Return the path of the game's page, from the site's folder."""
    assert record.replay
    return record.replay.removesuffix(_REPLAY_SUFFIX) + ".html"


def _play_game(job: Job, keeps_stderr: bool) -> tuple[GameRecord, dict[str, bytes]]:
    """Return the job's one game, and its replay and page by their paths in the site."""
    check_code(job)
    with ExitStack() as stack:
        players = [_isolated(side.bot, job.clock, stack) for side in (job.a, job.b)]
        with Referee(players, job.fixtures) as referee:
            referee.play()
    replay = _for_publishing(referee.replay(0, (job.a.bot.name, job.b.bot.name)), keeps_stderr)
    content = write_cli(replay)
    record = replace(record_of(job, referee, 0, replay.remarks), replay=_path_of(replay, content))
    page = Page.of(Recording.of(replay), player="..", most_bytes=_PAGE_BYTES)
    assert record.replay
    files = {record.replay: gzip.compress(content, 6, mtime=0), page_of(record): page.html.encode()}
    return record, files


def _isolated(entry: Bot, clock: TimeControl, stack: ExitStack) -> ProgramPlayer:
    """Return a player in folders of its own, which go when `stack` closes."""
    scratch = tempfile.TemporaryDirectory(prefix="luxkit-game-", ignore_cleanup_errors=True)
    root = Path(stack.enter_context(scratch))
    return ProgramPlayer(*launch_program(unpack_bot(entry, root)), clock, private_folders(root))


def _for_publishing(replay: Replay, keeps_stderr: bool) -> Replay:
    """Return the game with no scratch folder named in it, and with no stderr unless it is kept."""

    def cleaned(text: str) -> str:
        return _SCRATCH_FOLDER.sub(".", text) if "luxkit-game-" in text else text

    commands = [[(team, cleaned(text)) for team, text in turn] for turn in replay.commands]
    remarks = [each._replace(text=cleaned(each.text)) for each in replay.remarks if keeps_stderr]
    return replace(replay, commands=commands, remarks=remarks)


def _path_of(replay: Replay, content: bytes) -> str:
    """Return a readable path, whose checksum keeps games of other versions or names apart."""
    first, second = map(_as_file_name, replay.names)
    game = f"{first}-v-{second}-{replay.width}x{replay.height}-seed-{replay.seed}"
    checksum = hashlib.sha256(content).hexdigest()[:8]
    return f"games/{game}-{checksum}{_REPLAY_SUFFIX}"


def _as_file_name(name: str) -> str:
    """Keep the letters, marks and digits of any script, and put hyphens between their runs."""
    kept = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in name)
    return "-".join(kept.encode()[:_NAME_BYTES].decode(errors="ignore").split()) or "entry"
