"""Trains and measures each variant and seed of a study, here or on a cluster."""

import hashlib
import json
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from itertools import product
from pathlib import Path

import numpy as np

from luxkit.arena.errors import LuxkitError
from luxkit.arena.evaluation.statistics import pair_scores
from luxkit.arena.evaluation.workers import Workers
from luxkit.arena.files import write_atomically
from luxkit.arena.match.baselines import BASELINES
from luxkit.arena.match.bots import find_bot
from luxkit.arena.match.opponents import results_against
from luxkit.arena.match.players import NetworkPlayer
from luxkit.arena.match.referee import Fixture, Standing, both_seats
from luxkit.bot.policy.file import Policy
from luxkit.trainer.ablation.inputs import StudyInputs, with_paths_of
from luxkit.trainer.ablation.study import Study
from luxkit.trainer.figures import Row
from luxkit.trainer.progress import Counters
from luxkit.trainer.reward import largest_return
from luxkit.trainer.run.folder import RunFolder
from luxkit.trainer.run.sources import CODE
from luxkit.trainer.run.steps import Diverged
from luxkit.trainer.run.train import train
from luxkit.trainer.settings import Settings

OUTCOME_FORMAT = 2
"""Format 1 has no `map_scores`."""


@dataclass(frozen=True)
class PlannedRun:
    variant: str
    settings: Settings
    place: str
    """Its folder, as text for a worker on another kind of system.

    It is named after all that decides the training, so that other work never resumes in it.
    """
    fixtures: list[Fixture]
    inputs: StudyInputs = field(compare=False)
    code: str = CODE

    @property
    def folder(self) -> Path:
        return Path(self.place)

    @property
    def outcome_file(self) -> Path:
        return self.folder.with_name(self.folder.name + ".json")

    @property
    def recipe(self) -> object:
        """Its settings and maps, as JSON would give them back."""
        return json.loads(json.dumps([asdict(self.settings), self.fixtures]))


@dataclass
class RunOutcome:
    variant: str
    seed: int
    games: int
    score: float
    tiles: float
    largest_q: float | None
    """None if training reached NaN."""
    diverged: bool
    """Whether |Q| ever passed the largest return that there can be."""
    curve: list[Row]
    map_scores: list[float] = field(default_factory=list)
    """Its score on each map, over both seats."""


def run_study(
    study: Study,
    out: Path,
    workers: Workers,
    report: Callable[[int, int], None],
    say: Callable[[str], None],
) -> list[RunOutcome]:
    """Train what has no stored outcome, close `workers`, and return every outcome."""
    with closing(StudyInputs(study.variants.values(), out)) as inputs, workers:
        return _run_trials(list(_trials(study, out.absolute(), inputs)), out, workers, report, say)


def _run_trials(
    trials: list[PlannedRun],
    out: Path,
    workers: Workers,
    report: Callable[[int, int], None],
    say: Callable[[str], None],
) -> list[RunOutcome]:
    outcomes = {trial.folder: _stored(trial) for trial in trials}
    waiting = [trial for trial in trials if outcomes[trial.folder] is None]
    others = set(out.absolute().glob("*/seed-*.json")) - {trial.outcome_file for trial in trials}
    if others or len(waiting) < len(trials):
        say(
            f"Stored results: {len(trials) - len(waiting)} reused, and {len(others)} of other "
            "settings or code kept but not used."
        )
    for trial in waiting:
        stored = RunFolder(trial.folder).stored_settings() or trial.settings
        RunFolder(trial.folder).check_fits(with_paths_of(stored, trial.settings))
    report(len(trials) - len(waiting), len(trials))
    for trial, outcome in workers.run(run_trial, waiting):
        assert outcome
        document = {"format": OUTCOME_FORMAT, "outcome": asdict(outcome), "recipe": trial.recipe}
        write_atomically(trial.outcome_file, json.dumps(document).encode())
        outcomes[trial.folder] = outcome
        report(sum(map(bool, outcomes.values())), len(trials))
    return [outcome for outcome in outcomes.values() if outcome]


def run_trial(
    trial: PlannedRun, stop: threading.Event | None = None
) -> tuple[PlannedRun, RunOutcome | None]:
    """Train and measure one run. After a NaN, its best policy until then plays, or else `idle`."""
    if trial.code != CODE:
        raise LuxkitError("a worker has other luxkit code; give it yours, and restart it")
    settings, policy = trial.inputs.located(trial.settings), RunFolder(trial.folder).policy
    opponent = find_bot(settings.opponent)
    try:
        counters = _train(trial, settings, stop)
        largest_q, curve = counters.largest_q, [asdict(point) for point in counters.history]
    except Diverged:
        largest_q, curve = np.inf, []
    if stop and stop.is_set():
        return trial, None
    player = NetworkPlayer.of(Policy(policy)) if policy.exists() else BASELINES["idle"]
    results = results_against(player, opponent, trial.fixtures)
    score, tiles, _ = Standing.of(results, trial.fixtures)
    scores = [result.score(f.swapped) for result, f in zip(results, trial.fixtures, strict=True)]
    sizes = (largest_q if np.isfinite(largest_q) else None), largest_q > largest_return(settings)
    return trial, RunOutcome(
        trial.variant, settings.seed, len(results), score, tiles, *sizes, curve, pair_scores(scores)
    )


def _train(trial: PlannedRun, located: Settings, stop: threading.Event | None) -> Counters:
    """Train with this process's paths, and leave the study's own in the run's config.

    The folder's name already proves that a stored run had the same inputs, wherever they were.
    """

    def rename_inputs(settings: Settings) -> None:
        if stored := folder.stored_settings():
            folder.save_settings(with_paths_of(settings, stored))

    folder = RunFolder(trial.folder)
    rename_inputs(located)
    try:
        return train(located, trial.folder, stop=stop)
    finally:
        rename_inputs(trial.settings)


def read_outcome(file: Path) -> tuple[RunOutcome, object]:
    """Return a stored outcome, and the settings and maps that it was measured with."""
    try:
        document = json.loads(file.read_bytes())
        if document["format"] not in (1, OUTCOME_FORMAT):
            raise LuxkitError(f"{file} has format {document['format']}; upgrade luxkit")
        return RunOutcome(**document["outcome"]), document["recipe"]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise LuxkitError(f"{file} is not an outcome; choose another --out") from error


def _trials(study: Study, out: Path, inputs: StudyInputs) -> Iterator[PlannedRun]:
    fixtures = both_seats(range(study.maps), study.sizes)
    for seed, (name, variant) in product(study.seeds, study.variants.items()):
        settings = replace(variant, seed=seed)
        work = settings, CODE, inputs.digests(settings)
        digest = hashlib.sha256(ascii(work).encode()).hexdigest()[:12]
        place = (out / name / f"seed-{seed}-{digest}").as_posix()
        yield PlannedRun(name, settings, place, fixtures, inputs)


def _stored(trial: PlannedRun) -> RunOutcome | None:
    if not trial.outcome_file.exists():
        return None
    outcome, recipe = read_outcome(trial.outcome_file)
    return outcome if recipe == trial.recipe else None
