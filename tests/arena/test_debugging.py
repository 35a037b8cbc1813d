"""`luxkit debug`"""

import io
import os
import shlex
import sys

import pytest

import luxkit
from luxkit.tui.cli import run
from tests.helpers import pipe_bot, write

pytestmark = pytest.mark.slow


def function_bot(body):
    lines = ["import os, sys, time", "def agent(observation, _):", "    turn = observation.step"]
    return write("bot/main.py", "\n    ".join(["\n".join(lines), *body.split("\n"), "return []"]))


def program_bot(body):
    return pipe_bot(body, "bot/main.py")


either_style = pytest.mark.parametrize("make_bot", [function_bot, program_bot])


@pytest.fixture
def debug(game, capsys):
    """Runs the command on the rule bot's game. Returns its status, stdout and stderr."""
    game.save("game.json")
    return lambda bot, *args: (run(["debug", str(bot), "game.json", *args]), *capsys.readouterr())


@either_style
@pytest.mark.parametrize("stop", ["breakpoint()", "import pdb; pdb.set_trace()"])
def test_a_breakpoint_stops_on_that_turn_alone(make_bot, stop, debug, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("p 'stopped', turn\nc\n" * 9))
    bot = make_bot(f"{stop}\nprint('log', turn, file=sys.stderr)")
    status, out, err = debug(bot, "--turn", "5")
    assert (status, out.count("('stopped'"), err) == (0, 1, "log 5\n")
    assert "('stopped', 5)" in out and "answered turn 5" in out


@either_style
def test_an_exception_gives_the_bots_own_traceback(make_bot, debug):
    status, out, err = debug(make_bot("1 / (turn - 3)"), "--turn", "5")
    assert status == 1 and "raised ZeroDivisionError on turn 3" in out
    assert "1 / (turn - 3)" in err and err.count('File "') == 1


@either_style
def test_the_profile_finds_the_slowest_turn_and_its_function(make_bot, game):
    done = luxkit.debug(make_bot("time.sleep(0.3 * (turn == 17))"), game, profile=True)
    busiest = max(done.profile, key=lambda each: each.own)
    assert (done.turn, len(done.seconds)) == (17, game.result.turns)
    assert "sleep" in busiest.function and busiest.own > 0.25


def test_a_bot_that_played_the_game_answers_as_recorded(game):
    done = luxkit.debug("rules", game, turn=100, team=1)
    assert done.commands == done.recorded != luxkit.debug("rules", game, turn=100).recorded


def test_commands_stand_beside_the_recorded_ones_with_their_rejections(debug, game):
    (recorded,) = [text for team, text in game.commands[0] if team == 1 and "u_2" in text]
    _, out, _ = debug(program_bot("print('bcity u_2')"), "--turn", "0", "--team", "1")
    (line,) = [line for line in out.splitlines() if "u_2" in line]
    assert line.startswith("* bcity u_2 (rejected: ") and line.endswith(recorded)


def test_a_bot_has_its_folder_and_settings_and_leaves_nothing_behind(game):
    before = os.getcwd(), dict(os.environ), list(sys.path), sys.stdin, sys.breakpointhook
    program_bot("import part; print(part.WORD + open('data').read() + os.environ['RISK'])")
    write("bot/data", "-")
    for word in ("old", "edited"):
        write("bot/part.py", f"WORD = {word!r}")
        assert luxkit.debug("bot@RISK=2", game, turn=1).commands[0].text == f"{word}-2"
    assert before == (os.getcwd(), dict(os.environ), sys.path, sys.stdin, sys.breakpointhook)


def test_a_bot_that_forgets_to_finish_is_told_so(game):
    done = luxkit.debug(program_bot("if turn == 2: continue"), game, turn=9)
    assert done.turn == 2 and "D_FINISH" in done.failure


@pytest.mark.skipif(sys.platform == "win32", reason="the bot is a shell script")
def test_another_language_runs_as_a_child(debug):
    script = 'while read l; do [ "$l" = D_DONE ] && echo "n$((n+=1))\nD_FINISH"; done'
    write("bot.sh", f"#!/bin/sh\n{script}").chmod(0o755)
    status, out, _ = debug("bot.sh", "--turn", "3")
    assert status == 0 and "* n4 (rejected" in out


@pytest.mark.parametrize("fault", ["1 / 0", "time.sleep(1.2)"])
def test_match_gives_the_command_that_repeats_a_failure(fault, capsys):
    bot = pipe_bot(f"if turn == 4: {fault}")
    run(["match", "idle", str(bot), "--size", "12", "--turn-seconds", "1", "--overage", "0"])
    _, *args = shlex.split(capsys.readouterr().err.splitlines()[-1])
    assert run(args) == (fault == "1 / 0")
    assert "as team 1" in (out := capsys.readouterr().out) and "turn 4" in out


@pytest.mark.parametrize("args", ["", "--turn 360", "--turn -1", "--turn 1 --team 2"])
def test_a_turn_or_team_that_the_game_lacks_is_one_line(debug, args):
    status, _, err = debug("rules", *args.split())
    assert status == 1 and err.startswith("luxkit: give --t") and err.count("\n") == 1
