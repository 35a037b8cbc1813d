"""What the algorithm asks of the run around it: its schedule, its optimiser and its logs."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np
from torch import Tensor

from luxkit.trainer.progress import Phase
from luxkit.trainer.replay import Chunk


class Step(NamedTuple):
    """The values that the schedule gives one round of playing and learning."""

    phase: Phase
    learning_rate: float
    gamma: float
    demo_weight: float = 0.0
    epsilon: float = 0.0


class Training(Protocol):
    rng: np.random.Generator
    replay_bytes: int
    """The most that the replay buffer may hold."""

    def steps(self, cloning: bool = False) -> Iterator[Step]:
        """Yields steps until the budget is spent, or with `cloning`, until its share is."""

    def turns(self, count: int) -> Iterator[int]:
        """Yields once for each turn to play, which is `count` times on average."""

    def log_play(self, chunk: Chunk, step: Step) -> None:
        """Records how well Q predicted turns that the network has not yet learnt from."""

    def log_update(self, q: Tensor, td_errors: Tensor) -> None:
        """Records a minibatch's loss and its largest |Q|."""

    def log_imitation(self, loss: Tensor) -> None:
        """Records a minibatch's imitation loss."""

    def optimiser_step(self, loss: Tensor, step: Step) -> None:
        """Makes one update of the online network."""

    def after_updates(self, job: Callable[[], None]) -> None:
        """Runs the job once, when all of the step's updates have been made."""
