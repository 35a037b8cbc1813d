"""`luxkit report`, and the rejected commands in `luxkit replay`."""

import csv
import json
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.special import expit

from luxkit.arena.evaluation.results_file import read_results
from luxkit.arena.review.calibration import Forecasts, baseline, scores, upsets
from luxkit.arena.review.habits import Habits, habits_of
from luxkit.trainer.figures import Figure
from luxkit.trainer.progress import Counters, StepMetrics
from luxkit.trainer.run.curves import read_run
from luxkit.tui.cli import run
from luxkit.tui.report import causes, runs
from luxkit.tui.report.contrast import contrast
from luxkit.tui.report.games import games_section
from luxkit.tui.report.sample import sample
from luxkit.tui.report.sources import Games
from tests.helpers import ROOT, SMALL_POLICY, pipe_bot, play, write
from tests.trainer.helpers import spy
from tests.tui.helpers import saved


@pytest.fixture(autouse=True)
def quick_reference(monkeypatch):
    monkeypatch.setattr(causes, "REFERENCE", "dqn-small")


def rows_of(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_habits_agree_with_the_games_tables(game):
    turns, units = game.table(), game.table("units")
    for team, habits in enumerate(habits_of(game.states(), game.mistakes)):
        ours = np.array(units["team"]) == team
        born = len(set(np.array(units["unit"])[ours]))
        assert habits.units_starved == born - game.result.units[team] > 0
        falls = -np.diff(turns[f"tiles_{team}"]).clip(max=0).sum()
        assert falls <= habits.tiles_lost_at_night <= falls + 5 and falls > 0
        assert habits.turn_of_coal == np.argmax(np.array(turns[f"research_{team}"]) >= 50) > 0
        assert habits.wood_left_standing == turns["wood"][-1]
        last = ours & (np.array(units["turn"]) == game.result.turns)
        cargo = np.array([units["wood"], units["coal"], units["uranium"]])[:, last].sum(axis=1)
        assert habits.fuel_left_unused == turns[f"fuel_{team}"][-1] + cargo @ [1, 10, 40]


def test_a_habit_stands_out_only_beside_games_of_the_same_size():
    def games(size, count, starved):
        habits = (
            Habits(0, size + at % 3, starved + at % 3, 50, np.nan, 0, 0, 0) for at in range(count)
        )
        return [(size, each) for each in habits]

    wins, losses = games(12, 30, 0) + games(32, 3, 0), games(12, 3, 5) + games(32, 30, 5)
    _, findings, table = contrast({"wins": wins, "losses": losses})
    assert findings.endswith("differences are: units starved, 5.0 more.")
    assert table.rows[0][2:] == ["12x12", "32x32", "all"]
    assert table.rows[3:5] == [
        ["tiles lost at night", "wins", "13", "33", "15"],
        ["", "losses", "13", "33", "31"],
    ]
    assert ["% without uranium", "wins", "100", "100", "100"] in table.rows


def test_the_baseline_learns_from_the_lead_and_an_overconfident_seer_is_found_out():
    rng, games = np.random.default_rng(0), []
    for lead in rng.integers(-30, 31, 2000):
        chance = np.array([expit(lead / 10)])
        games.append(Forecasts(np.array([100]), np.array([lead]), chance, rng.random(1) < chance))
    _, _, chance, won = map(np.concatenate, zip(*games, strict=True))
    honest, fitted, bold = (
        scores(said, 1.0 * won) for said in (chance, baseline(games), chance.round())
    )
    assert honest["Brier score"] == pytest.approx(fitted["Brier score"], abs=0.003)
    assert honest["calibration error"] < 0.03 and bold["calibration error"] > 0.15
    assert bold["winner picked"] == pytest.approx(honest["winner picked"], abs=0.01)


def test_upsets_are_counted_beside_those_that_the_odds_allow():
    chance, won = np.array([0.99, 0.02, 0.96, 0.9]), np.array([1, 1, 1, 0])
    assert upsets(chance, won) == (3, 1, pytest.approx(0.07))


@pytest.mark.slow
def test_causes_are_added_up_and_set_beside_the_reference_on_the_same_maps(capsys):
    files = evaluated("a.jsonl", "greedy", "rules"), evaluated("b.jsonl", "dqn-small", "rules")
    tables = []
    for file in files:
        capsys.readouterr()
        assert run(["report", file, "--out", file[0]]) == 0
        said = capsys.readouterr().out
        rows = re.findall(r"^(starved units|tiles kept to the end) +(.*%\))", said, re.MULTILINE)
        tables.append({name: re.findall(r"([\d.]+) \(", cells) for name, cells in rows})
    starved = np.mean([float(row["cost_starved_units"]) for row in rows_of("a/games.csv")])
    assert float(tables[0]["starved units"][0]) == pytest.approx(starved, abs=0.11)
    assert {name: cells[2:] for name, cells in tables[0].items()} == tables[1]


def test_seeds_share_a_curve_over_the_turns_that_all_reach():
    seeds = [([0, 10, 20, 30], [0, 2, None, 9]), ([0, 5, 20], [2, 3, 6])]
    figure = Figure.of_seeds("", "", {"both": seeds, "one": seeds[:1], "none": [([1], [None])]})
    assert figure.curves == {"both": ([0, 10], [1, 3]), "one": ([0, 10, 30], [0, 2, 9])}
    assert figure.bands == {"both": ([0, 2], [2, 4])}


def test_a_long_runs_curve_stays_short_and_keeps_its_first_steps():
    counters = Counters()
    for counters.steps in range(1, 20_001):
        counters.add_to_curve(StepMetrics(*[counters.steps] * 6))
    turns = [sample.turns for sample in counters.samples()]
    assert turns[:50] == list(range(1, 51)) and len(turns) < 800 and turns[-1] > 19_800
    assert np.average(turns, weights=[point[-1] for point in counters.curve]) == pytest.approx(
        10_000.5
    )


@pytest.mark.slow
def test_runs_that_differ_only_in_their_seed_get_a_band(run_folder, monkeypatch, capsys):
    for name, change in {"a1": {"seed": 1}, "a2": {"seed": 2}, "$b_$": {"gamma": 0.5}}.items():
        config = shutil.copytree(run_folder, Path("runs", name)) / "config.json"
        stored = json.loads(config.read_text())
        config.write_text(json.dumps(stored | {"settings": stored["settings"] | change}))
    drawn = spy(monkeypatch, Figure, "of_seeds")
    assert run(["report", "runs", "--out", "out"]) == 0
    figures = {(figure.title, figure.x_label): figure for *_, figure in drawn if figure.curves}
    for key in ("return", "win_rate", "loss", "largest_q"):
        for x in ("turns", "minutes"):
            figure = figures[runs._TITLES[key], x]
            assert list(figure.curves) == ["runs/$b_$", "runs/a* (2 runs)"]
            assert list(figure.bands) == ["runs/a* (2 runs)"]
    steps = [row for row in rows_of("out/curves.csv") if row["run"] == "runs/a1" and row["loss"]]
    assert [float(row["turns"]) for row in steps] == [192, 384, 576, 768]
    assert Path("out/win-rate.png").read_bytes().startswith(b"\x89PNG")
    assert r"runs/\$b\_\$" in Path("out/report.md").read_text("utf-8")
    assert "runs/$b_$" in capsys.readouterr().out


@pytest.mark.slow
def test_a_run_of_other_features_and_with_no_curve_has_its_loss_from_the_log(run_folder):
    state = torch.load(shutil.copytree(run_folder, Path("old")) / "checkpoint.pt")
    state["counters"]["curve"].clear()
    del state["counters"]["history"][0]["lead"]
    state["features"]["a feature that has gone"] = 0
    torch.save(state, "old/checkpoint.pt")
    old, new = (
        np.array([(p["turns"], p["loss"]) for p in read_run(folder).points if "loss" in p])
        for folder in (Path("old"), run_folder)
    )
    np.testing.assert_allclose(old, new, rtol=1e-5)
    assert len(old) == 4 and run(["report", "old", str(ROOT / "tests" / "released")]) == 0


@pytest.mark.slow
def test_an_evaluations_games_are_played_again_and_its_losses_explained(capsys):
    run(["eval", "greedy", "rules", "--maps", "2", "--size", "12", "--out", "results.jsonl"])
    records = [json.loads(line) for line in Path("results.jsonl").read_text().splitlines()]
    write("notes.jsonl", '{"mine": 1}')
    write("results.jsonl", 2 * Path("results.jsonl").read_text())  # As after an upgrade.
    assert run(["report", ".", "--out", "out"]) == 0
    said, rows = capsys.readouterr().out, rows_of("out/games.csv")
    assert [(float(row["score"]), int(row["final_tiles"])) for row in rows] == [
        (record["score"], record["tiles"][record["swapped"]]) for record in records
    ]
    assert "The games of greedy" in said and said.count("luxkit watch ") == 6
    assert "(game-3.html#" in Path("out/report.md").read_text("utf-8")
    assert Path("out/game-3.html").exists() and Path("out/games.png").exists()
    assert run(["report", "results.jsonl", "--bot", "Rules"]) == 0
    assert "rules lost none" in capsys.readouterr().out


@pytest.mark.slow
def test_a_programs_unsaved_games_are_left_out_and_counted(capsys):
    evaluate = ["eval", str(pipe_bot("pass")), "rules", "--maps", "1", "--size", "12"]
    run([*evaluate, "--out", "plain.jsonl"])
    assert run(["report", "plain.jsonl"]) == 1
    assert "2 games counted, but not examined" in capsys.readouterr().err
    run([*evaluate, "--out", "kept.jsonl", "--save-losses"])
    assert run(["report", "kept.jsonl"]) == 0
    assert "Losses compared with opponents" in capsys.readouterr().out
    evaluated("own.jsonl", evaluate[1], shutil.copy(SMALL_POLICY, "mine.onnx"), "--save-losses")
    assert run(["report", "own.jsonl"]) == 0
    assert "against mine.onnx. The widest gap is in idle" in " ".join(
        capsys.readouterr().out.split()
    )


def evaluated(file, *bots, maps=1):
    """A results file that is newer than any before it."""
    run(["eval", *map(str, bots), "--maps", str(maps), "--size", "12", "--out", file])
    newest = max(path.stat().st_mtime for path in Path().glob("*.jsonl"))
    os.utime(file, (newest + 1, newest + 1))
    return file


def tally(*paths, bot=None):
    """The label of the bot that is reported on, and its games, wins and losses."""
    games = Games(list(map(Path, paths)))
    section = games_section(games, games.roster.find(bot), {})
    return section.title.split()[-1], list(map(int, section.blocks[0].rows[-1][1:4]))


@pytest.mark.slow
def test_versions_of_a_policy_are_kept_apart_and_its_names_are_not(run_folder):
    for file, source in (("old.jsonl", run_folder / "policy.onnx"), ("new.jsonl", SMALL_POLICY)):
        evaluated(file, shutil.copy(source, "mine.onnx"), "greedy")
    newest, older = tally("."), tally("old.jsonl")[1]
    assert newest[1] == [2, 2, 0] != older
    roster = Games([Path()]).roster
    (label,) = roster.other_versions(roster.find("mine.onnx"))
    assert tally(".", bot=label) == (label, older) and label != newest[0]
    evaluated("renamed.jsonl", "greedy", "dqn-small", maps=2)
    assert tally(".", bot="dqn-small") == ("dqn-small", [4, 4, 0])


@pytest.mark.slow
def test_a_game_counts_once_however_often_it_is_stored():
    files = [evaluated("a.jsonl", "idle", "rules", "--save-losses"), "a-losses"]
    files.append(evaluated("b.jsonl", "rules", "idle", maps=2))
    shutil.copytree("a-losses", "copies")
    assert tally(*files, "copies", bot="idle") == ("idle", [4, 0, 4])
    assert tally("a-losses", "copies", bot="idle") == ("idle", [2, 0, 2])
    assert tally(evaluated("c.jsonl", "rules", "rules"))[1][0] == 2


@pytest.mark.slow
def test_a_program_is_one_bot_until_it_is_edited():
    bot = pipe_bot("pass", "main.py")
    for _ in range(2):
        evaluated("a.jsonl", bot, "rules", "--save-losses")
    assert tally("a.jsonl", "a-losses") == ("main.py", [2, 0, 2])
    earlier_release = re.sub(r', "version": "\w*"', "", Path("a.jsonl").read_text())
    assert tally(write("old.jsonl", earlier_release)) == ("main.py", [2, 0, 2])
    write("params.json", "1")
    label, counts = tally(evaluated("a.jsonl", bot, "rules", "--seed", 5))
    assert label.startswith("main.py:") and counts == [2, 0, 2]


def test_a_large_evaluation_is_sampled_evenly_from_its_wins_and_its_rare_losses():
    (record, _) = read_results(Path(evaluated("a.jsonl", "greedy", "idle")))
    (game, _), record.mean_turn = Games([Path("a.jsonl")]).all, (0.01, 0)
    won, lost = (replace(record.result, winner=winner, turns=100) for winner in (0, 1))
    games = [replace(game, origin=record, result=won if at % 50 else lost) for at in range(2000)]
    chosen = sample(games, "greedy")
    assert [game.result.winner for game in chosen] == [1, 0] * 12
    assert chosen == sample(games, "greedy") and sample(games[:100], "greedy") == games[:100]
    assert sum(game.result.winner for game in sample(games, None)) < 10


@pytest.mark.slow
def test_names_stay_text_and_no_file_of_the_users_is_replaced(capsys):
    nasty = "=[a](b)<i>|\x1b[2J"
    saved(replace(play("idle", "rules"), names=(nasty, nasty + "2")))
    mine = write("out/games.csv", "mine")
    assert run(["report", "game.json", "--out", "out"]) == 1
    assert mine.read_text() == "mine" and not Path("out/report.md").exists()
    mine.unlink()
    assert run(["report", "game.json", "--out", "out"]) == run(["report", ".", "--out", "out"]) == 0
    assert "\x1b" not in capsys.readouterr().out
    assert r"=\[a\](b)\<i\>\|" in Path("out/report.md").read_text("utf-8")
    assert rows_of("out/games.csv")[0]["opponent"].startswith("'=")


def test_replay_lists_the_rejected_commands(game, capsys):
    wrong = [[(1, "m u_1 n"), (1, "m u_9 s"), (0, "fly")], *game.commands[1:2]]
    run(["replay", saved(replace(game, names=("a", "b"), commands=wrong))])
    assert capsys.readouterr().out.splitlines()[1:3] == [
        "  a had 1 command rejected: malformed ('fly' on turn 0)",
        "  b had 2 commands rejected: no such unit on this team "
        "('m u_1 n' on turn 0, 'm u_9 s' on turn 0)",
    ]


def test_a_table_names_its_games_apart_but_not_the_machines_folders(game, tmp_path, monkeypatch):
    for folder in ("one", "two", "here"):
        replace(game, commands=game.commands[:1]).save(Path(folder, "game.json"))
    monkeypatch.chdir("here")
    named = [tmp_path / "one" / "game.json", tmp_path / "two", tmp_path / "here" / "game.json"]
    assert run(["replay", *map(str, named), "--csv", "t.csv"]) == 0
    names = {row["game"] for row in rows_of("t.csv")}
    assert names == {"one/game.json", "two/game.json", "game.json"}
