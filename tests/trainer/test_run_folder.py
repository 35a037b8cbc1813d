"""What a run keeps, and what it does when some of that is damaged or gone."""

import json
import os
import threading
import time
import zipfile
from dataclasses import replace
from pathlib import Path

import numba
import numpy as np
import pytest
import torch

from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.bots import find_bot
from luxkit.bot.policy.file import Policy
from luxkit.trainer import dqn
from luxkit.trainer.learner import Learner
from luxkit.trainer.run import clock, evaluation, recorder
from luxkit.trainer.run.folder import RunFolder
from luxkit.trainer.run.train import train
from luxkit.trainer.run.warm_start import warm_start
from tests.helpers import ROOT, SMALL_POLICY
from tests.trainer.helpers import LECTURE, TINY, same, spy, tiny_run


@pytest.mark.parametrize(("score", "steps_of_best"), [(0.6, 2), (0.5, 1), (0.1, 1)])
def test_only_a_winner_becomes_the_policy(challenges, score, steps_of_best):
    challenges.append(score)
    state, policy = tiny_run(steps=2, evaluations=2), Policy(Path("run/policy.onnx"))
    assert same(state["best"], state["average"]) == (steps_of_best == 2)
    assert (policy.card["turns"], policy.temperature) == (24 * steps_of_best, TINY.play_temperature)
    learner = Learner(TINY)
    learner.restore(state)
    rows = np.concatenate(policy.probes.rows)
    np.testing.assert_allclose(policy(rows), learner.best.score_as_file(rows, None), atol=1e-7)


@pytest.mark.slow
def test_an_evaluation_gives_the_averaged_weights_score_on_maps_of_its_own(monkeypatch):
    network = {"hidden": (192, 96), "activation": "silu", "late_scale": 0.08}
    settings = replace(TINY, **network, init=str(SMALL_POLICY), opponent="greedy")
    learner, matches = Learner(settings), spy(monkeypatch, evaluation, "both_seats")
    warm_start(learner)
    learner.best = learner.online = Learner(TINY).best
    point = evaluation.evaluate(learner, find_bot("greedy"), [], 1)
    assert (point.win_rate, point.against_best, point.games) == (1, 1, 2) and point.tiles > 1
    assert [call[0] for call in matches] == [[9 * 10**9], [9 * 10**9 + 1]]


def test_resuming_restores_everything(challenges):
    before = tiny_run(steps=4, evaluations=2)
    after = tiny_run(steps=4, evaluations=2)
    assert after["progress"] == []
    np.testing.assert_equal(after["counters"], before["counters"])
    for name in ("online", "target", "average", "best", "league"):
        torch.testing.assert_close(after[name], before[name], rtol=0, atol=0)
    torch.testing.assert_close(after["moments"], before["moments"])


def test_a_run_that_is_stopped_early_leaves_its_latest_weights_as_the_policy():
    stop = threading.Event()
    assert train(TINY, Path("run"), lambda _: stop.set(), stop).steps == 1
    state = torch.load("run/checkpoint.pt")
    assert same(state["best"], state["average"]) and Path("run/policy.onnx").exists()


def test_a_lost_policy_is_restored(challenges):
    challenges.append(0.0)
    tiny_run(steps=2, evaluations=2)
    before = Path("run/policy.onnx").read_bytes()
    Path("run/policy.onnx").unlink()
    assert "Restored" in tiny_run(steps=2, evaluations=2)["said"]
    assert Path("run/policy.onnx").read_bytes() == before


def flip_a_weight(path):
    content = bytearray(path.read_bytes())
    content[content.index(torch.load(path)["online"]["critic.worth.weight"].numpy().tobytes())] ^= 1
    path.write_bytes(content)


def edit_checkpoint(edit):
    def damage(path):
        edit(state := torch.load(path))
        torch.save(state, path)

    return damage


def edit_settings(**changes):
    def damage(path):
        document = json.loads(path.read_text())
        path.write_text(json.dumps(document | {"settings": document["settings"] | changes}))

    return damage


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


