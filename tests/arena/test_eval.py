import shutil
from pathlib import Path

from luxkit.arena.replay import read_replay
from luxkit.bot.policy.file import SHIPPED_POLICY
from tests.helpers import json_lines, luxkit, pipe_bot, play, start_luxkit, wait_for

OUTCOME = ("seed", "size", "swapped", "score", "tiles", "units", "turns")


def games_in(path):
    return sorted(
        tuple(str(line[key]) for key in OUTCOME) for line in json_lines(Path(path).read_text())
    )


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


def test_three_bots_get_a_cross_table_in_order_of_strength():
    output = luxkit("eval", "random", "rules", "greedy", "--maps", 6, "--size", 12).stdout
    table = output.partition("Bradley-Terry")[2]
    assert table.index("1 rules") < table.index("2 greedy") < table.index("3 random")


def test_a_killed_evaluation_resumes_without_repeating_or_losing_a_game():
    args = "eval", "rules", "greedy", "--maps", 200, "--size", 12
    killed = start_luxkit(*args, "--out", "resumed.jsonl", "--jobs", 1)
    wait_for(has_games("resumed.jsonl"))
    killed.kill()
    killed.communicate()
    torn = Path("resumed.jsonl").read_bytes()[:-40]
    assert torn.count(b"\n") < 399
    Path("resumed.jsonl").write_bytes(torn)
    luxkit(*args, "--out", "resumed.jsonl")
    luxkit(*args, "--out", "whole.jsonl")
    assert Path("resumed.jsonl").read_bytes().startswith(torn.rpartition(b"\n")[0])
    assert games_in("resumed.jsonl") == games_in("whole.jsonl")


def test_a_retrained_policy_does_not_inherit_its_old_games(run_folder):
    scores = []
    for source in (SHIPPED_POLICY, run_folder / "policy.onnx"):
        shutil.copy(source, "mine.onnx")
        done = luxkit(
            "eval", "mine.onnx", "greedy", "--maps", 2, "--size", 12, "--out", "r.jsonl", "--json"
        )
        scores.append(json_lines(done.stdout)[0]["tiles"])
    assert scores[0] != scores[1] and len(games_in("r.jsonl")) == 8


def test_another_file_is_never_taken_for_results():
    Path("notes.txt").write_text("my notes")
    done = luxkit("eval", "idle", "idle", "--out", "notes.txt", check=False)
    assert "is not a game" in done.stderr and Path("notes.txt").read_text() == "my notes"


def test_failures_count_as_losses_and_losses_can_be_saved():
    bot = pipe_bot("assert turn < 2, 'my own fault'")
    done = luxkit("eval", bot, "idle", "--maps", 1, "--out", "r.jsonl", "--save-losses")
    assert "0 won, 0 tied, 2 lost" in done.stdout
    assert "exited with code 1 in 2 games" in " ".join(done.stdout.split())
    for line in json_lines(Path("r.jsonl").read_text()):
        assert "my own fault" in line["stderr"][line["swapped"]]
        assert read_replay(Path(line["replay"])).failures[line["swapped"]].turn == 2


def test_the_sequential_test_stops_a_one_sided_duel_early():
    (line,) = json_lines(luxkit("eval", "rules", "idle", "--sprt", "--size", 12, "--json").stdout)
    assert line["sprt"] == "H1" and line["games"] < 40


def test_a_cluster_that_loses_a_worker_gives_the_same_results(cluster):
    address, workers = cluster
    shutil.copy(SHIPPED_POLICY, "mine.onnx")
    args = "eval", "mine.onnx", "greedy", "--maps", 96, "--size", 12, "--json"
    remote = start_luxkit(*args, "--out", "remote.jsonl", "--scheduler", address)
    wait_for(has_games("remote.jsonl"))
    workers[0].kill()
    assert len(games_in("remote.jsonl")) < 192
    output, errors = remote.communicate(timeout=200)
    assert remote.returncode == 0, errors
    local = luxkit(*args, "--out", "local.jsonl").stdout
    assert games_in("remote.jsonl") == games_in("local.jsonl")
    assert json_lines(output)[0]["low"] == json_lines(local)[0]["low"]
