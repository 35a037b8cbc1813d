"""Writes anyone's model as a policy file, once the file is shown to give the model's scores.

A model of planes is traced for each map size, so that whatever it does with sizes is kept exactly.
"""

import json
import math
from collections.abc import Mapping
from pathlib import Path

import onnx
from torch import nn

from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import check_replaceable, write_atomically
from luxkit.bot.features.cells import CHANNELS, PLANES
from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.game.constants import MAP_SIZES
from luxkit.bot.policy.reading import (
    METADATA_KEY,
    OWN_MODEL_FORMATS,
    PICKS_FORMAT,
    ROWS_FORMAT,
    PolicyError,
    open_policy,
)
from luxkit.trainer.own_models.agreement import check_agreement, check_repeats
from luxkit.trainer.own_models.graphs import one_for_all_sizes
from luxkit.trainer.own_models.positions import positions
from luxkit.trainer.own_models.row_models import RowScorer, check_row_agreement, trace_rows
from luxkit.trainer.own_models.scorer import NoScores, Scorer, evaluating
from luxkit.trainer.own_models.traceable import trace
from luxkit.trainer.own_models.value_reads import check_reads_no_values
from luxkit.trainer.run.export import feature_card
from luxkit.trainer.run.tracing import draft_policy

_MASKED_REMARK = (
    "picks among the legal actions; if the model was trained without masks, give masked=False, "
    "and an illegal pick does nothing, as in the environment"
)
_ROWS_REMARK = "scores rows, which are all legal actions, so masked=False changes nothing"


def export_model(model: object, path: Path, temperature: float, masked: bool | None) -> list[str]:
    """Writes the file, and returns what its user should know, as sentences about it."""
    check_replaceable(path, _is_exported)
    if path.suffix != ".onnx" or not 0 <= temperature < math.inf:
        raise LuxkitError("give a file name that ends in .onnx, and a temperature of 0 or more")
    scorer, trained_masked = _scorer_of(model)
    graphs, left_out = _trace_each_size(scorer)
    if not graphs:
        write_atomically(path, _rows_file(RowScorer(scorer.module), temperature, left_out[12]))
        return [_ROWS_REMARK] * (masked is False)
    card = feature_card(True) | {
        "format": PICKS_FORMAT,
        "features": {},
        "temperature": float(temperature),
        "masked": trained_masked is not False if masked is None else bool(masked),
        "sizes": list(graphs),
    }
    content = _with_card(one_for_all_sizes(graphs), card)
    check_agreement(scorer, draft_policy(content), draft_policy(content, use_onnxruntime=False))
    write_atomically(path, content)
    remarks = [_MASKED_REMARK] if masked is None and trained_masked is None else []
    return remarks + ([_left_out_remark(left_out)] if left_out else [])


def _rows_file(scorer: RowScorer, temperature: float, on_planes: NoScores) -> bytes:
    """Return the file of a module that takes no planes, if it scores rows."""
    try:
        graph = trace_rows(scorer)
    except NoScores as on_rows:
        raise LuxkitError(
            f"on a 12x12 map the model {on_planes}, and on rows it {on_rows}; it must map "
            f"[batch, {len(PLANES)}, y, x] to [batch, {CHANNELS}, y, x], "
            f"or [row, {len(FEATURE_NAMES)}] to [row]"
        ) from on_rows
    card = {"format": ROWS_FORMAT, "temperature": float(temperature), "exported": True}
    content = _with_card(graph, feature_card(False) | card)
    check_row_agreement(scorer, content)
    return content


def _with_card(graph: onnx.ModelProto, card: Mapping[str, object]) -> bytes:
    onnx.helper.set_model_props(graph, {METADATA_KEY: json.dumps(card)})
    return graph.SerializeToString()


def _scorer_of(model: object) -> tuple[Scorer, bool | None]:
    """The model as a function of planes, and whether it was trained with masks, if it can tell."""
    if any(kind.__module__.startswith("stable_baselines3") for kind in type(model).__mro__):
        from luxkit.trainer.own_models.stable_baselines import actor_of

        if actor := actor_of(model):
            return Scorer(actor), actor.masked
    if not isinstance(model, nn.Module):
        raise LuxkitError("export takes a torch module, or a Stable-Baselines3 model or policy")
    return Scorer(model), None


def _trace_each_size(scorer: Scorer) -> tuple[dict[int, onnx.ModelProto], dict[int, NoScores]]:
    """A graph for each size that the model runs on, and what is wrong on each of the others."""
    graphs, left_out = {}, {}
    for size in MAP_SIZES:
        try:
            with evaluating(scorer):
                scorer.scores(positions(size)[0].planes)
        except NoScores as problem:
            left_out[size] = problem
        else:
            graphs[size] = _checked_trace(scorer, size)
    return graphs, left_out


def _checked_trace(scorer: Scorer, size: int) -> onnx.ModelProto:
    """The graph for one size. What a trace would freeze is refused."""
    example = positions(size)[len(positions(size)) // 2].planes
    check_repeats(scorer, size)
    with evaluating(scorer):
        check_reads_no_values(scorer, example)
        return trace(scorer, example)


def _left_out_remark(left_out: dict[int, NoScores]) -> str:
    sizes, first = ", ".join(f"{size}x{size}" for size in left_out), min(left_out)
    return (
        f"leaves out {sizes}, which the rule bot plays in a submission: "
        f"on {first}x{first} the model {left_out[first]}"
    )


def _is_exported(path: Path) -> bool:
    """Whether `export` made the file. A trained policy is ours too, but is `train`'s to replace."""
    try:
        card = open_policy(path).card
    except PolicyError:
        return False
    return card["format"] in OWN_MODEL_FORMATS or "exported" in card
