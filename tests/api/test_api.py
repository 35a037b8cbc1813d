"""`import luxkit`"""

import re
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
import torch

import luxkit
from luxkit.arena.replay import Replay
from luxkit.tui.cli import run
from tests.helpers import ROOT, json_lines, pipe_bot, write
from tests.trainer.helpers import tiny_run


@pytest.mark.slow
def test_importing_it_loads_neither_torch_nor_textual_and_registers_the_environment():
    script = """
import luxkit, sys
[getattr(luxkit, name) for name in luxkit.__all__]
import gymnasium
gymnasium.spec("Lux-v0")
print("torch" in sys.modules, "textual" in sys.modules)
"""
    write("trainer.py", "raise SystemExit('a student of the same name')")
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False False\n"


def test_the_page_documents_every_name():
    from luxkit import api

    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert sorted(luxkit.__all__) == sorted(api.__all__)
    assert [name for name in api.__all__ if not re.search(rf"`{name}\b", page)] == []


def test_a_match_is_saved_and_read_by_a_path_in_a_string(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    replay = luxkit.match("rules", "idle", seed=1, size=12)
    replay.save("~/game.json")
    assert luxkit.read_replay("game.json").table() == replay.table()
    assert repr(replay).startswith("<'rules' v 'idle': team 0 wins") and len(repr(replay)) < 100
    write("notes.json", "{}")
    with pytest.raises(luxkit.LuxkitError, match="exists"):
        replay.save("notes.json")
    with pytest.raises(luxkit.LuxkitError, match="did you mean rules"):
        luxkit.match("rulez", "idle")


def test_the_tables_agree_with_each_other_and_with_the_result(game):
    turns, units, cities = (pd.DataFrame(game.table(kind)) for kind in ("turns", "units", "cities"))
    assert turns["turn"].tolist() == list(range(game.result.turns + 1))
    assert tuple(turns.iloc[-1][["tiles_0", "tiles_1"]]) == game.result.tiles
    ours = cities[cities.team == 1].groupby("turn").sum(numeric_only=True)
    assert ours.tiles.equals(turns.tiles_1[ours.index]) and ours.fuel.equals(
        turns.fuel_1[ours.index]
    )
    assert (units.team == 0).sum() == turns.units_0.sum() and turns.night[:40].sum() == 10
    lines = list(game.state_texts())[50].split("\n")
    printed = units[units.turn == 50].apply(
        "u 0 {0.team} {0.unit} {0.x} {0.y} {0.cooldown:g} {0.wood} {0.coal} {0.uranium}".format,
        axis=1,
    )
    assert sorted(printed) == sorted(line for line in lines if line.startswith("u "))
    assert turns.wood[50] == sum(
        int(line.split()[-1]) for line in lines if line.startswith("r wood")
    )


def test_the_command_table_says_which_were_rejected():
    commands = [[(0, "m u_1 c"), (0, "m u_1 c"), (1, "=SUM(A1)")]]
    replay = Replay(("a", "b"), 1, 12, 12, commands)
    assert [bool(why) for why in replay.table("commands")["rejected"]] == [False, True, True]
    replay.save("game.json")
    assert run(["replay", "game.json", "--csv", "out.csv", "--table", "commands"]) == 0
    assert pd.read_csv("out.csv").command.tolist() == ["m u_1 c", "m u_1 c", "'=SUM(A1)"]


def test_csv_holds_the_same_table_for_each_game_and_spares_other_files(game):
    for name in "ab":
        game.save(f"games/{name}.json")
    assert [run(["replay", "games", "--csv", "out.csv"]) for _ in range(2)] == [0, 0]
    table = pd.read_csv("out.csv")
    last = table[table.game == str(Path("games/b.json"))].drop(columns="game")
    assert last.to_dict("list") == game.table() and len(table) == 2 * len(last)
    write("mine.csv", "precious")
    assert run(["replay", "games", "--csv", "mine.csv"]) == 1
    assert Path("mine.csv").read_text() == "precious"


def test_an_evaluation_has_the_keys_of_the_command(capsys):
    result = luxkit.evaluate("rules", "idle", maps=2, size=12)
    assert run(["eval", "rules", "idle", "--maps", "2", "--size", "12", "--json"]) == 0
    (printed,) = json_lines(capsys.readouterr().out)
    assert asdict(result).keys() - {"sprt"} == printed.keys()
    assert (result.score, result.games, result.reused, printed["reused"]) == (1, 4, 0, 4)
    assert "100.0% against 'idle' in 4 games" in repr(result)


@pytest.mark.slow
def test_a_run_is_trained_by_name_and_then_stands_for_its_folder(capsys):
    tiny = {"steps": 2, "games": 8, "sizes": [12], "hidden": 8, "evaluation_maps": 1}
    done = luxkit.train("runs/a", preset="lecture", evaluations=2, opponent="idle", **tiny)
    assert (done.turns, done.settings.n_step, done.finished) == (2 * 8 * 24, 1, True)
    assert len(pd.DataFrame(done.history)) == 2 and "win rate" in repr(done)
    assert luxkit.train(done, steps=3).settings.n_step == 1
    assert luxkit.match(done, "idle", size=12).result.finished
    assert "main.py" in luxkit.pack(done, "bot.tar.gz", check=False).files
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"gama": 1}, "did you mean gamma"),
        ({"minutes": "2"}, "give a number"),
        ({"preset": "qick"}, "quick"),
    ],
)
def test_a_wrong_setting_is_an_exception_that_names_it(asked, message):
    with pytest.raises(luxkit.LuxkitError, match=message):
        luxkit.train("run", **asked)


@pytest.mark.slow
def test_an_archive_that_fails_its_check_is_an_exception():
    write("mine/main.py", "def agent(observation, configuration): return 1 / 0")
    with pytest.raises(luxkit.LuxkitError, match=r"not written: .*ZeroDivision"):
        luxkit.pack("mine", "bot.zip")
    assert not Path("bot.zip").exists()


@pytest.mark.slow
def test_training_leaves_torchs_threads_and_random_numbers_as_they_were():
    torch.set_num_threads(2)
    before = torch.get_rng_state()
    tiny_run(steps=1)
    assert torch.get_num_threads() == 2 and torch.get_rng_state().equal(before)
    torch.set_num_threads(1)


def test_an_evaluation_spares_the_program_that_an_environment_is_playing():
    env = gymnasium.make("Lux-v0", opponent=pipe_bot("pass"))
    env.reset()
    env.step(np.zeros(288, int))
    luxkit.evaluate("idle", "idle", maps=1, size=12)
    assert env.step(np.zeros(288, int))[2] is False
    env.close()
