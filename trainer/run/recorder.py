"""Writes a run's folder: its checkpoints, its logs, and its best policy."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import filelock
from torch.utils.tensorboard import SummaryWriter

from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import write_atomically
from luxkit.arena.match.bots import Bot
from luxkit.trainer.board import lessons as board_lessons
from luxkit.trainer.demos.decisions import held_out
from luxkit.trainer.demos.library import Library
from luxkit.trainer.learner import Learner
from luxkit.trainer.run.checkpoint import load_checkpoint, save_checkpoint
from luxkit.trainer.run.evaluation import evaluate
from luxkit.trainer.run.export import export_policy
from luxkit.trainer.run.folder import RunFolder
from luxkit.trainer.run.inheritance import inherit
from luxkit.trainer.run.progress import Progress
from luxkit.trainer.run.sources import CODE, zipped_sources
from luxkit.trainer.targets import blend

_CHECKPOINT_SECONDS = 20
_EVALUATION_SHARE = 0.08


class Recorder(ExitStack):
    """Opening it gives the learner the state to start from. Nothing is written until that works."""

    def __init__(
        self,
        learner: Learner,
        folder: RunFolder,
        opponent: Bot,
        library: Library | None,
        threads: int,
        say: Callable[[str], None],
    ) -> None:
        super().__init__()
        self._learner, self.folder, self._threads = learner, folder, threads
        self._opponent = opponent
        folder.check_fits(learner.settings)
        code_is_new = True
        if folder.checkpoint.exists():
            code_is_new = load_checkpoint(learner, folder.checkpoint)
        elif learner.settings.init:
            say(inherit(learner))
        self._held_out: list[Any] = []
        if library and learner.settings.network == "board":
            self._held_out = board_lessons.held_out(library, learner.settings)
        elif library:
            self._held_out = held_out(library)
        self._claim_folder(code_is_new, say)
        self._board = SummaryWriter(str(folder.tensorboard), purge_step=learner.counters.steps + 1)
        self.callback(self._board.close)
        self._evaluating, self._steps_at_start = 0.0, learner.counters.steps

    def note(self, progress: Progress) -> None:
        """Log a step, and save a checkpoint if it is time to."""
        scalars = {
            f"loss/{'imitation' if progress.phase == 'cloning' else 'td'}": progress.loss,
            "q/largest": progress.largest_q,
            "speed/turns_per_second": progress.turns_per_second,
        }
        self._log(scalars)
        if time.monotonic() - self._saved_at > _CHECKPOINT_SECONDS:
            # Some program may be holding the file, and the next step tries again.
            with suppress(PermissionError):
                self._save()

    def can_afford_evaluation(self) -> bool:
        """A short run skips some, or they would take most of its time. One by steps never does."""
        settings, counters = self._learner.settings, self._learner.counters
        return bool(settings.steps) or self._evaluating <= _EVALUATION_SHARE * counters.seconds

    def evaluate(self) -> None:
        """The averaged weights become `policy.onnx` only by beating the policy that is there."""
        started = time.monotonic()
        point = evaluate(self._learner, self._opponent, self._held_out, self._threads)
        self._learner.counters.history.append(point)
        names = "win_rate", "tiles", "against_best", "agreement"
        self._log({f"evaluation/{name}": getattr(point, name) for name in names})
        if point.beats_best:
            self._crown()
        self._save()
        self._evaluating += time.monotonic() - started

    def finish(self, completed: bool) -> None:
        if completed and self._steps_at_start < self._learner.counters.steps:
            self.evaluate()
            return
        if not self._has_best:
            self._crown()
        self._save()

    @property
    def _has_best(self) -> bool:
        return bool(self._learner.counters.history or self._learner.settings.init)

    def _claim_folder(self, code_is_new: bool, say: Callable[[str], None]) -> None:
        """The checkpoint is written before any policy, so a policy without one has lost it."""
        folder, settings = self.folder, self._learner.settings
        dropped = folder.dropped_settings()
        if not folder.config.exists():
            folder.save_settings(settings)
        try:
            self.enter_context(filelock.FileLock(folder.path / ".lock", timeout=0))
        except filelock.Timeout as error:
            raise LuxkitError(
                f"{folder.path} is being trained now; choose another --out"
            ) from error
        if dropped:
            listed = ", ".join(f"{name} = {value}" for name, value in dropped.items())
            say(f"This run goes on without settings that luxkit no longer has: {listed}.")
        folder.save_settings(settings)
        if code_is_new:
            folder.save_code()
        self._keep_sources()
        self._saved_at = time.monotonic()
        if not folder.checkpoint.exists():
            self._save()
        if self._has_best and not folder.policy.exists():
            self._export()
            if self._learner.counters.steps:
                say(f"Restored {folder.policy} from the checkpoint.")

    def _keep_sources(self) -> None:
        """Another archive is added whenever the run goes on with other code."""
        kept = sorted(self.folder.sources.glob("step-*.zip"))
        if not kept or not kept[-1].stem.endswith(CODE):
            name = f"step-{self._learner.counters.steps:09}-{CODE}.zip"
            write_atomically(self.folder.sources / name, zipped_sources())

    def _crown(self) -> None:
        blend(self._learner.best, self._learner.average, 1.0)
        self._export()

    def _export(self) -> None:
        learner = self._learner
        recipe = asdict(learner.settings)
        # A policy is passed around; the user's paths are not.
        recipe |= {name: Path(recipe[name]).name for name in ("demos", "init", "opponent")}
        recipe["rivals"] = [Path(name).name for name in recipe["rivals"]]
        turns = learner.counters.turns_of_best if self._has_best else learner.counters.turns
        about = {"plans": learner.settings.plans, "settings": recipe, "turns": turns}
        export_policy(learner.best, self.folder.policy, learner.settings.play_temperature, about)

    def _save(self) -> None:
        save_checkpoint(self._learner, self.folder.checkpoint)
        self._saved_at = time.monotonic()

    def _log(self, scalars: Mapping[str, float | None]) -> None:
        for name, value in scalars.items():
            if value is not None:
                self._board.add_scalar(name, value, self._learner.counters.steps)
