import csv
import json
import pickle
import shutil
from pathlib import Path

import pytest

from luxkit.arena.errors import LuxkitError
from luxkit.arena.evaluation.workers import Workers
from luxkit.trainer.ablation import runs
from luxkit.trainer.ablation.inputs import StudyInputs
from luxkit.trainer.ablation.report import figures, table_rows
from luxkit.trainer.ablation.runs import RunOutcome, read_outcome, run_study
from luxkit.trainer.ablation.study import read_study
from luxkit.trainer.settings import Settings
from tests.helpers import ROOT, SMALL_POLICY, json_lines, luxkit, pipe_bot, write

STUDY = """
seeds = [0, 1]
maps = 2
[base]
steps = 3
games = 8
sizes = [12]
hidden = [16]
opponent = "idle"
evaluations = 2
evaluation-maps = 1
[variants.calm]
n_step = 3
[variants.wild]
learning_rate = 3
"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("n_step", "n_steps", "did you mean n_step?"),
        ("n_step = 3", 'bootstrap = "duble"', "did you mean 'double'?"),
        ("n_step = 3", 'n_step = "3"', "give a whole number"),
        ("n_step = 3", "steps = 30", "must be equal for all variants"),
        ("n_step = 3", "gamma = 1.5", "from 0 to 1"),
        ("n_step = 3", "polyak = 0.1", "polyak would do nothing"),
        ("games = 8", "polyak = 0.1", "polyak would do nothing"),
        ("[variants.calm]", "[variant.calm]", "did you mean variants?"),
        ("[variants.calm]", '[variants."../calm"]', "plain name"),
        ("maps = 2", "gamma = 0.9", r"move it under \[base\]"),
        ("maps = 2", "maps = ", "line 3"),
        ("maps = 2", "maps = 1000000000", "1 to 10,000 maps"),
        pytest.param("maps = 2", "maps = " + "[" * 9999, "nests too deeply", id="nested"),
    ],
)
def test_a_mistake_is_refused_before_any_training(old, new, message):
    with pytest.raises(LuxkitError, match=message):
        read_study(write("study.toml", STUDY.replace(old, new)))


def test_the_documented_study_reads_the_same_from_notepad():
    documented = ROOT / "docs" / "ablation.toml"
    Path("study.toml").write_text(documented.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert read_study(Path("study.toml")) == read_study(documented)


def test_the_table_by_hand():
    outcomes = [
        RunOutcome("v", seed, 192, score, 4.0 * seed, 9.0 * seed, seed == 2, [], [score] * 96)
        for seed, score in enumerate((0.4, 0.5, 0.6))
    ]
    (row,) = table_rows(outcomes)
    assert (row["score"], row["tiles"], row["largest_q"], row["diverged"]) == pytest.approx(
        (0.5, 4, 18, 1 / 3)
    )
    of_seeds, of_games = 4.303 * 0.1 / 3**0.5, 1.96 * (1 / 99) ** 0.5 / 10
    assert row["high"] == pytest.approx(0.5 + (of_seeds**2 + of_games**2) ** 0.5, abs=1e-4)


@pytest.mark.parametrize("map_scores", [[1] * 8 + [0.5, 0], []])
def test_seeds_that_happen_to_agree_leave_the_luck_of_the_games(map_scores):
    outcomes = [RunOutcome("v", seed, 20, 0.85, 1, 1, False, [], map_scores) for seed in (0, 1)]
    (row,) = table_rows(outcomes)
    assert (row["low"], row["high"]) == pytest.approx((0.526, 0.974), abs=1e-3)


def test_the_figures_band_runs_from_the_lowest_seed_to_the_highest():
    curves = ([{"turns": 9, "win_rate": rate, "tiles": 1, "largest_q": 1}] for rate in (0.2, 0.6))
    score, *_ = figures([RunOutcome("v", 0, 10, 0.5, 1, 1, False, curve) for curve in curves])
    assert (score.curves, score.bands) == ({"v": ([9], [0.4])}, {"v": ([0.2], [0.6])})


@pytest.mark.slow
def test_a_study_trains_the_board_network():
    board = STUDY.partition("[variants")[0].replace("[0, 1]", "[0]")
    board += 'gamma = 0.98\n[variants.narrow]\nnetwork = "board"\ntrunk_width = 2'
    with Workers(count=1) as workers:
        study = read_study(write("study.toml", board))
        (outcome,) = run_study(study, Path("out"), workers, lambda *_: None, lambda _: None)
    assert outcome.games == 4 and outcome.curve[-1]["turns"] == 3 * 8 * 24
    narrow = study.variants["narrow"]
    assert (narrow.games, narrow.hidden, narrow.gamma, narrow.minibatches) == (8, (16,), 0.98, 24)


@pytest.mark.slow
def test_a_study_resumes_and_a_cluster_gives_the_same_table(cluster):
    write("study.toml", STUDY.replace("[0, 1]", "[0]"))
    luxkit("ablate", "study.toml")
    (finished,) = Path("ablations/study/calm").glob("seed-0-*/checkpoint.pt")
    before = finished.stat().st_mtime_ns
    write("study.toml", STUDY)
    local = json_lines(luxkit("ablate", "study.toml", "--json").stdout)
    assert finished.stat().st_mtime_ns == before
    assert [(row["variant"], row["seeds"], row["diverged"]) for row in local] == [
        ("calm", 2, 0),
        ("wild", 2, 1),
    ]
    assert [row["variant"] for row in csv.DictReader(Path("ablations/study/table.csv").open())] == [
        "calm",
        "wild",
    ]
    assert "| calm | 2 |" in Path("ablations/study/table.md").read_text()
    assert Path("ablations/study/curves.png").read_bytes().startswith(b"\x89PNG")
    assert (
        json_lines(
            luxkit(
                "ablate", "study.toml", "--json", "--out", "far", "--scheduler", cluster[0]
            ).stdout
        )
        == local
    )


@pytest.fixture
def trained(monkeypatch):
    """Runs a study with a trainer that only notes its call, and says which runs were trained."""

    def run(text):
        called, said = [], []

        def run_trial(trial, stop):
            called.append((trial.variant, trial.folder))
            return trial, RunOutcome(trial.variant, trial.settings.seed, 4, 0.5, 1, 1, False, [])

        monkeypatch.setattr(runs, "run_trial", run_trial)
        study = read_study(write("study.toml", text.replace("[0, 1]", "[0]")))
        with Workers(count=1) as workers:
            run_study(study, Path("out"), workers, lambda *_: None, said.append)
        return dict(called), " ".join(said)

    return run


def test_a_result_is_reused_only_for_the_same_settings_code_and_inputs(trained, monkeypatch):
    first, _ = trained(STUDY)
    again, said = trained(STUDY)
    assert not again and "2 reused, and 0 of other" in said
    assert list(trained(STUDY.replace("n_step = 3", "n_step = 4"))[0]) == ["calm"]
    assert trained(STUDY.replace("maps = 2", "maps = 3"))[0] == first  # In the same folders.
    folders = [first["calm"], trained(STUDY.replace("steps = 3", "steps = 2"))[0]["calm"]]
    for content in ("one", "two"):
        write("games/1.json", content)
        folders.append(trained(STUDY.replace("n_step = 3", 'demos = "games"'))[0]["calm"])
    monkeypatch.setattr(runs, "CODE", "edited")
    assert len({*folders, trained(STUDY)[0]["calm"]}) == 5


def test_an_earlier_releases_outcome_opens_and_is_kept_but_not_reused(trained):
    Path("out/calm").mkdir(parents=True)
    old = Path(shutil.copy(ROOT / "tests/released/0.3.0/outcome.json", "out/calm/seed-0.json"))
    called, said = trained(STUDY)
    assert "calm" in called and "0 reused, and 1 of other" in said
    assert read_outcome(old)[0] == RunOutcome(**json.loads(old.read_text())["outcome"])


def test_a_study_against_a_program_resumes_until_the_program_is_edited(trained):
    pipe_bot("pass", "main.py")
    study = STUDY.replace('"idle"', '"main.py"')
    assert [len(trained(study)[0]) for _ in range(2)] == [2, 0]
    write("params.json", "1")
    assert len(trained(study)[0]) == 2


def test_a_worker_in_another_folder_uses_the_studys_inputs_or_refuses(monkeypatch):
    for folder in (".", "worker"):
        write(f"{folder}/games/1.json", folder)
        pipe_bot(f"print({folder!r})", f"{folder}/bot/main.py")
    policy, games = Path(shutil.copy(SMALL_POLICY, "mine.onnx")).absolute(), Path.cwd() / "games"
    settings = Settings(demos="games", opponent="bot", rivals=("mine.onnx", "dqn", "rules"))
    inputs = pickle.loads(pickle.dumps(StudyInputs([settings], Path("out"))))
    pipe_bot("edited", "bot/main.py")
    monkeypatch.chdir("worker")
    located = inputs.located(settings)
    assert (Path(located.demos), located.rivals) == (games, (str(policy), "dqn", "rules"))
    assert "print('.')" in Path(located.opponent).read_text()
    for spoiled, spoil in (("games", (games / "2.json").touch), ("mine.onnx", policy.unlink)):
        spoil()
        with pytest.raises(LuxkitError, match=f"{spoiled} has changed"):
            inputs.located(settings)
    inputs.close()


@pytest.mark.slow
def test_a_run_against_a_program_is_taken_up_again_and_keeps_the_studys_paths():
    pipe_bot("pass", "bot/main.py")
    text = STUDY.partition("[variants.wild")[0].replace("[0, 1]", "[0]").replace('"idle"', '"bot"')
    for maps in (1, 2):
        study = read_study(write("study.toml", text.replace("maps = 2", f"maps = {maps}")))
        (outcome,) = run_study(study, Path("out"), Workers(count=1), lambda *_: None, print)
        assert len(outcome.map_scores) == maps and sum(outcome.map_scores) == maps * outcome.score
    (config,) = Path("out/calm").glob("*/config.json")
    assert json.loads(config.read_text())["settings"]["opponent"] == "bot"


def test_a_grid_makes_a_variant_of_each_combination():
    grid = "[grid]\nn-step = [1, 3]\nhidden = [[8], [8, 8]]\n"
    variants = read_study(write("study.toml", grid)).variants
    assert {name: (it.n_step, it.hidden) for name, it in variants.items()} == {
        "n-step=1 hidden=8": (1, (8,)),
        "n-step=1 hidden=8+8": (1, (8, 8)),
        "n-step=3 hidden=8": (3, (8,)),
        "n-step=3 hidden=8+8": (3, (8, 8)),
    }


def test_a_grid_is_laid_over_each_named_variant():
    variants = read_study(write("study.toml", STUDY + "[grid]\ngamma = [0.9, 0.99]")).variants
    assert list(variants)[1:3] == ["calm gamma=0.99", "wild gamma=0.9"] and len(variants) == 4
    assert (variants["wild gamma=0.9"].gamma, variants["wild gamma=0.9"].learning_rate) == (0.9, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gamma = 0.9", "not a list"),
        ("gamma = []", "not a list"),
        ("gamma = [0.9, 0.90]", "list each once"),
        ("gama = [0.9]", "did you mean gamma"),
        ("steps = [1, 2]", "must be equal"),
        ("polyak = [0.1, 0.2]", "would do nothing"),
        ("gamma = [0.9]\n[base]\ngamma = 0.8", r"both \[grid\] and \[base\]"),
        ("gamma = [0.9]\n[variants.a]\ngamma = 0.8", r"both \[grid\] and \[variants.a\]"),
        pytest.param(f"games = {[*range(1, 99)]}\nn_step = {[*range(99)]}", "10,000", id="large"),
    ],
)
def test_a_mistake_in_a_grid_is_named(text, message):
    with pytest.raises(LuxkitError, match=message):
        read_study(write("study.toml", f"[grid]\n{text}"))


def test_an_opponent_keeps_its_settings_and_is_known_by_them():
    both = [Settings(opponent=f"{pipe_bot('pass')}@RISK={risk}") for risk in (1, 2)]
    inputs = StudyInputs(both, Path("out"))
    assert inputs.digests(both[0]) != inputs.digests(both[1])
    assert inputs.located(both[1]).opponent.endswith("main.py@RISK=2")
    inputs.close()
