"""Everything that a checkpoint holds: the networks, the optimiser, the league and the counters."""

import copy
import threading
from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor

from luxkit.trainer.network import Advantage, QNetwork
from luxkit.trainer.progress import Counters, Evaluation
from luxkit.trainer.ranks import Ranks
from luxkit.trainer.settings import Settings
from luxkit.trainer.soap import Soap
from luxkit.trainer.targets import blend

_LEAGUE_SIZE = 8
_LARGEST_GRADIENT = 5.0
_seeding = threading.Lock()
"""An ablation makes learners in several threads, and torch has one generator."""


class Learner:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.counters = settings, Counters()
        with _seeding:
            torch.manual_seed(settings.seed)
            self.online = QNetwork(settings)
        self.target = _frozen(self.online)
        self.average: Advantage = _frozen(self.online.advantage)
        self.best: Advantage = _frozen(self.average)
        self.league: list[Advantage] = []
        self.optimiser = _optimiser(self.online, settings)

    def descend(self, flat: Tensor, learning_rate: float, only: torch.nn.Module | None) -> None:
        """One Adam step along a flat gradient, for the whole network or `only` a part of it."""
        parameters = list(self.online.parameters())
        moving = set((only or self.online).parameters())
        parts = flat.split([parameter.numel() for parameter in parameters])
        for parameter, part in zip(parameters, parts, strict=True):
            parameter.grad = part.view_as(parameter) if parameter in moving else None
        flat *= (_LARGEST_GRADIENT / flat.norm()).clamp(max=1)
        self.optimiser.param_groups[0]["lr"] = learning_rate
        self.optimiser.step()

    def finish_step(self) -> None:
        """Let the target network and the exported average follow."""
        self.counters.steps += 1
        if self.settings.target_update == "polyak":
            blend(self.target, self.online, self.settings.polyak)
        elif self.counters.steps % self.settings.target_period == 0:
            blend(self.target, self.online, 1.0)
        share = max(self.settings.averaging, 1 / self.counters.steps)
        blend(self.average, self.online.advantage, share)

    def join_league(self) -> None:
        """The first member stays for good: with demonstrations, it is the cloned policy."""
        self.league.append(_frozen(self.average))
        if len(self.league) > _LEAGUE_SIZE:
            del self.league[1]

    def state(self) -> dict[str, Any]:
        parts = ("online", "target", "average", "best", "optimiser")
        return {
            **{name: getattr(self, name).state_dict() for name in parts},
            "league": [member.state_dict() for member in self.league],
            "counters": asdict(self.counters),
        }

    def start_from(self, state: dict[str, Any]) -> None:
        """Take another run's networks, and nothing of its progress."""
        for name in ("average", "best"):
            getattr(self, name).load_state_dict(state[name])
        for name in ("online", "target"):
            network = getattr(self, name)
            network.advantage.load_state_dict(_part(state[name], "advantage"))
            network.critic.load_state_dict(_part(state[name], "critic"))
            if network.spread and (forecaster := _part(state[name], "spread")):
                network.spread.load_state_dict(forecaster)
        self.league = [_frozen(self.average) for _ in state["league"]]
        for member, weights in zip(self.league, state["league"], strict=True):
            member.load_state_dict(weights)

    def start_from_policy(self, weights: dict[str, Tensor]) -> None:
        """Take an advantage network, which also founds the league."""
        for network in (self.online.advantage, self.target.advantage, self.average, self.best):
            network.load_state_dict(weights)
        self.join_league()

    def resume(self, state: dict[str, Any]) -> None:
        self.start_from(state)
        self.optimiser.load_state_dict(state["optimiser"])
        history = [Evaluation(**point) for point in state["counters"]["history"]]
        self.counters = Counters(**{**state["counters"], "history": history})

    def follow_leader(self, ranks: Ranks) -> None:
        """Take the leader's networks. Every rank then makes the same updates."""
        steps, members = ranks.leaders(self.counters.steps, len(self.league))
        self.counters.steps = int(steps)
        self.league += [_frozen(self.average) for _ in range(int(members) - len(self.league))]
        for network in (self.online, self.target, self.average, *self.league):
            ranks.copy_from_leader(network.parameters())
        for parameter in self.online.parameters() if ranks.count > 1 else ():
            moments = self.optimiser.state[parameter]
            if not moments:  # Adam makes them at its first step.
                moments["step"] = parameter.new_zeros(())
                moments |= {name: torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
            ranks.copy_from_leader(moments[name] for name in sorted(moments))


def _optimiser(network: QNetwork, settings: Settings) -> torch.optim.Optimizer:
    if settings.optimiser == "soap":
        return Soap(network.parameters())
    return torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), fused=True)


def _part(weights: dict[str, Tensor], name: str) -> dict[str, Tensor]:
    """The weights of one of a `QNetwork`'s parts."""
    prefix = f"{name}."
    return {key.removeprefix(prefix): it for key, it in weights.items() if key.startswith(prefix)}


def _frozen(network: Any) -> Any:
    return copy.deepcopy(network).requires_grad_(False)
