"""`luxkit train` as a user runs it."""

import io
import json
import os
import shutil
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
from luxkit.trainer.progress import Counters, Evaluation, Progress
from luxkit.tui.output.training import TrainingDisplay
from tests.helpers import TINY_RUN, luxkit, start_luxkit, wait_for

RANK = """
import os, sys, torch
from dataclasses import replace
from pathlib import Path
import luxkit.trainer.train
from luxkit.trainer.learner import Learner
from luxkit.trainer.settings import Settings
made = []
luxkit.trainer.train.Learner = lambda settings: made.append(Learner(settings)) or made[0]
settings = Settings(steps=int(sys.argv[1]), games=8, sizes=(12,), evaluations=2, evaluation_maps=1)
settings = replace(settings, optimiser=sys.argv[2])
luxkit.trainer.train.train(settings, Path("run-" + os.environ["RANK"]))
torch.save(made[0].online.state_dict(), "weights-" + os.environ["RANK"])
"""


def counters(folder):
    return torch.load(Path(folder, "checkpoint.pt"))["counters"]


def test_a_run_leaves_its_policy_config_and_logs(run_folder):
    assert json.loads((run_folder / "config.json").read_text())["settings"]["hidden"] == [16]
    assert Policy(run_folder / "policy.onnx").card["turns"] == 4 * 8 * 24
    logs = EventAccumulator(str(run_folder / "tensorboard")).Reload()
    assert [event.step for event in logs.Scalars("loss/td")] == [1, 2, 3, 4]
    assert len(logs.Scalars("evaluation/win_rate")) == 1


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_resumes_with_its_own_settings(how):
    training = start_luxkit(
        "train", "--out", "run", *TINY_RUN, "--steps", 10_000, "--evaluations", 1000
    )
    wait_for(Path("run/checkpoint.pt").exists)
    assert "being trained now" in luxkit("train", "--out", "run", check=False).stderr
    training.send_signal(how)
    _, progress = training.communicate(timeout=60)
    assert "turns/s" in progress and "left" in progress and "\x1b" not in progress
    before = counters("run")
    assert "Resuming" in luxkit("train", "--out", "run", "--steps", before["steps"] + 1).stderr
    after = counters("run")
    assert after["steps"] == before["steps"] + 1
    assert after["history"][: len(before["history"])] == before["history"] != []


def test_a_run_is_never_overwritten(run_folder):
    shutil.copytree(run_folder, "run")
    Path("mine").mkdir()
    Path("mine/policy.onnx").write_text("precious")
    before = Path("run/checkpoint.pt").read_bytes()
    assert "another gamma" in luxkit("train", "--out", "run", "--gamma", 0.5, check=False).stderr
    assert "holds other files" in luxkit("train", "--out", "mine", check=False).stderr
    assert Path("run/checkpoint.pt").read_bytes() == before
    assert Path("mine/policy.onnx").read_text() == "precious"


def test_a_checkpoint_cannot_run_code(run_folder):
    class Trap:
        def __reduce__(self):
            return os.mkdir, ("sprung",)

    shutil.copytree(run_folder, "run")
    torch.save({"format": 1, "online": Trap()}, "run/checkpoint.pt")
    assert "not a checkpoint" in luxkit("train", "--out", "run", "--steps", 9, check=False).stderr
    assert not Path("sprung").exists()


@pytest.mark.parametrize("optimiser", ["adam", "soap"])
def test_two_ranks_learn_one_network_and_resume_from_the_leaders_folder(monkeypatch, optimiser):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    Path("rank.py").write_text(RANK)
    for steps in (2, 4):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
        torchrun += ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={port}"]
        subprocess.run([*torchrun, "rank.py", str(steps), optimiser], check=True, timeout=200)
        first, second = torch.load("weights-0"), torch.load("weights-1")
        assert all(first[name].equal(second[name]) for name in first)
    assert counters("run-0")["turns"] == 2 * 4 * 8 * 24
    assert not Path("run-1").exists()


def test_the_live_screen_fits_a_small_terminal():
    history = [Evaluation(60 * at, 1000, 32, at / 4, 3 * at, 0.6, None, 9) for at in (1, 2)]
    progress = Progress(
        "learning", 0.5, 125, 4000, 0.25, 12.5, {"features": 0.4}, Counters(125, history=history)
    )
    console = Console(file=io.StringIO(), width=80)
    console.print(TrainingDisplay("run", "rules").screen(progress, 80, 24))
    text = console.file.getvalue()
    assert text.count("\n") <= 24
    assert all(
        part in text
        for part in ("2:05 left", "loss 0.250", "|Q| 12.5", "features 40%", "win rate 50%")
    )
