import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from luxkit.arena.match.official import INSTALL_HINT, find_modules
from luxkit.arena.warm_up import warm_up
from tests.helpers import ROOT, TINY_RUN, luxkit, play, wait_for

settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_sessionstart(session):
    if not hasattr(session.config, "workerinput"):
        warm_up()


def unavailable(reason):
    """What CI sets up must be there; on a user's machine, its tests are skipped."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def official():
    if not find_modules():
        unavailable(f"the official referee is missing; {INSTALL_HINT}")


@pytest.fixture(scope="session")
def kaggle(official):
    if subprocess.run(
        [sys.executable, "-c", "import kaggle_environments"], capture_output=True
    ).returncode:
        unavailable("run pip install --no-deps kaggle-environments==1.8.12")


@pytest.fixture(scope="session")
def newest_kaggle(official):
    """A folder for PYTHONPATH."""
    folder = ROOT / ".venv" / "kaggle-newest"
    if not (folder / "kaggle_environments").is_dir():
        unavailable(f"run pip install --no-deps --target {folder} kaggle-environments")
    return folder


@pytest.fixture(scope="session")
def old_python():
    """The competition's: Python 3.7 with numpy 1.19.5 and no onnxruntime."""
    found = shutil.which(os.environ.get("LUXKIT_PYTHON37", ""))
    return found or unavailable("set LUXKIT_PYTHON37 to a Python 3.7 that has numpy 1.19.5")


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    return (
        folder if folder.is_dir() else pytest.skip("there are no ladder games beside the checkout")
    )


@pytest.fixture(scope="session")
def game():
    """A whole game of the rule bot against itself."""
    return play("rules", "rules", seed=7, size=12)


@pytest.fixture(scope="session")
def run_folder(tmp_path_factory) -> Path:
    folder = tmp_path_factory.mktemp("run") / "run"
    luxkit("train", "--out", folder, *TINY_RUN)
    return folder


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two workers on loopback: the address, and the workers' processes."""
    from distributed import Client

    def start(*args):
        command = [sys.executable, "-m", "dask", *args, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", "scheduler.json"]
        return subprocess.Popen(command, cwd=home, stderr=subprocess.DEVNULL)

    home = tmp_path / "cluster"
    home.mkdir()
    processes = [start("scheduler", "--port", "0")]
    try:
        wait_for((home / "scheduler.json").exists)
        processes += [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with Client(scheduler_file=str(home / "scheduler.json"), set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()
