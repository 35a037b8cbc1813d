import csv
import json
import os
import subprocess
import sys
import tarfile
import tracemalloc
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from luxkit.arena.engine.result import Failure
from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.official import PACKAGE, find_modules
from luxkit.arena.replay import MAX_REPLAY_BYTES, read_replay, write_replay
from luxkit.arena.replay.cli_format import write_cli
from luxkit.arena.replay.record import Remark
from luxkit.tui.cli import run
from tests.helpers import json_lines, kaggle_episode, luxkit, pipe_bot


def saved(document, name="game.json", **options):
    Path(name).write_text(json.dumps(document, **options))
    return Path(name)


def test_a_replay_keeps_failures_and_stderr(game):
    failed = replace(
        game,
        failures=(Failure("timeout", 4, "ran out of time"), None),
        remarks=[Remark(2, 0, "é\n")],
    )
    write_replay(Path("game.json"), failed)
    assert read_replay(Path("game.json")) == failed
    assert failed.result.winner == 1


def test_a_kaggle_episode_gives_the_same_states_and_result(game):
    episode = read_replay(saved(kaggle_episode(game)))
    assert episode.result == game.result
    assert list(episode.state_texts()) == list(game.state_texts())
    assert episode.commands == game.commands


def test_actions_may_be_wrapped_as_submissions(game):
    episode = kaggle_episode(game)
    for agent in (agent for step in episode["steps"] for agent in step):
        agent["action"] = {"submission": agent["action"], "thoughts": "..."}
    assert read_replay(saved(episode)).commands == game.commands


def test_whole_numbers_may_be_written_as_floats(game):
    failed = replace(game, failures=(None, Failure("error", 4, "crashed")))
    replay = read_replay(saved(json.loads(write_cli(failed), parse_int=float)))
    assert repr(replay) == repr(failed)


def gym_state(text, turn):
    """As LuxPythonEnvGym saves a state of the first turns."""
    grid = [[{} for _ in range(12)] for _ in range(12)]
    teams, cities = {team: {"researchPoints": 0, "units": {}} for team in "01"}, {}
    for kind, *words in map(str.split, text.split("\n")):
        if kind == "r":
            grid[int(words[2])][int(words[1])] = {"type": words[0], "amount": int(words[3])}
        elif kind == "u":
            cargo = dict(zip(("wood", "coal", "uranium"), map(int, words[6:]), strict=True))
            unit = {"type": 0, "x": int(words[3]), "y": int(words[4]), "cooldown": 0}
            teams[words[1]]["units"][words[2]] = unit | {"cargo": cargo}
        elif kind == "ct":
            grid[int(words[3])][int(words[2])] = {"road": 6}
            tiles = [{"x": int(words[2]), "y": int(words[3]), "cooldown": 0}]
            city = {"team": int(words[0]), "fuel": 0, "lightupkeep": 23, "cityCells": tiles}
            cities[words[1]] = city
    return {"turn": turn, "map": grid, "teamStates": teams, "cities": cities}


def test_a_gym_file_gets_the_start_that_it_lacks(game):
    short = replace(game, commands=[[], [], [(0, "m u_1 c")]])
    texts = list(short.state_texts())
    states = [gym_state(text, turn) for turn, text in enumerate(texts)]
    document = json.loads(write_cli(short)) | {"stateful": states[1:]}
    replay = read_replay(saved(document))
    assert replay.commands == short.commands
    assert [gym_state(text, t) for t, text in enumerate(replay.state_texts())] == states
    assert next(replay.state_texts()) == texts[0] != texts[1]
    start, after, *_ = read_replay(saved(document | {"seed": 8})).state_texts()
    assert start == after


def test_a_replay_names_no_private_folder(game, monkeypatch):
    monkeypatch.setenv("HOME", "/home/ada")
    log = f'File "/home/ada/bot/x.py"\n{os.getcwd()}/y.py /home/adam'
    names = os.path.abspath("runs/1"), "/srv/secret/rival/main.py"
    write_replay(Path("game.json"), replace(game, names=names, remarks=[Remark(0, 0, log)]))
    replay = read_replay(Path("game.json"))
    assert replay.names == ("runs/1", "rival/main.py")
    assert replay.remarks[0].text == 'File "~/bot/x.py"\n./y.py /home/adam'


@pytest.mark.slow
def test_a_traceback_in_a_replay_does_not_name_the_bots_folder(tmp_path_factory):
    bot = pipe_bot("1 / 0", tmp_path_factory.mktemp("secret") / "rival" / "main.py")
    assert run(["match", str(bot), "idle", "--out", "game.json"]) == 0
    text = Path("game.json").read_text()
    assert "ZeroDivisionError" in text and "rival/main.py" in text and "secret" not in text


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b'{"allCommands":[' + b"[]," * 20_000_000 + b"[]]}", "over the limit"),
        (lambda: b'{"allCommands":[[' + b"{}," * 20_000_000 + b"{}]]}", "over the limit"),
        (lambda: b"[" * 100_000, "nested too deeply"),
        (lambda: b"<script>window.kaggle = " + b'{"a":' * 100_000, "nested too deeply"),
    ],
)
def test_a_monstrous_file_is_refused_in_little_memory(content, cause):
    Path("game.json").write_bytes(content())
    tracemalloc.start()
    try:
        with pytest.raises(LuxkitError, match=cause):
            read_replay(Path("game.json"))
        assert tracemalloc.get_traced_memory()[1] < 150e6
    finally:
        tracemalloc.stop()


def test_a_kaggle_bot_that_failed_loses_whatever_the_board_says(game):
    result = read_replay(saved(kaggle_episode(game, failed_at=9))).result
    assert (result.winner, result.as_json()["status"]) == (0, ["ok", "timeout"])
    assert result.failures[1].turn == 9


