"""Exports a user's module that scores rows: one row of features for each action of each actor."""

import numpy as np
import onnx
from torch import Tensor

from luxkit.arena.errors import LuxkitError
from luxkit.bot.policy.file import Policy
from luxkit.trainer.own_models.agreement import are_close
from luxkit.trainer.own_models.positions import rows_by_position
from luxkit.trainer.own_models.scorer import Scorer, evaluating
from luxkit.trainer.own_models.value_reads import check_reads_no_values
from luxkit.trainer.run.tracing import draft_policy, to_onnx


class RowScorer(Scorer):
    """[row, feature] -> [row]"""

    def fits(self, output: Tensor, rows: Tensor) -> bool:
        return output.shape in ((len(rows),), (len(rows), 1))

    def forward(self, rows: Tensor) -> Tensor:
        return super().forward(rows).reshape(-1)


def trace_rows(scorer: RowScorer) -> onnx.ModelProto:
    """Return the graph for any number of rows. Raises NoScores if the module scores no rows."""
    rows = np.concatenate(rows_by_position())
    with evaluating(scorer):
        together = scorer.scores(rows)
        apart = np.concatenate([scorer.scores(some) for some in rows_by_position()])
        if not np.isfinite(together).all():
            raise LuxkitError(
                "the model gives NaN or infinity; look for a division by zero, or for weights "
                "that have diverged"
            )
        if not are_close(together, apart):
            raise LuxkitError(
                "the model's score for a row depends on the other rows, or on chance; score each "
                "row on its own, as the rows of many games may come together"
            )
        check_reads_no_values(scorer, rows)
        return to_onnx(scorer, [rows], [("rows", ["row"])], [("advantage", ["row"])])


def check_row_agreement(scorer: RowScorer, content: bytes) -> None:
    """Refuse a file whose scores, under either runtime, are not the model's."""
    try:
        agrees = _agrees(scorer, draft_policy(content))
    except Exception:  # onnxruntime's errors share no narrower class.
        agrees = False
    if not (agrees and _agrees(scorer, draft_policy(content, use_onnxruntime=False))):
        raise LuxkitError(
            "once exported, the model fails or gives other scores; look for a value that tracing "
            "freezes, such as `len(rows)`, and use -1 in a reshape"
        )


def _agrees(scorer: RowScorer, policy: Policy) -> bool:
    with evaluating(scorer):
        return all(are_close(policy(rows), scorer.scores(rows)) for rows in rows_by_position())
