"""The files of a run. Reading its settings needs no torch."""

import json
from dataclasses import asdict
from pathlib import Path

from luxkit import bot
from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import write_atomically
from luxkit.bot.policy.reading import PolicyError, open_policy
from luxkit.trainer.run.migration import RUN_FORMAT, migrated_settings
from luxkit.trainer.settings import Changes, Settings, changed_names
from luxkit.trainer.validation import SETTING_TYPES, typed

MAX_CONFIG_BYTES = 2**20


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.json"
        self.checkpoint = path / "checkpoint.pt"
        self.policy = path / "policy.onnx"
        self.tensorboard = path / "tensorboard"
        self.sources = path / "code"
        self.code = path / "bot"
        """The bot's source as it was, so that the run still plays after features are edited."""

    def stored_settings(self) -> Settings | None:
        if not self.config.is_file():
            return None
        return Settings(**typed(self._read_config()[0], SETTING_TYPES, f"in {self.config}"))

    def dropped_settings(self) -> Changes:
        """Return the settings that the run was made with, and that no longer exist."""
        return self._read_config()[1] if self.config.is_file() else {}

    def check_fits(self, settings: Settings) -> None:
        """The folder must be new, empty, or hold this same run."""
        stored = self.stored_settings()
        if stored is None:
            if self.path.exists() and (not self.path.is_dir() or any(self.path.iterdir())):
                raise LuxkitError(f"{self.path} holds other files; choose a new or empty --out")
        elif self.policy.exists() and not self.checkpoint.exists():
            raise LuxkitError(
                f"{self.path} has lost its checkpoint.pt, so it cannot resume; choose a new --out, "
                f"with --init {self.policy} to start from its policy"
            )
        elif changed := changed_names(stored, settings):
            raise LuxkitError(
                f"{self.path} is a run with another {', '.join(changed)}; to resume it, give only "
                f"--out and a budget, or start a new --out with --init {self.path}"
            )
        elif self.policy.exists() and not _is_policy(self.policy):
            raise LuxkitError(
                f"{self.policy} is not a policy; move it away, and training will write it again"
            )

    def save_settings(self, settings: Settings) -> None:
        document = {"format": RUN_FORMAT, "settings": asdict(settings)}
        if dropped := self.dropped_settings():
            document["dropped"] = dropped
        write_atomically(self.config, json.dumps(document, indent=2).encode())

    def save_code(self) -> None:
        source = Path(bot.__file__).parent
        for file in source.rglob("*.py"):
            write_atomically(self.code / file.relative_to(source), file.read_bytes())

    def _read_config(self) -> tuple[Changes, Changes]:
        """Return the settings in today's format, and those that were dropped."""
        try:
            with self.config.open("rb") as file:
                document = json.loads(file.read(MAX_CONFIG_BYTES))
            settings, dropped = dict(document["settings"]), dict(document.get("dropped", {}))
            if document["format"] not in range(1, RUN_FORMAT + 1):
                raise LuxkitError(f"{self.path} has format {document['format']}; upgrade luxkit")
            settings, gone = migrated_settings(settings, document["format"])
            return settings, dropped | gone
        except json.JSONDecodeError as error:
            raise LuxkitError(
                f"{self.config} is not valid JSON ({error}); correct it in an editor"
            ) from error
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise LuxkitError(
                f"{self.config} is not a run's config; choose another folder"
            ) from error


def next_free_folder(parent: Path) -> Path:
    """`parent/1`, or the first higher number that is not taken."""
    number = 1
    while (parent / str(number)).exists():
        number += 1
    return parent / str(number)


def _is_policy(path: Path) -> bool:
    try:
        open_policy(path)
    except PolicyError:
        return False
    return True
