"""What Linux can show of other machines."""

import os
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
import torch

from luxkit.arena import files
from luxkit.arena.match.bots import find_bot
from luxkit.arena.programs import reaper
from luxkit.trainer import devices
from luxkit.trainer.ablation.inputs import StudyInputs
from luxkit.trainer.ablation.runs import PlannedRun
from tests.helpers import ROOT, luxkit, pipe_bot, write
from tests.trainer.helpers import TINY


def test_auto_falls_back_from_a_gpu_that_torch_cannot_run(monkeypatch):
    def ones(*shape, device=None, real=torch.ones, **options):
        if device == "cuda":
            raise RuntimeError("CUDA error: no kernel image is available\nMore advice")
        return real(*shape, device=device, **options)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", ones)
    problem = devices.cuda_problem.__wrapped__()
    monkeypatch.undo()
    assert problem.endswith("cannot run this GPU (CUDA error: no kernel image is available)")
    monkeypatch.setattr(devices, "cuda_problem", lambda: problem)
    assert devices.pick_device(TINY).type == "cpu"


def test_a_file_that_a_scanner_holds_for_a_moment_is_still_written(monkeypatch):
    refusals, real = [PermissionError(), PermissionError()], Path.replace

    def replace(draft, path):
        if refusals:
            raise refusals.pop()
        return real(draft, path)

    monkeypatch.setattr(Path, "replace", replace)
    files.write_atomically(Path("checkpoint.pt"), b"new")
    assert [file.read_bytes() for file in Path().iterdir()] == [b"new"]


def test_the_reaper_passes_over_a_process_that_macos_will_not_show(monkeypatch):
    def environ(_):
        raise SystemError

    monkeypatch.setattr(psutil.Process, "environ", environ)
    assert not reaper._carries(psutil.Process(os.getppid()), "")


def test_what_is_sent_to_a_worker_holds_no_path_of_this_system():
    inputs = StudyInputs([replace(TINY, opponent=str(pipe_bot("pass")))], Path("out"))
    for job in (find_bot("dqn"), PlannedRun("v", TINY, "out/v", [], inputs)):
        assert b"pathlib" not in pickle.dumps(job) and pickle.loads(pickle.dumps(job)) == job


def test_the_readmes_commands_for_windows_have_no_comments():
    blocks = (ROOT / "README.md").read_text("utf-8").split("```")[1::2]
    assert ["#" in block for block in blocks if "Scripts" in block] == [False]


@pytest.mark.slow
def test_the_labs_verdicts_survive_a_windows_code_page():
    done = luxkit(
        "lab", "planning", env=os.environ | {"PYTHONIOENCODING": "cp1252"}, errors="replace"
    )
    assert done.stdout.splitlines()[-1][:1] != "?" and "\nholds  " in done.stdout


@pytest.mark.slow
def test_the_tests_are_collected_without_posix_names():
    script = """
import os, signal, sys, pytest, torch, distributed
del signal.SIGKILL, os.mkfifo, os.killpg
sys.exit(pytest.main(["--co", "--snapshot-warn-unused", "-p", "no:cacheprovider"]))
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True, capture_output=True)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="the scripts are for bash")
def test_setup_replaces_a_broken_venv_with_one_of_a_python_that_has_wheels():
    """Its python3 is too new. pip is a script that only notes what it is asked."""
    fake = {
        "python3": "exit 1",
        "python3.13": """[ "$1" = -c ] && exit 0
rm -rf .venv; mkdir -p .venv/bin; cp pip .venv/bin
echo 'PATH=.venv/bin:$PATH' > .venv/bin/activate""",
        "pip": 'echo "$@" >> asked; [ "$1" != show ]',
    }
    for name, body in fake.items():
        write(name, f"#!/bin/sh\n{body}\n").chmod(0o755)
    for name in ("pyproject.toml", ".venv/pyvenv.cfg", ".venv/stale"):
        write(name, "")
    write("scripts/setup", (ROOT / "scripts" / "setup").read_text())
    variables = {"PATH": f"{Path.cwd()}:/usr/bin:/bin"}
    done = subprocess.run(
        ["bash", "scripts/setup", "train"], env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0 and not Path(".venv/stale").exists()
    assert "--editable .[train]" in Path("asked").read_text()
    assert ("2.7 GB" in done.stderr and "whl/cpu" in done.stderr) == (sys.platform == "linux")
