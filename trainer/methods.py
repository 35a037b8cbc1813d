"""The parts of `dqn.py` that differ between the two networks."""

from collections.abc import Callable
from typing import Any, NamedTuple

from torch import Tensor

from luxkit.trainer import loss, replay, targets
from luxkit.trainer.board import loss as board_loss
from luxkit.trainer.board import targets as board_targets
from luxkit.trainer.run.progress import Figures


class Method(NamedTuple):
    target_plays: bool
    """Whether the target network acts, so that one pass gives the actions and the bootstrap."""
    buffer: Callable[..., Any]
    td_targets: Callable[..., Any]
    minibatches: Callable[..., list[Any]]
    q_values: Callable[..., Any]
    td_loss: Callable[..., Tensor]
    figures: Callable[..., Figures]


METHODS = {
    "rows": Method(
        target_plays=False,
        buffer=replay.ReplayBuffer,
        td_targets=targets.td_targets,
        minibatches=loss.minibatches,
        q_values=lambda online, batch: online(batch),
        td_loss=loss.td_loss,
        figures=loss.figures,
    ),
    "board": Method(
        target_plays=True,
        buffer=board_targets.Delay,
        td_targets=board_targets.td_targets,
        minibatches=board_loss.minibatches,
        q_values=board_loss.q_values,
        td_loss=board_loss.td_loss,
        figures=board_loss.figures,
    ),
}
