"""Trains and measures each variant and seed of a study, here or on a cluster."""

import functools
import hashlib
import json
import threading
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from luxkit.arena.errors import LuxkitError
from luxkit.arena.evaluation.workers import Workers
from luxkit.arena.files import checksum, expand_path, write_atomically
from luxkit.arena.match.baselines import BASELINES
from luxkit.arena.match.bots import find_bot
from luxkit.arena.match.opponents import outcome_against
from luxkit.arena.match.players import NetworkPlayer
from luxkit.arena.match.referee import Fixture, both_seats
from luxkit.bot.policy.file import Policy
from luxkit.trainer.ablation.study import Study
from luxkit.trainer.reward import largest_return
from luxkit.trainer.run.folder import RunFolder
from luxkit.trainer.run.sources import CODE
from luxkit.trainer.run.train import train
from luxkit.trainer.run.worker import Diverged
from luxkit.trainer.settings import Settings

OUTCOME_FORMAT = 1


@dataclass(frozen=True)
class Trial:
    variant: str
    settings: Settings
    place: str
    """Its folder, as text for a worker on another kind of system.

    It is named after all that decides the training, so that other work never resumes in it.
    """
    fixtures: list[Fixture]
    code: str = CODE

    @property
    def folder(self) -> Path:
        return Path(self.place)

    @property
    def outcome_file(self) -> Path:
        return self.folder.with_name(self.folder.name + ".json")

    @property
    def recipe(self) -> Any:
        """As JSON would give it back."""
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
    study: Study,
    out: Path,
    workers: Workers,
    report: Callable[[int, int], None],
    say: Callable[[str], None],
) -> list[Outcome]:
    trials = list(_trials(study, out.absolute()))
    outcomes = {trial.folder: _stored(trial) for trial in trials}
    waiting = [trial for trial in trials if outcomes[trial.folder] is None]
    others = set(out.absolute().glob("*/seed-*.json")) - {trial.outcome_file for trial in trials}
    if others or len(waiting) < len(trials):
        say(
            f"Stored results: {len(trials) - len(waiting)} reused, and {len(others)} of other "
            "settings or code left as they are."
        )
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
    if trial.code != CODE:
        raise LuxkitError("a worker has other luxkit code; give it yours, and restart it")
    settings, policy = trial.settings, RunFolder(trial.folder).policy
    try:
        counters = train(settings, trial.folder, stop=stop)
        largest_q, curve = counters.largest_q, [asdict(point) for point in counters.history]
    except Diverged:
        largest_q, curve = np.inf, []
    if stop and stop.is_set():
        return trial, None
    player = NetworkPlayer.of(Policy(policy)) if policy.exists() else BASELINES["idle"]
    score, tiles, _ = outcome_against(player, find_bot(settings.opponent), trial.fixtures)
    sizes = (largest_q if np.isfinite(largest_q) else None), largest_q > largest_return(settings)
    return trial, Outcome(
        trial.variant, settings.seed, len(trial.fixtures), score, tiles, *sizes, curve
    )


def read_outcome(file: Path) -> tuple[Outcome, Any]:
    """With the settings and the maps that it was measured with."""
    try:
        document = json.loads(file.read_bytes())
        if document["format"] != OUTCOME_FORMAT:
            raise LuxkitError(f"{file} has format {document['format']}; upgrade luxkit")
        return Outcome(**document["outcome"]), document["recipe"]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise LuxkitError(f"{file} is not an outcome; choose another --out") from error


def _trials(study: Study, out: Path) -> Iterator[Trial]:
    fixtures, inputs = both_seats(range(study.maps), study.sizes), functools.cache(_checksums)
    for seed, (name, variant) in product(study.seeds, study.variants.items()):
        settings = replace(variant, seed=seed)
        bots = [find_bot(name).digest for name in (settings.opponent, *settings.rivals)]
        work = settings, CODE, bots, inputs(settings.init), inputs(settings.demos)
        digest = hashlib.sha256(ascii(work).encode()).hexdigest()[:12]
        yield Trial(name, settings, (out / name / f"seed-{seed}-{digest}").as_posix(), fixtures)


def _checksums(name: str) -> list[tuple[str, str]]:
    """Of the file or folder that `init` or `demos` names."""
    if not (path := expand_path(name)).exists():
        raise LuxkitError(f"{name} does not exist; paths in a study start from the working folder")
    files = filter(Path.is_file, [path, *path.rglob("*")] if name else [])
    return sorted((file.relative_to(path).as_posix(), checksum(file)) for file in files)


def _stored(trial: Trial) -> Outcome | None:
    if not trial.outcome_file.exists():
        return None
    outcome, recipe = read_outcome(trial.outcome_file)
    return outcome if recipe == trial.recipe else None
