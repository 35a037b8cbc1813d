"""Lays a submission out in a scratch folder, once for each host."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from luxkit.arena.errors import LuxkitError
from luxkit.arena.programs.archives import MAX_ARCHIVE_BYTES, unpack
from luxkit.submission import image

KAGGLE_ROOT = "/kaggle_simulations"
"""Kaggle is said to unpack a submission into `agent` under this."""
_MENTIONS_ROOT = re.compile(rb"(?<![\w.])" + KAGGLE_ROOT.encode())
_TEXT_SUFFIXES = (".py", ".js", ".sh", ".json", ".yaml", ".yml", ".toml", ".ini", ".cfg")


@dataclass(frozen=True)
class Stage:
    root: Path
    python: str
    """The interpreter to play under."""

    @classmethod
    def of(cls, submission: Path, root: Path, python: str) -> Self:
        """`submission` is an archive or one Python file, and `root` an empty folder."""
        stage = cls(root.absolute(), python)
        for folder in (stage.for_cli, stage.elsewhere, stage.site):
            folder.mkdir()
        if submission.suffix.lower() == ".py" and submission.is_file():
            if submission.stat().st_size > MAX_ARCHIVE_BYTES:
                raise LuxkitError(f"{submission} is over {MAX_ARCHIVE_BYTES >> 20} MB; trim it")
            shutil.copyfile(submission, stage.for_cli / "main.py")
        else:
            unpack(submission, stage.for_cli)
        shutil.copytree(stage.for_cli, stage.for_kaggle)
        shutil.copyfile(image.__file__, stage.site / "sitecustomize.py")
        stage._redirect_kaggle_root()
        return stage

    @property
    def for_cli(self) -> Path:
        return self.root / "cli"

    @property
    def for_kaggle(self) -> Path:
        return self.root / KAGGLE_ROOT[1:] / "agent"

    @property
    def elsewhere(self) -> Path:
        """The working directory on Kaggle."""
        return self.root / "host"

    @property
    def site(self) -> Path:
        """On PYTHONPATH, it hides the packages that the competition's image lacks."""
        return self.root / "site"

    def _redirect_kaggle_root(self) -> None:
        """We cannot make that folder, so the copy's text is changed to name ours."""
        ours = bytes(self.for_kaggle.parent).replace(b"\\", b"/")
        for file in self.for_kaggle.rglob("*"):
            if file.suffix in _TEXT_SUFFIXES and file.is_file():
                text, count = _MENTIONS_ROOT.subn(lambda _: ours, file.read_bytes())
                if count:
                    file.write_bytes(text)
