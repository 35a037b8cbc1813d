"""Bots in their own processes, well behaved and otherwise."""

import json
import signal
import sys
import time
from pathlib import Path

import pytest

from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.bots import find_bot
from luxkit.arena.match.time_control import TimeControl
from luxkit.arena.programs.child import Child
from luxkit.arena.replay import read_replay
from tests.helpers import (
    KILL,
    is_running,
    luxkit,
    pipe_bot,
    play,
    recorded_pid,
    start_luxkit,
    wait_for,
    write,
)

LEAVES_A_DAEMON = """
if turn == 0:
    code = "import os, time; os.fork() and os._exit(0); os.setsid(); "
    code += "open('daemon.pid', 'w').write(str(os.getpid())); time.sleep(600)"
    subprocess.run([sys.executable, "-c", code])
    while not os.path.exists("daemon.pid") or not os.path.getsize("daemon.pid"):
        time.sleep(0.01)
"""


def first_commands(replay, team):
    return [text for sender, text in replay.commands[0] if sender == team]


def test_a_program_plays_from_a_path_with_spaces_and_accents():
    bot = pipe_bot('print(f"m u_{team + 1} c,,dc 1 2", end="\\r\\n")', "mon équipe/main.py")
    assert first_commands(play("idle", bot.parent), 1) == ["m u_2 c", "dc 1 2"]


def test_a_file_with_only_an_agent_function_plays():
    write("kit/helper.py", "WORD = 'm'")
    agent = write(
        "kit/agent.py",
        """
        def agent(observation, configuration):
            import helper
            print("harmless")
            return [f"{helper.WORD} u_{observation.player + 1} c", f"dst '{observation['width']}'"]
        """,
    )
    replay = play("idle", agent)
    assert first_commands(replay, 1) == ["m u_2 c", "dst '12'"]
    assert "harmless" in "".join(remark.text for remark in replay.remarks)


def test_a_javascript_bot_plays(official):
    script = """require("readline").createInterface({input: process.stdin}).on("line",
        (line) => line === "D_DONE" && console.log("m u_1 c\\nD_FINISH"))"""
    assert first_commands(play(write("js/main.js", script).parent, "idle"), 0) == ["m u_1 c"]


def test_an_executable_plays():
    script = write(
        "bot.sh",
        '#!/bin/sh\nwhile read l; do [ "$l" = D_DONE ] && echo "p u_1" && echo D_FINISH; done',
    )
    with pytest.raises(LuxkitError, match="chmod"):
        find_bot("bot.sh")
    script.chmod(0o755)
    assert first_commands(play(script, "idle"), 0) == ["p u_1"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("misdeed", "status", "reason"),
    [
        ("1 / 0", "error", "exited with code 1"),
        ("subprocess.Popen(['sleep', '600']); sys.exit(0)", "error", "exited with code 0"),
        ("time.sleep(600)", "timeout", "ran out of time"),
        ("[print('x' * 9999) for _ in range(10**9)]", "error", "flooded stdout"),
        (
            "any(os.write(2, b'x' * 9999) < 0 for _ in iter(int, 1))",
            "timeout",
            "ran out of time",
        ),
    ],
)
def test_a_failed_bot_loses_and_the_result_says_how_and_when(misdeed, status, reason):
    replay = play(pipe_bot(f"if turn == 3: {misdeed}"), "idle", clock=TimeControl(1.5, 0.5))
    failure = replay.result.failures[0]
    assert (failure.status, failure.turn, failure.reason, replay.result.winner) == (
        status,
        3,
        reason,
        1,
    )
    assert replay.result.finished
    assert sum(len(remark.text) for remark in replay.remarks) < 20_000


@pytest.mark.slow
def test_slow_turns_draw_on_the_pool_until_it_is_empty():
    failure = play(
        pipe_bot("if turn: time.sleep(1.5)"), "idle", clock=TimeControl(0.5, 2.7)
    ).failures[0]
    assert failure.status == "timeout" and failure.turn in (2, 3)


@pytest.mark.slow
def test_an_agent_function_is_told_of_the_pool_that_is_left():
    source = """
        import time
        def agent(observation, configuration):
            time.sleep(0.4 * (observation.step == 0))
            return [f"dst {observation.remainingOverageTime}"]
    """
    replay = play(write("main.py", source), "idle", clock=TimeControl(0.1, 50))
    first, second = (float(turn[0][1].split()[1]) for turn in replay.commands[:2])
    assert first == 50 and 40 < second <= 49.7


