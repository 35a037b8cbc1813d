"""Plays a tournament's games, each in fresh copies of its two entries, and makes their pages."""

import functools
import gzip
import hashlib
import tempfile
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from luxkit.arena.evaluation.contender import Contender
from luxkit.arena.evaluation.games import GameRecord, Job, check_code, record_of
from luxkit.arena.evaluation.series import Series
from luxkit.arena.evaluation.workers import Workers
from luxkit.arena.files import write_with_receipt
from luxkit.arena.match.bots import Bot, unpack_bot
from luxkit.arena.match.program_player import ProgramPlayer
from luxkit.arena.match.referee import Referee
from luxkit.arena.match.time_control import TimeControl
from luxkit.arena.programs.command import launch_program
from luxkit.arena.programs.environment import private_folders
from luxkit.arena.replay import Replay
from luxkit.arena.replay.cli_format import write_cli
from luxkit.arena.review.page import Page
from luxkit.arena.review.recording import Recording

_REPLAY_SUFFIX = ".json.gz"
_PAGE_BYTES = 400_000
"""Past this, a page leaves out some of what the bots drew and said."""
_NAME_BYTES = 60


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
        if not record.replay:
            return True
        return not all((results.parent / it).is_file() for it in (record.replay, page_of(record)))


def page_of(record: GameRecord) -> str:
    """Return the path of the game's page, from the site's folder."""
    assert record.replay
    return record.replay.removesuffix(_REPLAY_SUFFIX) + ".html"


def _play_game(job: Job, keeps_stderr: bool) -> tuple[GameRecord, dict[str, bytes]]:
    """Return the job's one game, and its replay and page by their paths in the site."""
    check_code(job)
    with _game_folder() as first, _game_folder() as second:
        roots = Path(first).resolve(), Path(second).resolve()
        players = [
            _isolated(job.a.bot, roots[0], job.clock),
            _isolated(job.b.bot, roots[1], job.clock),
        ]
        with Referee(players, job.fixtures) as referee:
            referee.play()
    played = referee.replay(0, (job.a.bot.name, job.b.bot.name))
    content = write_cli(replay := _for_publishing(played, roots, keeps_stderr))
    path = _path_of(replay, content)
    record = replace(record_of(job, referee, 0, replay.remarks), replay=path)
    page = Page.of(Recording.of(replay), player="..", max_bytes=_PAGE_BYTES)
    return record, {path: gzip.compress(content, 6, mtime=0), page_of(record): page.html.encode()}


def _game_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="luxkit-game-", ignore_cleanup_errors=True)


def _isolated(entry: Bot, root: Path, clock: TimeControl) -> ProgramPlayer:
    """Return a player whose files, home folder and temporary folder are all under `root`."""
    return ProgramPlayer(*launch_program(unpack_bot(entry, root)), clock, private_folders(root))


def _for_publishing(replay: Replay, roots: tuple[Path, Path], keeps_stderr: bool) -> Replay:
    """Return the game without the bots' folders in its text, and with stderr only if it is kept."""
    first, second = map(str, roots)

    def cleaned(text: str) -> str:
        return text.replace(first, ".").replace(second, ".")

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
