"""`luxkit train` as a user runs it."""

import io
import json
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from rich.console import Console
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from luxkit.bot.policy.file import Policy
from luxkit.trainer.progress import Counters, EvaluationPoint, Progress
from luxkit.tui.output.training import TrainingDisplay
from tests.helpers import KILL, TINY_RUN, luxkit, start_luxkit, wait_for
from tests.trainer.helpers import tiny_run

pytestmark = pytest.mark.slow

RANK = """
import os, sys, torch
from pathlib import Path
from luxkit.trainer.learner import Learner
from luxkit.trainer.run.ranks import Ranks
from luxkit.trainer.run import train
from luxkit.trainer.presets import settings_for
made, means, mean = [], [], Ranks.mean
train.Learner = lambda settings: made.append(Learner(settings)) or made[0]
Ranks.mean = lambda ranks, own: means.append([own.clone(), mean(ranks, own)]) or means[-1][1]
small = dict(games=8, sizes=(12,), evaluations=2, evaluation_maps=1, hidden=(8,), trunk_width=4)
asked = small | {"steps": int(sys.argv[1]), "network": sys.argv[2], "opponent": "idle"}
settings = settings_for("quick", asked)
train.train(settings, Path("run-" + os.environ["RANK"]))
torch.save((made[0].state(), means[0]), "saved-" + os.environ["RANK"])
"""


def counters(folder):
    return torch.load(Path(folder, "checkpoint.pt"))["counters"]


def test_a_run_leaves_its_policy_config_and_logs(run_folder):
    assert json.loads((run_folder / "config.json").read_text())["settings"]["hidden"] == [16]
    assert Policy(run_folder / "policy.onnx").card["turns"] == 4 * 8 * 24
    logs = EventAccumulator(str(run_folder / "tensorboard")).Reload()
    assert [event.step for event in logs.Scalars("loss/td")] == [1, 2, 3, 4]
    assert len(logs.Scalars("evaluation/win_rate")) == 1


@pytest.mark.parametrize("how", [signal.SIGINT, KILL])
def test_an_interrupted_run_resumes_with_its_own_settings(how):
    training = start_luxkit(
        "train", "--out", "run", *TINY_RUN, "--steps", 10_000, "--evaluations", 1000
    )
    wait_for(lambda: Path("run/policy.onnx").exists() and counters("run")["history"])
    assert "being trained now" in luxkit("train", "--out", "run", check=False).stderr
    training.send_signal(how)
    _, progress = training.communicate(timeout=60)
    assert "turns/s" in progress and "left" in progress and "\x1b" not in progress
    before = counters("run")
    assert "Resuming" in luxkit("train", "--out", "run", "--steps", before["steps"] + 1).stderr
    after = counters("run")
    assert after["steps"] == before["steps"] + 1
    assert after["history"][: len(before["history"])] == before["history"] != []


SEEDS = """
import luxkit, signal
def report(progress):
    if progress.counters.steps == 1:
        signal.raise_signal({})
for seed in range(2):
    luxkit.train(str(seed), games=2, steps=999, evaluations=1, report=report)
"""


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_run_and_then_ends_a_loop_over_seeds(how):
    done = subprocess.run([sys.executable, "-c", SEEDS.format(int(how))], capture_output=True)
    assert done.returncode and b"Stopped and saved" in done.stderr
    assert counters("0")["steps"] < 999 and not Path("1").exists()


@pytest.mark.parametrize(("network", "sittings"), [("rows", (2, 4)), ("board", (4,))])
def test_two_ranks_learn_one_network_in_the_leaders_folder(monkeypatch, network, sittings):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    Path("rank.py").write_text(RANK)
    for steps in sittings:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
        torchrun += ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={port}"]
        subprocess.run([*torchrun, "rank.py", str(steps), network], check=True, timeout=200)
        (first, (ours, mean)), (second, (theirs, _)) = map(torch.load, ("saved-0", "saved-1"))
        assert not ours.equal(theirs)
        torch.testing.assert_close(mean, (ours + theirs) / 2)
        for name in ("online", "target", "league"):
            torch.testing.assert_close(first[name], second[name], rtol=0, atol=0)
    assert counters("run-0")["turns"] == 2 * 4 * 8 * 24
    assert not Path("run-1").exists()


def test_the_live_screen_has_a_curve_before_any_evaluation(challenges):
    progress = tiny_run(steps=3)["progress"][-1]
    progress.counters.history.clear()
    console = Console(file=io.StringIO(), width=80)
    console.print(TrainingDisplay().screen(progress, 80, 24))
    text = console.file.getvalue()
    assert "tiles in training games" in text and sum("⠀" < dot <= "⣿" for dot in text) > 10


def test_the_screen_that_stays_shows_the_last_evaluation(monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    counters = Counters(125)
    with TrainingDisplay() as display:
        display.show(Progress("learning", 1, 0, 4000, 0.25, 12.5, {}, counters))
        counters.history.append(EvaluationPoint(125, 1000, 32, 0.75, 3, 0.6, None, 9))
    assert "win rate 75%" in capsys.readouterr().err


def test_the_live_screen_fits_a_small_terminal():
    history = [EvaluationPoint(60 * at, 1000, 32, at / 4, 3 * at, 0.6, None, 9) for at in (1, 2)]
    progress = Progress(
        "learning", 0.5, 125, 4000, 0.25, 12.5, {"features": 0.4}, Counters(125, history=history)
    )
    console = Console(file=io.StringIO(), width=80)
    console.print(TrainingDisplay().screen(progress, 80, 24))
    text = console.file.getvalue()
    assert text.count("\n") <= 24
    assert all(
        part in text
        for part in ("2:05 left", "loss 0.250", "|Q| 12.5", "features 40%", "win rate 50%")
    )
