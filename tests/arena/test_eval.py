import json
import os
import pickle
import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from luxkit import api
from luxkit.arena.errors import LuxkitError
from luxkit.arena.evaluation import cluster as dask_cluster
from luxkit.arena.evaluation import identity, snapshot
from luxkit.arena.evaluation.contender import Contender
from luxkit.arena.evaluation.games import Job, bots_to_repeat, play_job, same_bots
from luxkit.arena.evaluation.results_file import read_results
from luxkit.arena.evaluation.workers import Workers
from luxkit.arena.maps import new_games
from luxkit.arena.match import bots
from luxkit.arena.match.referee import Fixture
from luxkit.arena.match.time_control import TimeControl
from luxkit.arena.replay import read_replay
from luxkit.bot.policy.reading import SHIPPED_POLICY
from luxkit.tui.cli import run
from tests.helpers import ROOT, json_lines, luxkit, pipe_bot, play, start_luxkit, wait_for, write

pytestmark = pytest.mark.slow

OUTCOME = ("seed", "size", "swapped", "score", "tiles", "units", "turns")


def games_in(path):
    return sorted(
        tuple(str(line[key]) for key in OUTCOME) for line in json_lines(Path(path).read_text())
    )


@pytest.fixture
def evaluate(capsys):
    """Runs eval on one small map, in this process. Returns its lines of JSON."""

    def call(*args):
        flags = "--maps", 1, "--size", 12, "--out", "r.jsonl", "--json"
        assert run(list(map(str, ("eval", *flags, *args)))) == 0
        output, call.stderr = capsys.readouterr()
        return json_lines(output)

    return call


def rewrite_games(change):
    lines = [json.dumps(change(line)) + "\n" for line in json_lines(Path("r.jsonl").read_text())]
    Path("r.jsonl").write_text("".join(lines))


def has_games(path):
    return lambda: Path(path).exists() and Path(path).read_text().count("\n") > 0


def test_each_map_is_played_from_both_seats_on_all_sizes():
    (line,) = json_lines(
        luxkit(
            "eval", "rules", "greedy", "--maps", 4, "--seed", 50, "--out", "r.jsonl", "--json"
        ).stdout
    )
    games = json_lines(Path("r.jsonl").read_text())
    maps = zip(range(50, 54), (12, 16, 24, 32), strict=True)
    assert {(g["seed"], g["size"], g["swapped"]) for g in games} == {
        (*m, s) for m in maps for s in (False, True)
    }
    assert (line["a"], line["b"], line["games"]) == ("rules", "greedy", 8)
    assert line["low"] < line["score"] == sum(g["score"] for g in games) / 8 <= line["high"]
    swapped = next(g for g in games if g["seed"] == 50 and g["swapped"])
    assert swapped["tiles"] == list(play("greedy", "rules", 50, 12).result.tiles)


def test_three_bots_get_a_cross_table_in_order_of_strength(capsys):
    run(["eval", "random", "rules", "greedy", "--maps", "6", "--size", "12"])
    table = capsys.readouterr().out.partition("Bradley-Terry")[2]
    assert table.index("1 rules") < table.index("2 greedy") < table.index("3 random")


def test_a_killed_evaluation_resumes_without_repeating_or_losing_a_game():
    args = "eval", "rules", "greedy", "--maps", 100, "--size", 12
    killed = start_luxkit(*args, "--out", "resumed.jsonl", "--jobs", 1)
    wait_for(has_games("resumed.jsonl"))
    killed.kill()
    killed.communicate()
    torn = Path("resumed.jsonl").read_bytes()[:-40]
    assert torn.count(b"\n") < 199
    Path("resumed.jsonl").write_bytes(torn)
    luxkit(*args, "--out", "resumed.jsonl")
    luxkit(*args, "--out", "whole.jsonl")
    assert Path("resumed.jsonl").read_bytes().startswith(torn.rpartition(b"\n")[0])
    assert games_in("resumed.jsonl") == games_in("whole.jsonl")


