"""The row network: an MLP that scores one action at a time, and a critic that sums over pieces.

Only the advantage network is exported. Edit `advantage_network` to swap it.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from luxkit.arena.env.batch import Outcome
from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.game.constants import TURNS
from luxkit.bot.policy.critic import Forecast
from luxkit.trainer.devices import to_device
from luxkit.trainer.frames import Frame
from luxkit.trainer.networks.arithmetic import huber, run_on_rows
from luxkit.trainer.networks.interface import Cloning, Credit, Network, Output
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
        self.late_scale = settings.late_scale

    def forward(self, rows: Tensor, in_bfloat16: bool = False) -> Tensor:
        scores = self.head(run_on_rows(self.body, in_bfloat16, rows)).reshape(-1)
        return scores * self._scale(rows)

    def _scale(self, rows: Tensor) -> Tensor | float:
        """Return the factor for each row's output, which may fall as the game goes on.

        Left to find the late game's small scale itself, a network switches off its units.
        """
        if self.late_scale == 1:
            return _ADVANTAGE_SCALE
        fading = 1 + rows[:, FEATURE_NAMES.index("turn")].float() * (TURNS / _OPENING_TURNS)
        return _ADVANTAGE_SCALE * (self.late_scale + (1 - self.late_scale) / (fading * fading))


class RowCritic(nn.Module):
    """V(s) for team 0: its pieces' values minus the enemy's, plus a comparison of the two sides."""

    def __init__(self, hidden: Sequence[int]) -> None:
        super().__init__()
        width = hidden[-1]
        self.body = perceptron(len(FEATURE_NAMES), hidden)
        self.worth = nn.Linear(width, 1, bias=False)
        self.contest = nn.Sequential(
            perceptron(2 * width, [width]), nn.Linear(width, 1, bias=False)
        )

    def forward(
        self, rows: Tensor, seat: Tensor, weight: Tensor, positions: int, in_bfloat16: bool
    ) -> Tensor:
        """Pieces, whose `seat` is `2 * position + team` -> [position]."""
        totals = weight.new_zeros(2 * positions, self.worth.in_features)
        parts = (part.split(_at_once(rows)) for part in (rows, seat, weight))
        for some, seats, weights in zip(*parts, strict=True):
            outputs = run_on_rows(self.body, in_bfloat16, some)
            totals.index_add_(0, seats, outputs * weights[:, None])
        sizes = weight.new_full((2 * positions,), 4.0).index_add(0, seat, weight)
        compared = self.contest(_with_the_other_team(totals / sizes[:, None]))
        by_team = (self.worth(totals) + 4 * compared).view(-1, 2)
        return by_team[:, 0] - by_team[:, 1]


def _with_the_other_team(seats: Tensor) -> Tensor:
    """[seat, width] -> [seat, 2 * width]"""
    teams = seats.view(len(seats) // 2, 2, -1)
    return torch.stack([teams, teams.flip(1)], dim=1).view(len(seats), -1)


class RowNetwork(Network):
    """Its V has one part, and every actor answers for the whole TD error."""

    reads_pieces, reads_planes, freezes_baseline = True, False, False
    cloning = Cloning(
        (3e-3, 2e-4), updates_per_step=40, reuse=6, auxiliary_period=1, value_weight=1
    )
    positions_per_pass = 2**20

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.advantage = Advantage(settings)
        self.critic = RowCritic(settings.critic_hidden)
        self.part_weights = np.ones(1, np.float32)
        self.to(self.device)

    def predict(self, frame: Frame) -> Output:
        return _RowOutput(self, frame)

    def split_reward(self, reward: np.ndarray, outcome: Outcome) -> Tensor:
        return self._as_one_part(reward)

    def split_forecast(self, forecast: Forecast, games: np.ndarray) -> Tensor:
        gained = forecast.owners.sum(axis=(1, 2)) - games["tile_count"]
        return self._as_one_part(gained[:, 0] - gained[:, 1] + forecast.bonus)

    def _as_one_part(self, tiles: np.ndarray) -> Tensor:
        return to_device(self.device, tiles[:, None].astype(np.float32))[0]

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), betas=(0.9, 0.99), fused=True)

    @property
    def exported(self) -> nn.Module:
        return self.advantage

    def weights_in(self, file_weights: dict[str, Tensor], last_matrix: str) -> dict[str, Tensor]:
        """Return a policy file's weights by this network's names.

        The head alone loses its name in a file, where it is also transposed.
        """
        head = {"head.weight": file_weights[last_matrix].T} if last_matrix in file_weights else {}
        return {f"advantage.{name}": weight for name, weight in (file_weights | head).items()}


class _RowOutput(Output):
    def __init__(self, network: RowNetwork, frame: Frame) -> None:
        self._network, self._frame = network, frame

    @cached_property
    def scores(self) -> Tensor:
        network, rows = self._network, self._frame.rows
        parts = rows.split(_at_once(rows))
        return torch.cat([network.advantage(part, network.in_bfloat16) for part in parts])

    @cached_property
    def values(self) -> Tensor:
        network, frame = self._network, self._frame
        seats, weights = frame.piece_seats.astype(np.int64), frame.piece_weights.astype(np.float32)
        inputs = frame.piece_rows, *to_device(network.device, seats, weights)
        return network.critic(*inputs, len(frame), network.in_bfloat16)[:, None]

    def value_loss(self, targets: Tensor, huber_delta: float) -> Tensor:
        return huber(self.values - targets, huber_delta)[:, 0]

    def credit(self, errors: Tensor) -> Credit:
        (positions,) = to_device(errors.device, self._frame.actor_positions)
        return Credit(errors[positions, 0], 1.0)


def _at_once(rows: Tensor) -> int:
    """How many rows to take in one product: on a CPU, as many as its cache holds."""
    return _ROWS_IN_CACHE if rows.device.type == "cpu" else max(len(rows), 1)
