"""Checks that a model's scores follow from its planes alone, and that its file gives the same."""

import numpy as np
import torch

from luxkit.arena.errors import LuxkitError
from luxkit.bot.policy.file import Policy
from luxkit.bot.policy.own_model import CellNet
from luxkit.trainer.own_models.positions import Position, positions
from luxkit.trainer.own_models.scorer import NoScores, Scorer, evaluating
from luxkit.trainer.run.tracing import first_line

_INPUT_SCALES = (1, 1 - 1e-4, 1 + 1e-4)
"""A model with a threshold in it may round the other way on one position, but not on all of these
multiples of it."""


def check_repeats(scorer: Scorer, size: int) -> None:
    """Refuses a model whose scores change with the order in which it is shown positions."""
    with evaluating(scorer):
        randomness = torch.get_rng_state()
        forwards = [_model_scores(scorer, position) for position in positions(size)]
        is_random = not torch.equal(randomness, torch.get_rng_state())
    with evaluating(scorer):
        backwards = [_model_scores(scorer, position) for position in reversed(positions(size))]
    if all(map(are_close, forwards, reversed(backwards))):
        return
    if is_random:
        raise LuxkitError(
            "the model draws random numbers even in eval mode; "
            "turn its noise or dropout off when `self.training` is false"
        )
    raise LuxkitError(
        "the model scores a position differently the second time, so it remembers earlier turns "
        "or draws random numbers; a policy file does neither, so use this turn's planes alone"
    )


def check_agreement(scorer: Scorer, by_onnxruntime: Policy, by_numpy: Policy) -> None:
    """Refuses a file whose scores are not the model's. The slower runtime gets fewer positions."""
    for size in by_numpy.sizes:
        with evaluating(scorer):
            for position in positions(size):
                _check_position(scorer, by_onnxruntime, position)
            for position in positions(size)[::4]:
                _check_position(scorer, by_numpy, position)


def are_close(ours: np.ndarray, theirs: np.ndarray) -> bool:
    """Whether two sets of scores differ by rounding alone, which grows with their typical size."""
    sizes = np.abs(theirs[np.abs(theirs) < 1e4])  # Larger ones are masks.
    typical = float(sizes.mean()) if sizes.size else 1
    return ours.shape == theirs.shape and np.allclose(ours, theirs, 1e-3, 1e-4 * max(typical, 1))


def _check_position(scorer: Scorer, policy: Policy, position: Position) -> None:
    scaled = (position._replace(planes=position.planes * scale) for scale in _INPUT_SCALES)
    if not any(
        are_close(_file_scores(policy, each), _model_scores(scorer, each)) for each in scaled
    ):
        raise LuxkitError(
            f"once exported, the model gives other scores on {position}; look for a value that "
            "tracing freezes, as in `len(x[mask])` or `torch.tensor([x])`, a view that is changed "
            "in place, or ties in a sort"
        )


def _model_scores(scorer: Scorer, position: Position) -> np.ndarray:
    try:
        scores = scorer.scores(position.planes)
    except NoScores as problem:
        raise LuxkitError(
            f"on {position} the model {problem}; it must score every turn"
        ) from problem
    if not (scores < np.inf).all():
        raise LuxkitError(
            f"on {position} the model gives NaN or plus infinity; "
            "look for a division by zero, or for weights that have diverged"
        )
    return scores


def _file_scores(policy: Policy, position: Position) -> np.ndarray:
    assert isinstance(policy.network, CellNet)
    try:
        return policy.network.cell_scores(position.planes)
    except Exception as error:  # onnxruntime's errors share no narrower class.
        raise LuxkitError(
            f"once exported, the model fails on {position} ({first_line(error)}); use other layers"
        ) from error