def test_a_retrained_policy_does_not_inherit_its_old_games(run_folder, evaluate):
    scores = []
    for source in (SHIPPED_POLICY, run_folder / "policy.onnx"):
        shutil.copy(source, "mine.onnx")
        scores.append(evaluate("mine.onnx", "greedy", "--maps", 2)[0]["tiles"])
    assert scores[0] != scores[1] and len(games_in("r.jsonl")) == 8


def test_the_games_of_an_earlier_dqn_are_played_again_by_dqn_small(evaluate):
    evaluate("dqn-small", "idle")
    Path("r.jsonl").write_text(Path("r.jsonl").read_text().replace('"dqn-small"', '"dqn"'))
    record, _ = read_results(Path("r.jsonl"))
    assert [found.name for found in same_bots(record)] == ["dqn-small", "idle"]


def test_games_are_reused_and_counted(evaluate):
    assert evaluate("dqn", "idle")[0]["reused"] == 0
    (line,) = evaluate("dqn", "idle", "--maps", 3)
    assert (line["games"], line["reused"], len(games_in("r.jsonl"))) == (6, 2, 6)
    assert "Reused 2 stored games" in evaluate.stderr


@pytest.mark.parametrize("code", [{"code": "another engine"}, {}], ids=["other", "unrecorded"])
def test_games_of_other_code_open_but_are_played_again(evaluate, code):
    evaluate("greedy", "idle")
    rewrite_games(lambda line: {key: line[key] for key in line if key != "code"} | code)
    assert evaluate("greedy", "idle")[0]["reused"] == 0
    old, *others = read_results(Path("r.jsonl"))
    assert [found.name for found in bots_to_repeat(old)] == ["greedy", "idle"] and len(others) == 3
    rewrite_games(lambda line: line | {"tiles": [99, 0]})
    with pytest.raises(LuxkitError, match="plays it differently"):
        bots_to_repeat(read_results(Path("r.jsonl"))[0])


def test_games_played_while_the_kit_is_edited_are_never_reused(evaluate, monkeypatch):
    assert {"rows.py", "mining.py", "baselines.py"} <= {file.name for file in identity._SOURCES}
    monkeypatch.setattr(identity, "_SOURCES", identity.stamps([write("rows.py", "before")]))
    write("rows.py", "and after")
    assert [evaluate("idle", "idle")[0]["reused"] for _ in range(2)] == [0, 0]


@pytest.mark.slow
def test_only_code_that_can_change_a_game_changes_the_identity():
    """A study's identity also covers the trainer, and neither covers a colour."""
    ignored = shutil.ignore_patterns("__pycache__", "*.onnx")
    for package in ("bot", "arena", "trainer"):
        shutil.copytree(ROOT / package, Path("luxkit", package), ignore=ignored)
    write("luxkit/__init__.py", "")
    script = """
from luxkit.arena.evaluation import identity
from luxkit.trainer.run import sources
print(identity.CODE, sources.CODE)
"""

    def codes():
        return subprocess.check_output([sys.executable, "-c", script]).split()

    before = codes()
    for name, changes in {
        "arena/review/palette.py": [False, False],
        "arena/evaluation/statistics.py": [False, True],
        "trainer/reward.py": [False, True],
        "arena/engine/result.py": [True, True],
        "arena/a_new_file.py": [True, True],
    }.items():
        write(Path("luxkit", name), "# edited")
        after = codes()
        assert [old != new for old, new in zip(before, after, strict=True)] == changes, name
        before = after


def test_a_worker_with_other_code_refuses_to_play():
    idle = Contender(bots.find_bot("idle"))
    with pytest.raises(LuxkitError, match="other luxkit code"):
        play_job(Job(idle, idle, TimeControl(), (Fixture(0, 12),), None, "another engine"))


