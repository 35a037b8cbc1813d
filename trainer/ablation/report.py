"""A study's outcomes as a table and learning curves."""

import math
from pathlib import Path

import numpy as np
from scipy import stats

from luxkit.arena.evaluation.statistics import estimate
from luxkit.arena.files import check_replaceable, has_receipt, write_with_receipt
from luxkit.trainer.ablation.runs import RunOutcome
from luxkit.trainer.figures import Curve, Figure, Row, save_figures, save_rows


def table_rows(outcomes: list[RunOutcome]) -> list[Row]:
    return [_summarise(name, runs) for name, runs in _by_variant(outcomes).items()]


def markdown(rows: list[Row]) -> str:
    lines = [
        "| Variant | Seeds | Score | 95% interval | Final tiles | Largest \\|Q\\| | Diverged |",
        "|---|--:|--:|--:|--:|--:|--:|",
    ]
    for row in rows:
        interval = (
            "needs 2 seeds" if row["low"] is None else f"{row['low']:.2f} to {row['high']:.2f}"
        )
        largest = "NaN" if row["largest_q"] is None else f"{row['largest_q']:,.1f}"
        cells = row["variant"], row["seeds"], f"{row['score']:.2f}", interval, f"{row['tiles']:.1f}"
        lines.append(
            "| " + " | ".join(map(str, (*cells, largest, f"{row['diverged']:.0%}"))) + " |"
        )
    return "\n".join(lines) + "\n"


def figures(outcomes: list[RunOutcome]) -> list[Figure]:
    """Means over the seeds, in a band from the lowest to the highest."""
    titles = {"win_rate": "Score", "tiles": "Final tiles", "largest_q": "Largest |Q| so far"}

    def curves(runs: list[RunOutcome], key: str) -> list[Curve]:
        return [([p["turns"] for p in run.curve], [p[key] for p in run.curve]) for run in runs]

    return [
        Figure.of_seeds(
            title,
            "turns",
            {name: curves(runs, key) for name, runs in _by_variant(outcomes).items()},
            log_y=key == "largest_q",
        )
        for key, title in titles.items()
    ]


def check_report_folder(folder: Path) -> None:
    for name in ("table.md", "table.csv", "curves.csv", "curves.png"):
        check_replaceable(folder / name, has_receipt)


def write_report(outcomes: list[RunOutcome], folder: Path) -> None:
    rows = table_rows(outcomes)
    write_with_receipt(folder / "table.md", markdown(rows).encode())
    save_rows(folder / "table.csv", rows)
    points = [
        {"variant": o.variant, "seed": o.seed, **point} for o in outcomes for point in o.curve
    ]
    save_rows(folder / "curves.csv", points)
    save_figures(folder / "curves.png", figures(outcomes))


def _by_variant(outcomes: list[RunOutcome]) -> dict[str, list[RunOutcome]]:
    names = dict.fromkeys(outcome.variant for outcome in outcomes)
    return {name: [outcome for outcome in outcomes if outcome.variant == name] for name in names}


def _interval(runs: list[RunOutcome]) -> tuple[float, float]:
    """Compute a 95% interval for the mean score, from the luck of the seeds and of the games.

    The first margin is Student's t across seeds. The second is `luxkit eval`'s, across the maps
    that all seeds share. On each side they add in quadrature (Zou and Donner, 2008).
    """
    scores = np.array([run.score for run in runs])
    of_seeds = stats.t.ppf(0.975, len(runs) - 1) * scores.std(ddof=1) / math.sqrt(len(runs))
    score, low, high = estimate(np.mean(list(map(_map_scores, runs)), axis=0).tolist())
    below, above = math.hypot(of_seeds, score - low), math.hypot(of_seeds, high - score)
    return max(score - below, 0.0), min(score + above, 1.0)


def _map_scores(run: RunOutcome) -> list[float]:
    """Return those that it kept, or else the most uneven ones that give its score."""
    maps = run.games // 2
    return run.map_scores or (run.score * maps - np.arange(maps)).clip(0, 1).tolist()


def _summarise(name: str, runs: list[RunOutcome]) -> Row:
    sizes = [run.largest_q for run in runs]
    low, high = _interval(runs) if len(runs) > 1 else (None, None)
    return {
        "variant": name,
        "seeds": len(runs),
        "games": sum(run.games for run in runs),
        "score": float(np.mean([run.score for run in runs])),
        "low": low,
        "high": high,
        "tiles": float(np.mean([run.tiles for run in runs])),
        "largest_q": None if None in sizes else max(size or 0.0 for size in sizes),
        "diverged": float(np.mean([run.diverged for run in runs])),
    }
