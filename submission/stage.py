"""Lays a submission out in a scratch folder, once for each host."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from luxkit.arena.errors import LuxkitError
from luxkit.arena.programs.archives import MAX_ARCHIVE_BYTES, is_archive, unpack
from luxkit.arena.programs.host import KAGGLE_FOLDER
from luxkit.arena.programs.kaggle_folder import copy_for_kaggle
from luxkit.submission import image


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
        if (
            submission.suffix.lower() == ".py"
            and submission.is_file()
            and not is_archive(submission)
        ):
            if submission.stat().st_size > MAX_ARCHIVE_BYTES:
                raise LuxkitError(f"{submission} is over {MAX_ARCHIVE_BYTES >> 20} MB; trim it")
            shutil.copyfile(submission, stage.for_cli / "main.py")
        else:
            unpack(submission, stage.for_cli)
        copy_for_kaggle(stage.for_cli, stage.root)
        shutil.copyfile(image.__file__, stage.site / "sitecustomize.py")
        return stage

    @property
    def for_cli(self) -> Path:
        return self.root / "cli"

    @property
    def for_kaggle(self) -> Path:
        return self.root.joinpath(*KAGGLE_FOLDER)

    @property
    def elsewhere(self) -> Path:
        """The working directory on Kaggle."""
        return self.root / "host"

    @property
    def site(self) -> Path:
        """On PYTHONPATH, it hides the packages that the competition's image lacks."""
        return self.root / "site"
