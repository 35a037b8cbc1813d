import csv
from pathlib import Path

import pytest

from luxkit.arena.errors import LuxkitError
from luxkit.trainer.ablation.report import table_rows
from luxkit.trainer.ablation.runs import Outcome
from luxkit.trainer.ablation.study import read_study
from tests.helpers import ROOT, json_lines, luxkit, write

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
        ("[variants.calm]", "[variant.calm]", "did you mean variants?"),
        ("[variants.calm]", '[variants."../calm"]', "plain name"),
        ("maps = 2", "gamma = 0.9", r"move it under \[base\]"),
        ("maps = 2", "maps = ", "line 3"),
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
    runs = [
        Outcome("v", seed, 10, score, 4.0 * seed, 9.0 * seed, seed == 2, [])
        for seed, score in enumerate((0.4, 0.5, 0.6))
    ]
    (row,) = table_rows(runs)
    assert (row["score"], row["tiles"], row["largest_q"], row["diverged"]) == pytest.approx(
        (0.5, 4, 18, 1 / 3)
    )
    assert row["high"] == pytest.approx(0.5 + 4.303 * 0.1 / 3**0.5, abs=1e-3)


def test_a_study_resumes_and_a_cluster_gives_the_same_table(cluster):
    write("study.toml", STUDY.replace("[0, 1]", "[0]"))
    luxkit("ablate", "study.toml")
    finished = Path("ablations/study/calm/seed-0/checkpoint.pt")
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
