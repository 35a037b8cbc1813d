"""`luxkit bench` at a tiny size. No figure is compared with a time."""

import shutil
from pathlib import Path

import pytest

from luxkit.arena.replay import write_replay
from luxkit.tui.bench import engine, gym, play, tournament, training, viewer
from luxkit.tui.cli import run
from luxkit.tui.commands import bench
from tests.helpers import json_lines


@pytest.fixture(autouse=True)
def tiny(monkeypatch):
    run_of_rows = {"steps": 4, "games": 8, "chunk_turns": 2, "hidden": (16,)}
    for module, name, value in (
        (bench, "MAP_SIZES", (12,)),
        (engine, "_MAPS", 2),
        (gym, "_GAMES", 2),
        (gym, "_TURNS", 3),
        (play, "_BOT_TURNS", 3),
        (play, "_EVAL_MAPS", 1),
        (tournament, "_ENTRIES", 2),
        (training, "_RUNS", {"training": (run_of_rows, 1)}),
        (training, "core_count", lambda: 1),
        (viewer, "_TERMINALS", [(80, 24)]),
        (viewer, "_SEEKS", 2),
        (viewer, "_PLAYBACK_SECONDS", 0.5),
        *((module, "find_modules", lambda: None) for module in (engine, play, tournament)),
    ):
        monkeypatch.setattr(module, name, value)


def figures(capsys, *flags):
    assert run(["bench", "--games", "1", "--json", *flags]) == 0
    return {line["name"]: line["value"] for line in json_lines(capsys.readouterr().out)}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("part", "figure"),
    [
        ("engine", "step (12x12, 1 own games)"),
        ("bot", "first answer (numpy)"),
        ("eval", "eval dqn-small (2 games"),
        ("tournament", "tournament (2 entries"),
        ("gym", "Gymnasium, 2 games v rules"),
        ("training", "training (12x12, 1 core)"),
    ],
)
def test_each_part_gives_its_figures_with_nothing_from_outside_the_kit(capsys, part, figure):
    found = figures(capsys, "--only", part)
    assert any(name.startswith(figure) for name in found) and min(found.values()) > 0


@pytest.mark.slow
def test_the_games_of_a_folder_are_timed_and_watched(capsys, game):
    write_replay(Path("games", "12_0.json"), game)
    shutil.copy("games/12_0.json", "games/32_0.json")
    found = figures(capsys, "--only", "engine", "viewer", "--episodes", "games")
    assert found["step (12x12, 1 ladder games)"] > 0
    assert found["slowest of 2 seeks (32x32 in 80x24)"] > 0


def test_a_missing_folder_of_games_is_refused(capsys):
    assert run(["bench", "--only", "gym", "--episodes", "nowhere"]) == 1
    assert "nowhere is not a folder" in capsys.readouterr().err
