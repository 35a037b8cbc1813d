"""The row network: an MLP that scores one action at a time, and a critic that sums over pieces.

Only the advantage network is exported. Edit `advantage_network` to swap it.
"""

import copy
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from luxkit.arena.env.decisions import Observation
from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.features.planes import Board
from luxkit.bot.game.constants import TURNS
from luxkit.trainer.frames import Frame, RowJudgement
from luxkit.trainer.networks.arithmetic import pick_device, run_on_rows, wants_bfloat16
from luxkit.trainer.run.stopwatch import timed
from luxkit.trainer.settings import Settings

Activation = Callable[[], nn.Module]

_ACTIVATIONS: dict[str, Activation] = {"relu": lambda: nn.ReLU(inplace=True), "silu": nn.SiLU}
_ADVANTAGE_SCALE = 0.2
_OPENING_TURNS = 25
_ROWS_IN_CACHE = 4096


def advantage_network(features: int, hidden: Sequence[int], activation: Activation) -> nn.Module:
    """Any module that maps [row, features] to [row, hidden[-1]], each row on its own."""
    return perceptron(features, hidden, activation)


def perceptron(
    inputs: int, hidden: Sequence[int], activation: Activation = _ACTIVATIONS["relu"]
) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in pairwise([inputs, *hidden]):
        layers += [nn.Linear(before, after), activation()]
    return nn.Sequential(*layers)


class Advantage(nn.Module):
    """[row, feature] -> [row], in city tiles."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        activation = _ACTIVATIONS[settings.activation]
        self.body = advantage_network(len(FEATURE_NAMES), settings.hidden, activation)
        self.head = nn.Linear(settings.hidden[-1], 1, bias=False)
        nn.init.normal_(self.head.weight, std=0.01)
        self.late_scale, self.bfloat16_body = settings.late_scale, False

    def forward(self, rows: Tensor) -> Tensor:
        scores = self.head(run_on_rows(self.body, self.bfloat16_body, rows)).reshape(-1)
        return scores * self._scale(rows)

    def _scale(self, rows: Tensor) -> Tensor | float:
        """Left to find the late game's small scale itself, a network switches off its units."""
        if self.late_scale == 1:
            return _ADVANTAGE_SCALE
        fading = 1 + rows[:, FEATURE_NAMES.index("turn")].float() * (TURNS / _OPENING_TURNS)
        return _ADVANTAGE_SCALE * (self.late_scale + (1 - self.late_scale) / (fading * fading))

    def in_parts(self, rows: Tensor) -> Tensor:
        """The same scores on the network's device, computed a cacheful of rows at a time."""
        device = self.head.weight.device
        return torch.cat([self(part.to(device)) for part in rows.split(_at_once(rows, device))])

    @torch.no_grad()
    def score(self, rows: Tensor) -> Tensor:
        """Without gradients, from and to the CPU."""
        return self.in_parts(rows).cpu()

    def score_array(self, rows: np.ndarray, board: Board | None = None) -> np.ndarray:
        return self.score(torch.from_numpy(rows)).numpy()

    def score_observed(self, seen: Observation) -> np.ndarray:
        return self.score_array(seen.rows)

    def table(self, frame: Frame) -> Tensor:
        """[actor, action] advantages."""
        return frame.table(self.in_parts(frame.rows).cpu())

    def in_float32(self) -> Self:
        """A copy that computes as a policy file does."""
        exact = copy.deepcopy(self).cpu().eval()
        exact.bfloat16_body = False
        return exact


class Critic(nn.Module):
    """V(s) for team 0: its pieces' values minus the enemy's, plus a comparison of the two sides."""

    def __init__(self, hidden: Sequence[int]) -> None:
        super().__init__()
        width = hidden[-1]
        self.body = perceptron(len(FEATURE_NAMES), hidden)
        self.worth = nn.Linear(width, 1, bias=False)
        self.contest = nn.Sequential(
            perceptron(2 * width, [width]), nn.Linear(width, 1, bias=False)
        )
        self.bfloat16_body = False

    def forward(self, rows: Tensor, seat: Tensor, weight: Tensor, positions: int) -> Tensor:
        """Pieces, whose `seat` is `2 * position + team` -> [position]."""
        totals = weight.new_zeros(2 * positions, self.worth.in_features)
        parts = (part.split(_at_once(rows, rows.device)) for part in (rows, seat, weight))
        for some, seats, weights in zip(*parts, strict=True):
            outputs = run_on_rows(self.body, self.bfloat16_body, some)
            totals.index_add_(0, seats, outputs * weights[:, None])
        sizes = weight.new_full((2 * positions,), 4.0).index_add(0, seat, weight)
        compared = self.contest(_with_the_other_team(totals / sizes[:, None]))
        by_team = (self.worth(totals) + 4 * compared).view(-1, 2)
        return by_team[:, 0] - by_team[:, 1]


def _with_the_other_team(seats: Tensor) -> Tensor:
    """[seat, width] -> [seat, 2 * width]"""
    teams = seats.view(len(seats) // 2, 2, -1)
    return torch.stack([teams, teams.flip(1)], dim=1).view(len(seats), -1)


class Minibatch(NamedTuple):
    """Q(position) = V(its pieces) + sum of `credit` x advantage over its rows."""

    targets: Tensor
    weights: Tensor
    drawn: Tensor
    """Where the transitions are in the replay buffer."""
    rows: Tensor
    row_position: Tensor
    credit: Tensor
    piece_rows: Tensor
    piece_seat: Tensor
    piece_weight: Tensor


class QNetwork(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.advantage = Advantage(settings)
        self.critic = Critic(settings.critic_hidden)
        self.device = pick_device(settings)
        self.advantage.bfloat16_body = self.critic.bfloat16_body = wants_bfloat16(
            settings, self.device
        )
        self.to(self.device)

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), betas=(0.9, 0.99), fused=True)

    @timed("acting")
    def judge(self, seen: Observation) -> RowJudgement:
        return RowJudgement(self.advantage.score_observed(seen))

    @timed("learning")
    def forward(self, batch: Minibatch) -> Tensor:
        """Q(s, a) of the joint action that was played, for team 0."""
        pieces = batch.piece_rows, batch.piece_seat, batch.piece_weight
        advantages = batch.credit * self.advantage.in_parts(batch.rows)
        return self.critic(*pieces, len(batch.targets)).index_add(0, batch.row_position, advantages)

    @torch.no_grad()
    def state_values(self, frame: Frame, positions: int) -> Tensor:
        """V(s), from and to the CPU."""
        pieces = frame.piece_rows, frame.piece_seat, frame.piece_weight
        return self.critic(*(part.to(self.device) for part in pieces), positions).cpu()


def _at_once(rows: Tensor, device: torch.device) -> int:
    return _ROWS_IN_CACHE if device.type == "cpu" else max(len(rows), 1)
