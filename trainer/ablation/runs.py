"""Trains and measures each variant and seed of a study, here or on a cluster."""

import json
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from luxkit.arena.errors import LuxkitError
from luxkit.arena.evaluation.workers import Workers
from luxkit.arena.files import with_tuples, write_atomically
from luxkit.arena.match.baselines import BASELINES
from luxkit.arena.match.players import NetworkPlayer
from luxkit.arena.match.referee import Fixture, both_seats, mean_outcome
from luxkit.bot.policy.file import Policy
from luxkit.trainer.ablation.study import Study
from luxkit.trainer.crew import Diverged
from luxkit.trainer.reward import largest_return
from luxkit.trainer.run_folder import RunFolder
from luxkit.trainer.settings import Settings
from luxkit.trainer.train import train

OUTCOME_FORMAT = 1


@dataclass(frozen=True)
class Trial:
    variant: str
    settings: Settings
    folder: Path
    fixtures: list[Fixture]

    @property
    def outcome_file(self) -> Path:
        return self.folder.with_name(self.folder.name + ".json")

    @property
    def recipe(self) -> Any:
        """All that decides the outcome, as JSON would give it back."""
        return json.loads(json.dumps([asdict(self.settings), self.fixtures]))


@dataclass
class Outcome:
    variant: str
    seed: int
    games: int
    score: float
    tiles: float
    largest_q: float | None
    """None if training reached NaN."""
    diverged: bool
    """Whether |Q| ever passed the largest return that there can be."""
    curve: list[dict[str, Any]]


def run_study(
    study: Study, out: Path, workers: Workers, report: Callable[[int, int], None]
) -> list[Outcome]:
    fixtures = both_seats(range(study.maps), study.sizes)
    trials = [
        Trial(name, replace(settings, seed=seed), out.absolute() / name / f"seed-{seed}", fixtures)
        for seed in study.seeds
        for name, settings in study.variants.items()
    ]
    outcomes = {trial.folder: _stored(trial) for trial in trials}
    waiting = [trial for trial in trials if outcomes[trial.folder] is None]
    for trial in waiting:
        RunFolder(trial.folder).check_fits(trial.settings)
    report(len(trials) - len(waiting), len(trials))
    for trial, outcome in workers.run(run_trial, waiting):
        assert outcome
        document = {"format": OUTCOME_FORMAT, "outcome": asdict(outcome), "recipe": trial.recipe}
        write_atomically(trial.outcome_file, json.dumps(document).encode())
        outcomes[trial.folder] = outcome
        report(sum(map(bool, outcomes.values())), len(trials))
    return [outcome for outcome in outcomes.values() if outcome]


def run_trial(trial: Trial, stop: threading.Event | None = None) -> tuple[Trial, Outcome | None]:
    """A run that reaches NaN is judged by its best policy until then, or else as doing nothing."""
    settings, policy = trial.settings, RunFolder(trial.folder).policy
    try:
        counters = train(settings, trial.folder, stop=stop)
        largest_q, curve = counters.largest_q, [asdict(point) for point in counters.history]
    except Diverged:
        largest_q, curve = np.inf, []
    if stop and stop.is_set():
        return trial, None
    player = NetworkPlayer.of(Policy(policy)) if policy.exists() else BASELINES["idle"]
    score, tiles = mean_outcome(player, BASELINES[settings.opponent], trial.fixtures)
    sizes = (largest_q if np.isfinite(largest_q) else None), largest_q > largest_return(settings)
    return trial, Outcome(
        trial.variant, settings.seed, len(trial.fixtures), score, tiles, *sizes, curve
    )


def _stored(trial: Trial) -> Outcome | None:
    if not trial.outcome_file.exists():
        return None
    try:
        document = json.loads(trial.outcome_file.read_bytes())
        if document["format"] != OUTCOME_FORMAT:
            raise LuxkitError(
                f"{trial.outcome_file} has format {document['format']}; upgrade luxkit"
            )
        stored, fixtures = document["recipe"]
        settings = Settings(**with_tuples(stored))  # Settings added since then take their defaults.
        fits = settings == trial.settings and fixtures == trial.recipe[1]
        return Outcome(**document["outcome"]) if fits else None
    except (ValueError, LookupError, TypeError) as error:
        raise LuxkitError(
            f"{trial.outcome_file} is not an outcome; choose another --out"
        ) from error