DAMAGE = [
    ("checkpoint.pt", Path.unlink, "lost its checkpoint.* --init run.policy.onnx"),
    ("checkpoint.pt", flip_a_weight, "damaged"),
    ("checkpoint.pt", lambda path: path.write_bytes(path.read_bytes()[:9000]), "damaged"),
    ("checkpoint.pt", edit_checkpoint(lambda state: state.pop("league")), "damaged"),
    ("checkpoint.pt", edit_checkpoint(lambda state: state["counters"].pop("steps")), "damaged"),
    ("checkpoint.pt", edit_checkpoint(lambda state: state.update(online=Trap())), "damaged"),
    ("checkpoint.pt", edit_checkpoint(lambda state: state.update(format=99)), "upgrade"),
    ("policy.onnx", lambda path: path.write_text("mine"), "not a policy"),
    ("config.json", edit_settings(games="4"), "games in .* give a whole number"),
    ("config.json", edit_settings(hidden=[None]), "hidden in .* give a whole number"),
    ("config.json", edit_settings(bootstrap={}), "bootstrap in .* cannot be"),
    ("config.json", edit_settings(gamma=0.5), "another gamma"),
    ("config.json", lambda path: path.write_text("[" * 100_000), "not a run's config"),
    ("config.json", lambda path: path.write_text('{"format": 2,}'), "line 1 column"),
    ("config.json", Path.unlink, "holds other files"),
]


@pytest.fixture(scope="module")
def files_of_a_run(tmp_path_factory):
    tiny_run(folder := tmp_path_factory.mktemp("sound"))
    return {file.name: file.read_bytes() for file in folder.glob("[cp]*.*")}


@pytest.mark.parametrize(("name", "damage", "message"), DAMAGE)
def test_a_damaged_run_is_refused_and_left_as_it_is(files_of_a_run, name, damage, message):
    Path("run").mkdir()
    for file, content in files_of_a_run.items():
        Path("run", file).write_bytes(content)
    damage(Path("run", name))
    before = {file: file.read_bytes() for file in Path("run").iterdir()}
    with pytest.raises(LuxkitError, match=message):
        tiny_run(steps=9)
    assert {file: file.read_bytes() for file in Path("run").iterdir()} == before
    assert not Path("sprung").exists()


def test_a_config_saved_by_notepad_reads_the_same(files_of_a_run):
    text = files_of_a_run["config.json"].decode()
    Path("config.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert RunFolder(Path()).stored_settings() == TINY


def test_the_budget_counts_earlier_sittings(challenges):
    tiny_run(steps=1)
    edit_checkpoint(lambda state: state["counters"].update(seconds=3000.0))(
        Path("run/checkpoint.pt")
    )
    assert tiny_run(steps=2)["counters"]["seconds"] > 3000
    assert tiny_run(steps=0, minutes=49)["progress"] == []


def test_checkpoints_are_saved_as_a_run_goes(challenges, monkeypatch):
    saved = []
    monkeypatch.setattr(recorder, "_CHECKPOINT_SECONDS", 0)
    train(TINY, Path("run"), lambda _: saved.append(torch.load("run/checkpoint.pt")["counters"]))
    assert [counters["steps"] for counters in saved] == [1, 2, 3]


def test_a_run_keeps_each_version_of_the_code_that_trained_it(challenges, monkeypatch):
    tiny_run(steps=1)
    tiny_run(steps=2)
    monkeypatch.setattr(recorder, "CODE", "edited")
    tiny_run(steps=3)
    first, second = sorted(Path("run/code").iterdir())
    assert first.name.startswith("step-000000000-") and second.name == "step-000000002-edited.zip"
    for name in ("trainer/reward.py", "bot/features/rows.py", "bot/engine/mining.py"):
        assert zipfile.ZipFile(first).read(name) == (ROOT / name).read_bytes()


def test_a_raised_budget_does_not_lift_epsilon_again(no_files, monkeypatch):
    settings = replace(LECTURE, first_epsilon=1.0, chunk_turns=1)
    tiny_run(base=settings, steps=2)
    calls = spy(monkeypatch, dqn, "explore")
    tiny_run(base=settings, steps=40)
    assert {call[1] for call in calls} == {LECTURE.epsilon}


def test_compiling_is_not_charged_to_the_budget(no_files, monkeypatch):
    real, skipped = time.perf_counter, []

    @numba.extending.intrinsic
    def takes_an_hour_to_compile(_):
        skipped.append(3600)
        return numba.void(), lambda context, *_: context.get_dummy_value()

    def compile_once(_):
        if not skipped:
            numba.njit(lambda: takes_an_hour_to_compile())()

    monkeypatch.setattr(time, "perf_counter", lambda: real() + sum(skipped))
    monkeypatch.setattr(clock._compiling, "seconds", clock._compiling.seconds)
    assert train(TINY, Path("run"), compile_once).seconds < 3600 and skipped