def test_an_unfinished_game_has_no_winner(game):
    result = read_replay(saved(kaggle_episode(replace(game, commands=game.commands[:50])))).result
    assert (result.turns, result.finished, result.winner) == (50, False, None)


@pytest.mark.slow
def test_a_stateful_replay_gives_the_lines_that_bots_were_sent(official):
    luxkit("pack", "rules", "--no-check", "--out", "rules.tar.gz")
    tarfile.open("rules.tar.gz").extractall(".", filter="data")
    script = find_modules() / PACKAGE / "lib/es5/bin/index.js"
    flags = [
        "--statefulReplay",
        "--seed=7",
        "--width=12",
        "--height=12",
        "--out=game.json",
        "--maxtime=30000",
    ]
    subprocess.run(
        ["node", script, "main.py", "main.py", "--python", sys.executable, *flags],
        timeout=200,
        capture_output=True,
    )
    stateful = read_replay(Path("game.json"))
    assert stateful.result.turns > 40
    assert list(stateful.state_texts()) == list(replace(stateful, recorded=None).state_texts())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_encoding_line_ends_and_layout_change_nothing(game, encoding):
    pretty = json.dumps(json.loads(write_cli(game)), indent=2, sort_keys=True)
    Path("game.txt").write_text(pretty, encoding=encoding, newline="\r\n")
    assert read_replay(Path("game.txt")).result == game.result


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": "2.2.0"}, "rules 2.2.0"),
        ({"mapType": "debug"}, "'debug' map"),
        ({"width": 99}, "the limit is 32"),
        ({"allCommands": [[]] * 5000}, "limit of 2000 turns"),
        ({"allCommands": [[{"agentID": 2, "command": "r 1 1"}]]}, "no team"),
        ({"luxkit": {"format": 99}}, "upgrade luxkit"),
    ],
)
def test_a_replay_that_cannot_be_rebuilt_is_refused(game, change, message):
    with pytest.raises(LuxkitError, match=message):
        read_replay(saved(json.loads(write_cli(game)) | change))


@pytest.mark.slow
def test_a_huge_file_is_refused():
    with open("huge.json", "wb") as file:
        file.truncate(MAX_REPLAY_BYTES + 1)
    with pytest.raises(LuxkitError, match="256 MB limit"):
        read_replay(Path("huge.json"))


@pytest.mark.slow
def test_each_bad_file_gets_one_line_and_the_rest_are_read(game):
    content = write_cli(game)
    files = {
        "cut.json": content[:999],
        "empty.json": b"",
        "good.json": content,
        "other.json": b'{"a": 1}',
        "photo.png": b"\x89PNG\xff",
    }
    for name, data in files.items():
        Path(name).write_bytes(data)
    done = luxkit("replay", *files, "missing.json", "--json", check=False)
    assert done.returncode == 1
    assert [line["tiles"] for line in json_lines(done.stdout)] == [list(game.result.tiles)]
    causes = ["cut short", "empty", "not a Lux replay", "not JSON", "No such file"]
    assert all(cause in line for cause, line in zip(causes, done.stderr.splitlines(), strict=True))


@pytest.mark.slow
def test_names_cannot_send_escapes_to_the_terminal(game):
    write_replay(Path("game.json"), replace(game, names=("\x1b[2Jevil\nline", "b")))
    output = luxkit("replay", "game.json").stdout
    assert "evil" in output and "\x1b" not in output and output.count("\n") == 1


@pytest.mark.slow
def test_states_prints_only_protocol_lines(game):
    write_replay(Path("game.json"), game)
    lines = luxkit("replay", "game.json", "--states").stdout.splitlines()
    assert (lines[0], lines[-1], lines.count("D_DONE")) == (
        "rp 0 0",
        "D_DONE",
        game.result.turns + 1,
    )


JUNK = st.recursive(
    st.none() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2),
    max_leaves=3,
)


@pytest.mark.slow
@given(data=st.data(), kaggle=st.booleans(), junk=JUNK)
def test_junk_anywhere_in_a_file_is_read_or_refused_and_never_crashes(
    game, tmp_path_factory, data, kaggle, junk
):
    short = replace(game, commands=game.commands[:2])
    document = parent = json.loads(
        json.dumps(kaggle_episode(short)) if kaggle else write_cli(short)
    )
    while True:
        key = data.draw(
            st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent)))
        )
        if (
            not (parent[key] and isinstance(parent[key], dict | list))
            or data.draw(st.integers(0, 4)) == 0
        ):
            break
        parent = parent[key]
    parent[key] = junk
    try:
        replay = read_replay(saved(document, tmp_path_factory.getbasetemp() / "junk.json"))
        assert len(replay.states()) == replay.result.turns + 1
    except LuxkitError as error:
        assert "\n" not in str(error)


@pytest.mark.slow
def test_the_real_samples_give_their_known_results(shared):
    tarfile.open(shared / "replays" / "samples.tar.xz").extractall(".", filter="data")
    samples = list(csv.DictReader((shared / "replays" / "samples.tsv").open(), delimiter="\t"))
    assert len(samples) == 13
    for sample in samples:
        if sample["map"] == "not stored":
            with pytest.raises(LuxkitError, match=r"rules 2\.2\.0|does not name"):
                read_replay(Path(sample["file"]))
            continue
        result = read_replay(Path(sample["file"])).result
        found = f"{result.size}x{result.height}", str(result.turns), "{}-{}".format(*result.tiles)
        assert found == (sample["map"], sample["turns"], sample["final_tiles"])
        assert any(result.failures) == any(
            word in sample["file"] for word in ("error", "timeout", "failed")
        )
        assert result.finished == ("unfinished" not in sample["file"])
