"""That each preset and each network learns at all, in real games."""

from pathlib import Path

import pytest

from luxkit.arena.match.players import NetworkPlayer
from luxkit.arena.match.referee import both_seats, mean_outcome
from luxkit.trainer.learner import Learner
from luxkit.trainer.presets import settings_for
from luxkit.trainer.run.checkpoint import load_checkpoint
from luxkit.trainer.run.train import train

SMALL = {"sizes": (12,), "games": 32, "hidden": (32,), "threads": 1, "precision": "float32"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "changes"),
    [
        ("lecture", {"network": "rows", "steps": 40}),
        ("quick", {"network": "rows", "steps": 25}),
        # A long horizon and a slow average are for hours, not for seconds.
        ("strong", {"network": "board", "steps": 24, "gamma": 0.98, "averaging": 1.0}),
    ],
)
def test_learning_improves_play(no_files, preset, changes):
    settings = settings_for(preset, SMALL | changes)
    train(settings, Path("run"))
    trained, untrained = Learner(settings), Learner(settings)
    load_checkpoint(trained, Path("run/checkpoint.pt"))
    players = (
        NetworkPlayer(learner.average.score_observed, settings.play_temperature)
        for learner in (trained, untrained)
    )
    outcome = mean_outcome(*players, both_seats(range(12), [12]))
    print(outcome)
    assert outcome.score > 0.6 and outcome.lead > 0.5
