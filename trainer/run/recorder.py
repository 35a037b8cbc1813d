"""Writes a run's folder: its checkpoints, its logs, and its best policy."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from typing import NamedTuple

import filelock
from torch.utils.tensorboard import SummaryWriter

from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import write_atomically
from luxkit.arena.match.bots import Bot
from luxkit.trainer.imitation.library import Library
from luxkit.trainer.imitation.recorded import held_out
from luxkit.trainer.learner import Learner
from luxkit.trainer.progress import Progress
from luxkit.trainer.run.checkpoint import load_checkpoint, save_checkpoint
from luxkit.trainer.run.clock import training_clock
from luxkit.trainer.run.counter_migration import migrate_counters
from luxkit.trainer.run.evaluation import evaluate
from luxkit.trainer.run.export import check_exports, export_policy
from luxkit.trainer.run.folder import RunFolder
from luxkit.trainer.run.origin import new_lineage, settings_card
from luxkit.trainer.run.schedule import Schedule
from luxkit.trainer.run.sources import CODE, zipped_sources
from luxkit.trainer.run.warm_start import warm_start
from luxkit.trainer.targets import soft_update

_CHECKPOINT_SECONDS = 20
_EVALUATION_SHARE = 0.08


class RunInputs(NamedTuple):
    """The bots and recorded games that the settings name."""

    opponent: Bot
    rivals: list[Bot]
    teacher: Bot | None
    library: Library | None

    @property
    def source(self) -> str:
        """A digest of what is imitated. A program has none that lasts."""
        if self.library:
            return self.library.digest
        return self.teacher.digest if self.teacher and self.teacher.in_process else ""


class Recorder(ExitStack):
    """Opening it gives the learner the state to start from. Nothing is written until that works."""

    def __init__(
        self,
        learner: Learner,
        folder: RunFolder,
        inputs: RunInputs,
        threads: int,
        say: Callable[[str], None],
    ) -> None:
        super().__init__()
        self._learner, self.folder, self._threads, self._inputs = learner, folder, threads, inputs
        folder.check_fits(settings := learner.settings)
        code_is_new = self._resume() if folder.checkpoint.exists() else self._begin(say)
        library = inputs.library
        self._held_out = held_out(library, learner.online, settings) if library else []
        self._claim_folder(code_is_new, say)
        self._tensorboard = SummaryWriter(
            str(folder.tensorboard), purge_step=learner.counters.steps + 1
        )
        self.callback(self._tensorboard.close)
        self._evaluating, self._steps_at_start = 0.0, learner.counters.steps

    def _begin(self, say: Callable[[str], None]) -> bool:
        learner, settings = self._learner, self._learner.settings
        check_exports(learner.online)
        if settings.init:
            say(warm_start(learner))
        if settings.teacher:
            say(f"Copying {settings.teacher} into a new {settings.network} network.")
        learner.counters.lineage = new_lineage(settings)
        learner.counters.source = self._inputs.source
        return True

    def _resume(self) -> bool:
        """Load the checkpoint, and return whether the network has gained inputs."""
        loaded = load_checkpoint(self._learner, self.folder.checkpoint)
        counters, stored = self._learner.counters, self.folder.stored_settings()
        assert stored
        migrate_counters(
            counters, loaded.format, stored, self._learner.settings, self._inputs.source
        )
        is_cloning = Schedule(stored).step(counters.reached).phase == "cloning"
        if counters.source != self._inputs.source and (stored.demos or is_cloning):
            what = "other --demos" if stored.demos else "another --teacher"
            raise LuxkitError(
                f"{self.folder.path} learnt from {what}; "
                f"give it the same, or choose a new --out, with --init {self.folder.path}"
            )
        return loaded.has_new_inputs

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
        """Whether evaluations are within their share of the time. A run by steps skips none."""
        settings, counters = self._learner.settings, self._learner.counters
        return bool(settings.steps) or self._evaluating <= _EVALUATION_SHARE * counters.seconds

    def evaluate(self) -> None:
        """Evaluate the averaged weights, and save a checkpoint.

        The averaged weights become `policy.onnx` only by beating the policy that is there.
        """
        started = training_clock()
        point = evaluate(self._learner, self._inputs.opponent, self._held_out, self._threads)
        self._learner.counters.history.append(point)
        self._learner.counters.slope_sums = []
        names = "win_rate", "tiles", "against_best", "agreement", "slope"
        self._log({f"evaluation/{name}": getattr(point, name) for name in names})
        if point.beats_best:
            self._save_best(point.slope)
        self._save()
        self._evaluating += training_clock() - started

    def finish(self, completed: bool) -> None:
        if completed and self._steps_at_start < self._learner.counters.steps:
            self.evaluate()
            return
        if not self._has_best:
            self._save_best()
        self._save()

    @property
    def _has_best(self) -> bool:
        return bool(self._learner.counters.history or self._learner.settings.init)

    def _claim_folder(self, code_is_new: bool, say: Callable[[str], None]) -> None:
        """Lock the folder, and write its first files.

        The checkpoint is written before any policy, so a policy without one has lost it.
        """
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
        if code_is_new:
            folder.save_code()
        self._keep_sources()
        self._save()  # Before a new budget is, so that it has how far the old one got.
        folder.save_settings(settings)
        if self._has_best and not folder.policy.exists():
            self._export()
            if self._learner.counters.steps:
                say(f"Restored {folder.policy} from the checkpoint.")

    def _keep_sources(self) -> None:
        """Add an archive of the code to the folder, unless the last one has the same digest."""
        kept = sorted(self.folder.sources.glob("step-*.zip"))
        if not kept or not kept[-1].stem.endswith(CODE):
            name = f"step-{self._learner.counters.steps:09}-{CODE}.zip"
            write_atomically(self.folder.sources / name, zipped_sources())

    def _save_best(self, slope: float | None = None) -> None:
        soft_update(self._learner.best, self._learner.average, 1.0)
        self._learner.counters.slope_of_best = slope
        self._export()

    def _export(self) -> None:
        learner, counters = self._learner, self._learner.counters
        about = settings_card(learner.settings) | {
            "turns": counters.turns_of_best if self._has_best else counters.turns,
            "lineage": counters.lineage,
            "slope": counters.slope_of_best,
        }
        export_policy(learner.best, self.folder.policy, learner.settings.play_temperature, about)

    def _save(self) -> None:
        save_checkpoint(self._learner, self.folder.checkpoint)
        self._saved_at = time.monotonic()

    def _log(self, scalars: Mapping[str, float | None]) -> None:
        for name, value in scalars.items():
            if value is not None:
                self._tensorboard.add_scalar(name, value, self._learner.counters.steps)
