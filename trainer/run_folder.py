"""The files of a run. Reading its settings needs no torch."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

from luxkit import bot
from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import with_tuples, write_atomically
from luxkit.trainer.settings import Settings, changed_names

RUN_FORMAT = 1


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.json"
        self.checkpoint = path / "checkpoint.pt"
        self.policy = path / "policy.onnx"
        self.tensorboard = path / "tensorboard"
        self.code = path / "bot"
        """The bot's source as it was, so that the run still plays after features are edited."""

    def stored_settings(self) -> Settings | None:
        if not self.config.is_file():
            return None
        try:
            document = json.loads(self.config.read_bytes())
            if document["format"] != RUN_FORMAT:
                raise LuxkitError(f"{self.path} has format {document['format']}; upgrade luxkit")
            return Settings(**with_tuples(document["settings"]))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise LuxkitError(
                f"{self.config} is not a run's config; choose another --out"
            ) from error

    def check_fits(self, settings: Settings) -> None:
        """The folder must be new, empty, or hold this same run."""
        stored = self.stored_settings()
        if stored is None:
            if self.path.exists() and (self.path.is_file() or any(self.path.iterdir())):
                raise LuxkitError(f"{self.path} holds other files; choose a new or empty --out")
        elif changed := changed_names(stored, settings):
            raise LuxkitError(
                f"{self.path} is a run with another {', '.join(changed)}; choose a new --out, "
                f"with --init {self.path} to start from its weights"
            )

    def save_settings(self, settings: Settings) -> None:
        document = {"format": RUN_FORMAT, "settings": asdict(settings)}
        write_atomically(self.config, json.dumps(document, indent=2).encode())

    def save_code(self) -> None:
        source, skipped = Path(bot.__file__).parent, shutil.ignore_patterns("__pycache__", "*.onnx")
        shutil.copytree(source, self.code, ignore=skipped, dirs_exist_ok=True)


def next_free_folder(parent: Path) -> Path:
    """`parent/1`, or the first higher number that is not taken."""
    number = 1
    while (parent / str(number)).exists():
        number += 1
    return parent / str(number)
