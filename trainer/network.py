"""The Q-function: Q(s, a) = V(s) + our actors' advantages - the enemy's.

Only the advantage network is exported. Edit `advantage_network` to swap it.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from bot.features import FEATURE_NAMES
from trainer.settings import Settings

_ADVANTAGE_SCALE = 0.2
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


class Advantage(nn.Module):
    """[row, feature] -> [row], in city tiles."""

    def __init__(self, hidden: Sequence[int]) -> None:
        super().__init__()
        self.body = advantage_network(len(FEATURE_NAMES), hidden)
        self.head = nn.Linear(hidden[-1], 1, bias=False)
        nn.init.normal_(self.head.weight, std=0.01)
        self.bfloat16_body = False

    def forward(self, rows: Tensor) -> Tensor:
        return _ADVANTAGE_SCALE * self.head(_run(self.body, rows, self.bfloat16_body)).reshape(-1)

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
        sides = (totals / sizes[:, None]).view(positions, 2, -1)
        views = torch.stack([sides, sides.flip(1)], dim=1).view(2 * positions, -1)
        by_team = (self.worth(totals) + 4 * self.contest(views)).view(positions, 2)
        return by_team[:, 0] - by_team[:, 1]


class QNetwork(nn.Module):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.advantage = Advantage(settings.hidden)
        self.critic = Critic(settings.critic_hidden)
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