@pytest.mark.slow
def test_junk_is_recorded_with_its_reason_and_stderr_is_kept():
    bot = pipe_bot("""
        if turn == 2:
            print("thinking", file=sys.stderr, flush=True)
            os.write(1, b"\\xff\\x00 hello\\nbcity u_1,dx 1 1\\n")
    """)
    done = luxkit("match", bot, "idle", "--seed", 1, "--size", 12, "--out", "game.json", "--json")
    assert json.loads(done.stdout)["status"] == ["ok", "ok"]
    assert json.loads(done.stdout)["rejected"] == [2, 0]
    recorded = json.loads(Path("game.json").read_text())["luxkit"]["rejected"]
    assert [(r["turn"], r["reason"]) for r in recorded] == [
        (2, "malformed"),
        (2, "cell holds a resource or a city"),
    ]
    replay = read_replay(Path("game.json"))
    assert (0, "dx 1 1") in replay.commands[2]
    assert "".join(remark.text for remark in replay.remarks) == "thinking\n"


@pytest.mark.slow
def test_stderr_is_filed_under_its_own_turn_however_late_it_is_read(monkeypatch):
    class Late:
        def __init__(self, pipe):
            self.pipe = pipe

        def read(self, size):
            time.sleep(0.001)
            return self.pipe.read(min(size, 11))

    drain = Child._drain_stderr
    monkeypatch.setattr(Child, "_drain_stderr", lambda child, pipe: drain(child, Late(pipe)))
    replay = play(pipe_bot("if turn % 3: print(turn, file=sys.stderr)"), "idle")
    turns = [turn for turn in range(replay.result.turns) if turn % 3]
    assert replay.remarks == [(turn, 0, f"{turn}\n") for turn in turns]


@pytest.mark.parametrize("helper", ["log(text)", "train()"])
def test_a_crash_on_the_first_turn_is_not_hidden_by_trying_the_other_way(helper):
    source = f"def {helper}: pass\nif __name__ == '__main__':\n    input(); 1 / 0"
    replay = play(write("main.py", source), "idle")
    assert (replay.failures[0].reason, replay.result.winner) == ("exited with code 1", 1)
    assert replay.remarks[0].text.endswith("ZeroDivisionError: division by zero\n")


def test_a_function_is_played_without_running_what_trains_it():
    source = """
        def agent(observation, configuration): return ["p u_1"]
        def train(): open("weights", "w")
        if __name__ == "__main__": train()
    """
    assert first_commands(play(write("main.py", source), "idle"), 0) == ["p u_1"]
    assert not Path("weights").exists()


def test_a_bot_and_its_own_python_start_without_telemetry(monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "0")
    child = "import os, sys; print('dst', os.environ['ORT_DISABLE_TELEMETRY'], sys.prefix)"
    bot = pipe_bot(f"if not turn: subprocess.run(['python3', '-c', {child!r}])")
    assert first_commands(play(bot, "idle"), 0) == [f"dst 1 {sys.prefix}"]


@pytest.mark.slow
def test_luxkit_bot_speaks_for_an_agent_function():
    write("main.py", "def agent(o, c): return {'submission': [f'dst {o.player}{o.step}']}")
    done = luxkit("bot", "main.py", input="1\n12 12\nD_DONE\nD_DONE\n")
    assert done.stdout.split("\n") == ["dst 10", "D_FINISH", "dst 11", "D_FINISH", ""]


def test_no_process_outlives_the_match():
    bot = pipe_bot(LEAVES_A_DAEMON)
    assert play(bot, "idle").failures == (None, None)
    wait_for(lambda: not is_running(recorded_pid(bot.with_name("daemon.pid"))), seconds=5)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["match", "eval"])
@pytest.mark.parametrize("how", [signal.SIGINT, KILL])
def test_no_process_outlives_an_interrupted_referee(command, how):
    bot = pipe_bot(LEAVES_A_DAEMON + "time.sleep(600)")
    referee = start_luxkit(command, bot, "idle", *(["--jobs", 1] if command == "eval" else []))
    daemon = recorded_pid(bot.with_name("daemon.pid"))
    referee.send_signal(how)
    _, errors = referee.communicate(timeout=20)
    wait_for(lambda: not is_running(daemon), seconds=10)
    assert "Traceback" not in errors
    assert all(file.read_text() == "" for file in Path().glob("evals/*.jsonl"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("match rulez dqn", "did you mean rules?"),
        ("match rules rules --size 7", "use 12, 16, 24 or 32"),
        ("match rules rules --sead 7", "--seed"),
        ("match rules rules --overage -1", "0 or more"),
        ("mach", "did you mean match?"),
        ("eval dqn", "two or more bots"),
        ("pack greedy", "cannot be packed"),
        ("pack --out bot.rar", ".zip or .tar.gz"),
        ("train --gamma 2", "from 0 to 1"),
    ],
)
def test_bad_input_gets_one_line(args, message):
    done = luxkit(*args.split(), check=False)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and message in line and done.stdout == ""
