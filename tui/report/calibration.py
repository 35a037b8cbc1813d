"""The report on how well the review's chance to win predicted some games."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from luxkit.arena.errors import LuxkitError
from luxkit.arena.review.calibration import BANDS, SURE, baseline, by_band, scores, upsets
from luxkit.bot.game.constants import TURNS
from luxkit.trainer.figures import Figure, save_figures
from luxkit.tui.report.document import Block, Picture, Section, TextTable
from luxkit.tui.report.sources import ListedGame
from luxkit.tui.report.survey import TURNS_PER_FORECAST, Surveyed

_MIN_GAMES, _STAGES = 20, 4


def calibration_section(games: Mapping[ListedGame, Surveyed]) -> Section:
    decided = [
        surveyed.forecasts
        for game, surveyed in games.items()
        if game.result.winner is not None and not any(game.result.failures)
    ]
    if len(decided) < _MIN_GAMES:
        raise LuxkitError(
            f"--calibration needs {_MIN_GAMES} games with a winner and no failed bot; name more"
        )
    turn, _, chance, won = map(np.concatenate, zip(*decided, strict=True))
    predictors = {"review": chance, "lead and turn": baseline(decided)}
    scored = [scores(predicted, won) for predicted in predictors.values()]
    rows = [["", *predictors], *([name, *(f"{s[name]:.3f}" for s in scored)] for name in scored[0])]
    for first in range(0, TURNS, length := TURNS // _STAGES):
        if (some := (first <= turn) & (turn < first + length)).any():
            briers = (
                scores(predicted[some], won[some])["Brier score"]
                for predicted in predictors.values()
            )
            rows.append([f"Brier, from turn {first}", *(f"{brier:.3f}" for brier in briers)])
    bands = [["Favourite's chance", "Positions", "Predicted", "Won"]] + [
        [
            f"{BANDS[at]:.0%} to {BANDS[at + 1]:.0%}",
            f"{len(predicted):,}",
            f"{predicted.mean():.1%}",
            f"{observed.mean():.1%}",
        ]
        for at, predicted, observed in by_band(chance, won)
    ]
    curves = {label: _reliability(predicted, won) for label, predicted in predictors.items()}
    figure = Figure(
        "Share won",
        "the favourite's chance",
        curves | {"perfect calibration": ([0.5, 1], [0.5, 1])},
    )
    method = (
        f"Every {TURNS_PER_FORECAST}th turn of {len(decided):,} games with a winner and no failed "
        f"bot: {len(won):,} positions. The baseline is a logistic regression on the lead and the "
        "turn, with five-fold cross-validation."
    )
    sure, lost, allowed = upsets(chance, won)
    method += (
        f" The favourite had over {SURE:.0%} in {sure:,} positions, and lost {lost:,} of them; "
        f"the predicted chances imply {allowed:.0f}."
    )
    blocks: list[Block] = [
        method,
        TextTable(rows),
        TextTable(bands),
        Picture("calibration.png", "Calibration"),
    ]
    files: dict[str, Callable[[Path], None]] = {
        "calibration.png": functools.partial(save_figures, figures=[figure])
    }
    return Section("Calibration of the chance to win", blocks, files)


def _reliability(chance: np.ndarray, won: np.ndarray) -> tuple[list[float], list[float]]:
    bands = by_band(chance, won)
    return [predicted.mean() for _, predicted, _ in bands], [
        observed.mean() for _, _, observed in bands
    ]
