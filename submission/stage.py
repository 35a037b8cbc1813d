"""Lays a submission out in a scratch folder, once for each host."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from luxkit.arena.match.time_control import TimeControl
from luxkit.arena.programs.archives import unpack
from luxkit.arena.programs.host import KAGGLE_FOLDER
from luxkit.arena.programs.kaggle_folder import copy_for_kaggle
from luxkit.submission import image
from luxkit.submission.archive import as_archive


@dataclass(frozen=True)
class Stage:
    root: Path
    python: str
    """The interpreter to play under."""
    clock: TimeControl = TimeControl()
    variables: Mapping[str, str] = field(default_factory=dict)
    """More of the bot's environment."""

    @classmethod
    def of(cls, submission: Path, root: Path, python: str) -> Self:
        """Lay a submission out under `root`.

        `submission` is an archive, a folder or one Python file, and `root` an empty folder.
        """
        stage = cls(root.absolute(), python)
        for folder in (stage.for_cli, stage.elsewhere, stage.site):
            folder.mkdir()
        if submission.is_dir() or submission.suffix.lower() == ".py":
            stage.packed.write_bytes(as_archive(submission))
        unpack(stage.packed if stage.packed.exists() else submission, stage.for_cli)
        copy_for_kaggle(stage.for_cli, stage.root)
        shutil.copyfile(image.__file__, stage.site / "sitecustomize.py")
        return stage

    @property
    def packed(self) -> Path:
        """The archive that is made of a folder or a Python file."""
        return self.root / "submission.tar.gz"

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
