"""All that Q-learning asks of a network.

A network gives an advantage for each row, and V as a sum of parts. It also says how a reward is
split among those parts, and how much of each part's TD error an actor answers for.
"""

import copy
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from luxkit.arena.env.batch import Outcome
from luxkit.arena.env.decisions import Observation
from luxkit.bot.features.planes import Board
from luxkit.bot.policy.critic import Forecast
from luxkit.trainer.devices import CPU, pick_device, to_device, wants_bfloat16
from luxkit.trainer.frames import Frame
from luxkit.trainer.settings import Settings


class Credit(NamedTuple):
    errors: Tensor
    """[actor] the TD error that each answers for, in city tiles for team 0."""
    weights: Tensor | float
    """[actor] the weight of its squared error in the loss."""


class Cloning(NamedTuple):
    """How a network is best taught by imitation."""

    learning_rates: tuple[float, float]
    """The first and the last."""
    updates_per_step: int
    """So that a step takes about as long as one of Q-learning."""
    reuse: int
    """How often a batch is learnt from, on average, before it is replaced."""
    auxiliary_period: int
    """Beside Q-learning, the imitation loss joins one update in this many."""
    value_weight: float
    """Of V's loss, against the policy's cross-entropy."""


class Output(ABC):
    """A network's outputs on a frame, on its device. Each is computed when it is first read."""

    @property
    @abstractmethod
    def scores(self) -> Tensor:
        """[row] advantages before centring, in city tiles."""

    @property
    @abstractmethod
    def values(self) -> Tensor:
        """[position, part] V for team 0, in city tiles."""

    @abstractmethod
    def value_loss(self, targets: Tensor, huber_delta: float) -> Tensor:
        """[position] a loss that is least when `values` equals the [position, part] targets."""

    @abstractmethod
    def credit(self, errors: Tensor) -> Credit:
        """Shares out [position, part] TD errors among the actors."""


class Network(nn.Module, ABC):
    reads_pieces: ClassVar[bool]
    reads_planes: ClassVar[bool]
    freezes_baseline: ClassVar[bool]
    """Whether, in turns that were just played, an actor's TD error is taken against V as it was in
    play. Such turns share most of their return, so a critic that learns quickly would otherwise
    absorb what the action did before the advantage could."""
    cloning: ClassVar[Cloning]
    positions_per_pass: ClassVar[int]
    """How many positions to take at once when no gradient is needed."""

    critic: nn.Module
    """The layers that only V uses."""
    part_weights: np.ndarray
    """[part] 1 for a part of V, and 0 for an undiscounted forecast that is learnt beside it."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.device = pick_device(settings)
        self.in_bfloat16 = wants_bfloat16(settings, self.device)

    @abstractmethod
    def predict(self, frame: Frame) -> Output: ...

    @abstractmethod
    def split_reward(self, reward: np.ndarray, outcome: Outcome) -> Tensor:
        """[game] -> [game, part] the reward that each part of V adds up."""

    @abstractmethod
    def split_forecast(self, forecast: Forecast, games: np.ndarray) -> Tensor:
        """[game, part] V in those positions, if the forecast is right."""

    @abstractmethod
    def optimiser(self) -> torch.optim.Optimizer: ...

    @property
    @abstractmethod
    def exported(self) -> nn.Module:
        """The module that a policy file holds."""

    @abstractmethod
    def weights_in(self, file_weights: dict[str, Tensor], last_matrix: str) -> dict[str, Tensor]:
        """A policy file's weights by this network's names. `last_matrix` is the last one used."""

    def discounts(self, gamma: float) -> Tensor:
        """Return [part] discounts: gamma for a part of V, and 1 for a forecast beside it."""
        return to_device(self.device, np.where(self.part_weights, gamma, 1).astype(np.float32))[0]

    def total(self, parts: Tensor) -> Tensor:
        """[..., part] -> [...], in city tiles."""
        return parts @ to_device(parts.device, self.part_weights)[0]

    def frame_of(self, seen: Observation) -> Frame:
        """The observation as this network reads it, in memory of its own."""
        return Frame.of(seen, self.reads_planes, self.device)

    @torch.no_grad()
    def score_observed(self, seen: Observation) -> np.ndarray:
        """[row] advantages, for a player."""
        if len(seen.seat) == 0:
            return np.zeros(0, np.float32)
        frame = Frame.of(seen, self.reads_planes, self.device, torch.float32)
        return self.predict(frame.take(np.unique(seen.seat // 2))).scores.cpu().numpy()

    @torch.no_grad()
    def score_as_file(self, rows: np.ndarray, board: Board | None) -> np.ndarray:
        """[row] advantages, from the inputs of a policy file."""
        inputs = to_device(self.device, rows, *(board[:3] if board else ()))
        outputs = self.exported(*inputs)
        return (outputs[0] if board else outputs).cpu().numpy()

    def in_float32(self) -> Self:
        """A copy that computes as a policy file does."""
        exact = copy.deepcopy(self).cpu().eval()
        exact.in_bfloat16, exact.device = False, CPU
        return exact
