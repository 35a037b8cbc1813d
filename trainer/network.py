"""The Q-function: Q(s, a) = V(s) + our actors' advantages - the enemy's.

Only the advantage network is exported. Edit `advantage_network` to swap it.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.game.constants import TURNS
from luxkit.trainer.settings import Settings, Shape

_ADVANTAGE_SCALE = 0.2
_OPENING_TURNS = 25
_SPREAD_WIDTH = 32
_ROWS_IN_CACHE = 4096
_ROW_MULTIPLE = 256


def advantage_network(features: int, hidden: Sequence[int]) -> nn.Module:
    """Any module that maps [row, features] to [row, hidden[-1]], each row on its own."""
    return perceptron(features, hidden)


def perceptron(inputs: int, hidden: Sequence[int]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for before, after in pairwise([inputs, *hidden]):
        layers += [nn.Linear(before, after), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


def _replace_relus(network: nn.Module) -> None:
    for name, layer in list(network.named_modules()):
        if isinstance(layer, nn.ReLU):
            network.set_submodule(name, nn.SiLU())


class Advantage(nn.Module):
    """[row, feature] -> [row], in city tiles."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.body = advantage_network(len(FEATURE_NAMES), shape.hidden)
        if shape.activation == "silu":
            _replace_relus(self.body)
        self.head = nn.Linear(shape.hidden[-1], 1, bias=False)
        nn.init.normal_(self.head.weight, std=0.01)
        self.late_scale, self.bfloat16_body = shape.late_scale, False

    def forward(self, rows: Tensor) -> Tensor:
        scores = self.head(_run(self.body, rows, self.bfloat16_body)).reshape(-1)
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

    def score_array(self, rows: np.ndarray) -> np.ndarray:
        return self.score(torch.from_numpy(rows)).numpy()


class Sides(NamedTuple):
    """[seat, ...] sums over a team's pieces."""

    totals: Tensor
    sizes: Tensor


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
        return self.value(self.pool(rows, seat, weight, positions))

    def pool(self, rows: Tensor, seat: Tensor, weight: Tensor, positions: int) -> Sides:
        totals, at_once = (
            weight.new_zeros(2 * positions, self.worth.in_features),
            _at_once(rows, rows.device),
        )
        for some, seats, weights in zip(
            *(part.split(at_once) for part in (rows, seat, weight)), strict=True
        ):
            totals.index_add_(
                0, seats, _run(self.body, some, self.bfloat16_body) * weights[:, None]
            )
        sizes = weight.new_full((2 * positions,), 4.0).index_add(0, seat, weight)
        return Sides(totals, sizes[:, None])

    def value(self, sides: Sides) -> Tensor:
        compared = self.contest(_with_the_other_team(sides.totals / sides.sizes))
        by_team = (self.worth(sides.totals) + 4 * compared).view(-1, 2)
        return by_team[:, 0] - by_team[:, 1]


class Spread(nn.Module):
    """Forecasts the log of how far a position's return will be from Q, from the critic's view."""

    def __init__(self, critic_width: int) -> None:
        super().__init__()
        self.body = perceptron(2 * (critic_width + 1), [_SPREAD_WIDTH])
        self.head = nn.Linear(_SPREAD_WIDTH, 1)

    def forward(self, sides: Sides) -> Tensor:
        seats = torch.cat([sides.totals.detach() / sides.sizes, sides.sizes.log() - 3], dim=1)
        return self.head(self.body(_with_the_other_team(seats))).view(-1, 2).sum(dim=1)


def _with_the_other_team(seats: Tensor) -> Tensor:
    """[seat, width] -> [seat, 2 * width]"""
    teams = seats.view(len(seats) // 2, 2, -1)
    return torch.stack([teams, teams.flip(1)], dim=1).view(len(seats), -1)


class QNetwork(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.advantage = Advantage(settings.shape)
        self.critic = Critic(settings.critic_hidden)
        self.spread = Spread(settings.critic_hidden[-1]) if settings.weighting == "spread" else None
        self.device = _pick_device(settings)
        self.advantage.bfloat16_body = self.critic.bfloat16_body = _bfloat16(settings, self.device)
        self.to(self.device)


def _run(body: nn.Module, rows: Tensor, bfloat16: bool) -> Tensor:
    """Only bodies run in bfloat16: a last layer needs more digits than it has."""
    if not bfloat16:
        return body(rows.float())
    # oneDNN generates code for each new shape, which costs more than the product itself.
    spare = -len(rows) % _ROW_MULTIPLE
    padded = nn.functional.pad(rows, (0, 0, 0, spare)) if spare else rows
    with torch.autocast(rows.device.type, torch.bfloat16):
        return body(padded)[: len(rows)].float()


def _at_once(rows: Tensor, device: torch.device) -> int:
    return _ROWS_IN_CACHE if device.type == "cpu" else max(len(rows), 1)


def _pick_device(settings: Settings) -> torch.device:
    wanted = settings.device != "cpu" and torch.cuda.is_available()
    return torch.device("cuda", torch.cuda.current_device()) if wanted else torch.device("cpu")


def _bfloat16(settings: Settings, device: torch.device) -> bool:
    if settings.precision != "auto":
        return settings.precision == "bfloat16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