def test_programs_that_differ_only_in_data_are_two_bots(evaluate):
    for name in ("good", "bad"):
        pipe_bot("assert open('params.json').read() == 'good'", f"{name}/main.py")
        write(f"{name}/params.json", name)
    failures = {(s["a"], s["b"]): s["failures"] for s in evaluate("good", "bad", "idle")}
    assert (failures["good", "idle"], failures["bad", "idle"]) == ([0, 0], [2, 0])


@pytest.mark.parametrize("packed", [False, True])
def test_a_program_is_played_again_as_it_may_depend_on_anything(evaluate, packed):
    bot = pipe_bot(f"open({os.path.abspath('outside')!r})", "bot/main.py")
    bot = shutil.make_archive("bot", "zip", "bot") if packed else bot
    assert evaluate(bot, "idle")[0]["failures"] == [2, 0]
    write("outside", "now installed")
    (line,) = evaluate(bot, "idle")
    assert (line["failures"], line["reused"]) == ([0, 0], 0)


def test_a_program_edited_during_the_run_plays_on_as_it_was(evaluate):
    edited = [write(name, "1").absolute() for name in ("bot/a/b/c/params", "library/params")]
    Path("bot/linked").symlink_to("../library")
    write("beside", "1")
    body = f"""
        assert [open(n).read() for n in ("a/b/c/params", "linked/params", "../beside")] == ["1"] * 3
        for name in {[*map(str, edited), os.path.abspath("bot/main.py")]}:
            open(name, "w").write("broken(")
    """
    assert evaluate(pipe_bot(body, "bot/main.py"), "idle", "--jobs", 1)[0]["failures"] == [0, 0]
    assert {path.read_text() for path in (*edited, Path("bot/main.py"))} == {"broken("}


def test_a_program_that_keeps_its_own_notes_goes_on_in_its_own_folder(evaluate):
    notes = write("bot/notes", "")
    body = "turn or print(os.getcwd(), file=open('notes', 'a'), flush=True)"
    evaluate(pipe_bot(body, "bot/main.py"), "idle", "--jobs", 1, "--maps", 2)
    assert notes.read_text().splitlines() == [str(notes.parent.resolve())] * 4


def test_a_copy_gives_back_what_the_program_wrote_but_replaces_no_edit():
    for name in ("its", "both"):
        write(f"bot/{name}", "before")
    fixed = Contender.of(bots.find_bot(str(pipe_bot("pass", "bot/main.py"))))
    write("bot/both", "the user's")
    main = fixed.copied().path
    for name in ("its", "both", "new"):
        write(main.with_name(name), "written")
    assert fixed.with_real_paths(f'File "{main}"') == f'File "{Path("bot/main.py").resolve()}"'
    fixed.close()
    texts = [Path("bot", name).read_text() for name in ("its", "both", "new")]
    assert texts == ["written", "the user's", "written"] and not main.exists()


def test_a_file_too_large_to_copy_is_named_if_it_changes(monkeypatch):
    monkeypatch.setattr(snapshot, "MAX_SNAPSHOT_BYTES", 1000)
    write("bot/weights", "1" * 1001)
    bot = pipe_bot("open('weights', 'r+').write('2' * 1002); sys.exit()", "bot/main.py")
    with pytest.warns(match="may mix two versions of a bot: .*weights"):
        api.evaluate(bot, "idle", maps=1, size=12)


def test_stopping_early_kills_only_the_programs_of_those_jobs():
    found = bots.find_bot(str(pipe_bot("time.sleep(600 * team)")))
    games, thinking = new_games([1], [12]), found.player(TimeControl(600))

    def job(seat, stop):
        return thinking.act(games, np.array([1])) if seat else wait_for(lambda: thinking.child)

    with closing(found.player(TimeControl())) as bystander, closing(thinking):
        bystander.act(games, np.array([0]))
        with Workers(count=2) as workers:
            next(workers.run(job, [1, 0]))
        assert thinking.child.exit_code() is not None
        bystander.act(games, np.array([0]))


