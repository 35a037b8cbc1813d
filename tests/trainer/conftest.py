import pytest
import torch

from luxkit.arena.match.referee import Standing
from luxkit.arena.replay import write_replay
from luxkit.trainer.run import evaluation, recorder
from tests.helpers import play


@pytest.fixture(scope="session")
def demos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demos")
    for seed in range(6):
        write_replay(folder / f"{seed}.json", play("rules", "greedy", seed))
    (folder / "notes.json").write_text("{}")
    return str(folder)


@pytest.fixture
def no_files(challenges, monkeypatch):
    """Runs neither play evaluations nor export, which is most of a tiny run's time."""
    for name in ("check_exports", "export_policy"):
        monkeypatch.setattr(recorder, name, lambda *_: None)


@pytest.fixture
def challenges(monkeypatch):
    """Evaluations play no games. Fill the list with the scores against the best; then it wins."""
    scores = []

    def scripted(learner, opponent, first_map, threads):
        return Standing(scores.pop(0) if first_map and scores else 1.0, 0.0, 0.0)

    monkeypatch.setattr(evaluation, "_play", scripted)
    return scores


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
