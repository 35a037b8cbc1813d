import json
import os
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil
import pytest

from luxkit.arena.match.bots import POLICIES, find_bot
from luxkit.arena.match.referee import Fixture, Referee
from luxkit.arena.match.time_control import TimeControl

ROOT = Path(__file__).parents[1]
LUXKIT = [sys.executable, "-m", "luxkit"]
TINY_RUN = "--steps 4 --games 8 --sizes 12 --hidden 16 --evaluations 1 --evaluation-maps 1".split()  # noqa: SIM905

SMALL_POLICY = POLICIES["dqn-small"]
KILL = getattr(signal, "SIGKILL", signal.SIGTERM)

PIPE_BOT = """\
import os, subprocess, sys, time
team, turn = int(input()), 0
for line in sys.stdin:
    if line.strip() == "D_DONE":
{body}
        print("D_FINISH", flush=True)
        turn += 1
"""


def luxkit(*args, check=True, **options):
    done = subprocess.run(
        [*LUXKIT, *map(str, args)], capture_output=True, text=True, timeout=400, **options
    )
    assert not check or done.returncode == 0, done.stderr
    return done


def make_fifo(path):
    if not hasattr(os, "mkfifo"):
        pytest.skip("this system has no FIFOs")
    os.mkfifo(path)


def start_luxkit(*args):
    """It hears Ctrl-C even when the tests run in the background, where that is ignored."""
    if sys.platform == "win32":
        pytest.skip("Windows cannot send a signal to one process")
    return subprocess.Popen(
        [*LUXKIT, *map(str, args)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def play(first, second, seed=1, size=12, clock=None):
    """The replay of one game."""
    names = str(first), str(second)
    players = [find_bot(name).player(clock or TimeControl()) for name in names]
    with Referee(players, [Fixture(seed, size)]) as referee:
        referee.play()
    return referee.replay(0, names)


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text), encoding="utf-8")
    return path


def pipe_bot(body, path="pipe bot/main.py"):
    """A program that runs `body` each turn, with `team` and `turn` set."""
    return write(path, PIPE_BOT.format(body=textwrap.indent(textwrap.dedent(body), " " * 8)))


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def recorded_pid(path):
    wait_for(lambda: Path(path).exists() and Path(path).read_text())
    return int(Path(path).read_text())


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def kaggle_episode(replay, failed_at=None):
    """`replay` as Kaggle would have recorded it. With `failed_at`, team 1 times out then."""
    result, steps = replay.result, []
    for step, text in enumerate(replay.state_texts()):
        greeting = ["0", f"{result.size} {result.height}"] if step == 0 else []
        sent = replay.commands[step - 1] if step else []
        status = "DONE" if step == result.turns and result.finished else "ACTIVE"
        agents = [
            {
                "action": [text for by, text in sent if by == team],
                "status": status,
                "observation": {},
            }
            for team in range(2)
        ]
        agents[0]["observation"]["updates"] = greeting + text.split("\n")
        if failed_at is not None and step > failed_at:
            agents[1].update(action=None, status="TIMEOUT")
        steps.append(agents)
    about = {"info": {"TeamNames": replay.names}, "configuration": {"seed": replay.seed}}
    return {"name": "lux_ai_2021", "version": "3.1.0", **about, "steps": steps}