def test_a_policy_replaced_during_the_run_plays_on_as_it_was():
    shutil.copy(SHIPPED_POLICY, "mine.onnx")
    found = bots.find_bot("mine.onnx")
    Path("mine.onnx").write_bytes(b"the next one")
    bots._policy.cache_clear()
    assert found.portable().policy().card == bots.find_bot("dqn").policy().card


def test_losses_are_saved_even_if_they_were_first_played_without(evaluate):
    evaluate("idle", "rules")
    assert [evaluate("idle", "rules", "--save-losses")[0]["reused"] for _ in range(2)] == [0, 2]
    assert [read_replay(file).result.turns > 0 for file in Path("r-losses").iterdir()] == [True] * 2


@pytest.mark.parametrize(
    "line",
    ["[" * 100_000, '{"a":' * 100_000, " " * 2**21 + "x", {"tiles": [1]}, {"winner": "me"}],
    ids=["lists", "objects", "long", "short pair", "wrong type"],
)
def test_a_bad_line_of_results_is_named(evaluate, line):
    evaluate("idle", "idle")
    if isinstance(line, dict):
        rewrite_games(lambda game: game | line)
    else:
        Path("r.jsonl").write_text(line + "\n")
    with pytest.raises(LuxkitError, match=r"line \d of r.jsonl is not a game"):
        read_results(Path("r.jsonl"))


def test_many_games_on_one_line_are_not_cut_off_as_a_torn_one(evaluate):
    evaluate("idle", "idle")
    content = Path("r.jsonl").read_bytes().replace(b"\n", b"\r")
    Path("r.jsonl").write_bytes(content)
    assert run(["eval", "idle", "idle", "--maps", "1", "--out", "r.jsonl"]) == 1
    assert Path("r.jsonl").read_bytes() == content


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"match idle idle --seed {10**30}", "seed is too large"),
        (f"watch idle idle --seed {10**30}", "seed is too large"),
        (f"eval idle idle --seed {2**53}", "seed is too large"),
        (f"lab fqi --seed {10**30}", "give --seed from 0"),
        (f"eval idle idle --maps {10**12}", "1,000,000 games"),
        ("eval idle idle idle --maps 400000", "1,000,000 games"),
        (f"eval idle idle --jobs {10**30}", "give --jobs"),
        ("match ~nobody-at-all/bot idle", "no home folder"),
    ],
)
def test_a_value_past_its_limit_is_refused_before_anything_is_written(command, cause, capsys):
    assert run(command.split()) == 1
    assert cause in capsys.readouterr().err.splitlines()[-1] and os.listdir() == []


def test_failures_count_as_losses_and_losses_can_be_saved():
    bot = pipe_bot("assert turn < 2, 'my own fault'")
    done = luxkit("eval", bot, "idle", "--maps", 1, "--out", "r.jsonl", "--save-losses")
    assert "0 won, 0 tied, 2 lost" in done.stdout
    assert "exited with code 1 in 2 games" in " ".join(done.stdout.split())
    for line in json_lines(Path("r.jsonl").read_text()):
        assert "my own fault" in line["stderr"][line["swapped"]]
        assert read_replay(Path(line["replay"])).failures[line["swapped"]].turn == 2


def test_the_sequential_test_stops_a_one_sided_duel_early(evaluate):
    (line,) = evaluate("rules", "idle", "--sprt", "--maps", 5000, "--jobs", 1)
    assert line["sprt"] == "H1" and line["games"] == 2 * 32  # log 20 / log(0.55 / 0.5) = 31.3


