"""Looks after a run's folder: its checkpoints, its logs, and which policy is the best."""

import time
from collections.abc import Mapping
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

import filelock
import numpy as np
from torch.utils.tensorboard import SummaryWriter

from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.baselines import BASELINES
from luxkit.arena.match.players import NetworkPlayer, Player
from luxkit.arena.match.referee import both_seats, mean_outcome
from luxkit.trainer.checkpoint import load_checkpoint, save_checkpoint
from luxkit.trainer.demos.lessons import agreement, held_out
from luxkit.trainer.demos.library import Library
from luxkit.trainer.export import export_policy
from luxkit.trainer.inheritance import Copier, inherit
from luxkit.trainer.learner import Learner
from luxkit.trainer.progress import Evaluation, Progress
from luxkit.trainer.run_folder import RunFolder
from luxkit.trainer.targets import blend

_CHECKPOINT_SECONDS = 20
_EVALUATION_SHARE = 0.08
_VALIDATION_SEEDS = 9 * 10**9
"""The first of the maps that pick the best policy, which neither training nor `eval` uses."""
_GAMES_A_THREAD = 16


class Keeper(ExitStack):
    def __init__(
        self, learner: Learner, path: Path, library: Library | None, pool: Executor, copy: Copier
    ) -> None:
        super().__init__()
        self._learner, self._folder, self._pool = learner, RunFolder(path), pool
        folder, settings = self._folder, learner.settings
        folder.check_fits(settings)
        code_is_new = True
        if library:
            library.draw(np.random.default_rng(0))  # Refuses a useless one before files are made.
        if folder.checkpoint.exists():
            code_is_new = load_checkpoint(learner, folder.checkpoint, resume=True)
        elif settings.init:
            inherit(learner, copy)
        self._held_out = held_out(library) if library else []
        self._claim_folder()
        if code_is_new:
            folder.save_code()
        self._board = SummaryWriter(str(folder.tensorboard), purge_step=learner.counters.steps + 1)
        self.callback(self._board.close)
        self._saved_at, self._evaluating = time.monotonic(), 0.0
        self._steps_at_start = learner.counters.steps

    def note(self, progress: Progress) -> None:
        """Log a step, and save a checkpoint if it is time to."""
        scalars = {
            f"loss/{'imitation' if progress.phase == 'cloning' else 'td'}": progress.loss,
            "q/largest": progress.largest_q,
            "speed/turns_per_second": progress.turns_per_second,
        }
        self._log(scalars)
        if time.monotonic() - self._saved_at > _CHECKPOINT_SECONDS:
            self._save()

    def can_afford_evaluation(self) -> bool:
        """A short run skips some, or they would take most of its time. One by steps never does."""
        settings, counters = self._learner.settings, self._learner.counters
        return bool(settings.steps) or self._evaluating <= _EVALUATION_SHARE * counters.seconds

    def evaluate(self) -> None:
        """Play the fixed opponent, and the best policy so far. A winner becomes `policy.onnx`."""
        learner, counters = self._learner, self._learner.counters
        started = time.monotonic()
        maps, history = learner.settings.evaluation_maps, counters.history
        win_rate, tiles = self._play(BASELINES[learner.settings.opponent], 0)
        against_best = None
        if history:
            holder = NetworkPlayer(learner.best.score_array, learner.settings.play_temperature)
            against_best, _ = self._play(holder, maps * len(history))
        agrees = agreement(learner.average, self._held_out)
        measured = 2 * maps, win_rate, tiles, against_best, agrees, counters.largest_q
        history.append(Evaluation(counters.seconds, counters.turns, *measured))
        names = "win_rate", "tiles", "against_best", "agreement"
        self._log({f"evaluation/{name}": getattr(history[-1], name) for name in names})
        if against_best is None or against_best > 0.5:
            self._crown()
        self._save()
        self._evaluating += time.monotonic() - started

    def finish(self, completed: bool) -> None:
        counters = self._learner.counters
        if completed and self._steps_at_start < counters.steps:
            self.evaluate()
            return
        if not counters.history:
            self._crown()
        self._save()

    def _claim_folder(self) -> None:
        folder = self._folder
        if not folder.config.exists():
            folder.save_settings(self._learner.settings)
        try:
            self.enter_context(filelock.FileLock(folder.path / ".lock", timeout=0))
        except filelock.Timeout as error:
            raise LuxkitError(
                f"{folder.path} is being trained now; choose another --out"
            ) from error
        folder.save_settings(self._learner.settings)

    def _play(self, opponent: Player, first_map: int) -> tuple[float, float]:
        """The averaged weights' mean score and city tiles."""
        settings = self._learner.settings
        ours = NetworkPlayer(self._learner.average.score_array, settings.play_temperature)
        seeds = _VALIDATION_SEEDS + first_map + np.arange(settings.evaluation_maps)
        fixtures = both_seats(seeds.tolist(), sorted(set(settings.sizes)))

        parts = [
            fixtures[at : at + _GAMES_A_THREAD] for at in range(0, len(fixtures), _GAMES_A_THREAD)
        ]
        means = list(self._pool.map(lambda some: mean_outcome(ours, opponent, some), parts))
        score, tiles = np.average(means, axis=0, weights=list(map(len, parts))).tolist()
        return score, tiles

    def _crown(self) -> None:
        learner = self._learner
        blend(learner.best, learner.average, 1.0)
        recipe = asdict(learner.settings)
        for private in ("demos", "init"):  # A policy is passed around; the user's paths are not.
            recipe[private] = Path(recipe[private]).name
        about = {"settings": recipe, "turns": learner.counters.turns}
        export_policy(learner.best, self._folder.policy, learner.settings.play_temperature, about)

    def _save(self) -> None:
        save_checkpoint(self._learner, self._folder.checkpoint)
        self._saved_at = time.monotonic()

    def _log(self, scalars: Mapping[str, float | None]) -> None:
        for name, value in scalars.items():
            if value is not None:
                self._board.add_scalar(name, value, self._learner.counters.steps)