def test_a_cluster_that_loses_a_worker_gives_the_same_results(cluster):
    address, workers = cluster
    shutil.copy(bots.POLICIES["dqn-small"], "mine.onnx")
    args = "eval", "mine.onnx", "greedy", "--maps", 64, "--size", 12, "--json"
    remote = start_luxkit(*args, "--out", "remote.jsonl", "--scheduler", address)
    wait_for(has_games("remote.jsonl"))
    workers[0].kill()
    assert len(games_in("remote.jsonl")) < 128
    output, errors = remote.communicate(timeout=200)
    assert remote.returncode == 0, errors
    local = luxkit(*args, "--out", "local.jsonl").stdout
    assert games_in("remote.jsonl") == games_in("local.jsonl")
    assert json_lines(output)[0]["low"] == json_lines(local)[0]["low"]


@pytest.fixture
def scheduler():
    """One with no workers, in this process."""
    from distributed import LocalCluster

    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=0, host="127.0.0.1", protocol="tcp://", **quiet) as cluster:
        yield cluster


def test_a_cluster_with_no_workers_is_given_up(scheduler, monkeypatch):
    monkeypatch.setattr(dask_cluster, "_WORKER_SECONDS", 0.2)
    with Workers(scheduler.scheduler_address) as workers, pytest.raises(LuxkitError) as caught:
        list(workers.run(time.sleep, [0]))
    assert "no workers" in str(caught.value)


def test_a_scheduler_that_dies_is_named(scheduler, monkeypatch):
    def jobs():
        yield 0
        scheduler.close()
        yield 0

    monkeypatch.setattr(dask_cluster, "_SCHEDULER_SECONDS", 1)
    with Workers(scheduler.scheduler_address) as workers, pytest.raises(LuxkitError) as caught:
        list(workers.run(time.sleep, jobs()))
    assert "stopped answering" in str(caught.value)


def test_a_gauntlet_plays_only_the_first_bots_pairings(evaluate, capsys):
    lines = evaluate("rules", "idle", "random", "--gauntlet")
    assert [(line["a"], line["b"]) for line in lines] == [("rules", "idle"), ("rules", "random")]
    assert len(games_in("r.jsonl")) == 4
    again = api.gauntlet("rules", "idle", "random", maps=1, size=12, out="r.jsonl")
    assert [each.reused for each in again] == [2, 2]
    assert run(["eval", "rules", "idle", "random", "--gauntlet", "--maps", "1"]) == 0
    assert "Cross-table" in capsys.readouterr().out


def test_settings_reach_the_program_and_count_in_its_identity(evaluate):
    pipe_bot("assert os.environ['RISK'] + os.environ['DEPTH'] == '23'", "me@home/main.py")
    (line,) = evaluate("me@home@RISK=2,DEPTH=3", "me@home@DEPTH=3,RISK=1")
    assert (line["a"], line["failures"]) == ("me@home@RISK=2,DEPTH=3", [0, 2])
    game, _ = read_results(Path("r.jsonl"))
    assert game.a.version != game.b.version and game.a.source.endswith("main.py@DEPTH=3,RISK=2")
    sent = pickle.loads(pickle.dumps(bots.find_bot(game.a.source)))
    assert dict(sent.settings) == {"RISK": "2", "DEPTH": "3"}


def test_a_path_that_looks_like_settings_is_a_path():
    assert bots.find_bot(str(pipe_bot("pass", "bot@v=2/main.py").parent)).settings == ()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("match rules@RISK=2 idle", "only a program takes settings"),
        ("match bot@RISK idle", "write any settings as"),
        ("match bot@RISK=2,3 idle", "'3' is not a setting"),
        ("match bot@A=1,A=2 idle", "sets A twice"),
        ("match bot@PATH=. idle", "luxkit itself sets PATH"),
        ("pack bot@RISK=2", "make them the defaults"),
    ],
)
def test_settings_that_would_be_lost_are_refused(command, cause, capsys):
    pipe_bot("pass", "bot/main.py")
    assert run(command.split()) == 1 and cause in capsys.readouterr().err
