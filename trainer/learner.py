"""Everything that a checkpoint holds: the networks, the optimiser, the league and the counters."""

import copy
import threading
from dataclasses import asdict
from typing import Any, Final, TypedDict

import numpy as np
import torch
from torch import Tensor

from luxkit.trainer.networks.interface import Network
from luxkit.trainer.networks.kinds import new_network
from luxkit.trainer.networks.widening import StateDict
from luxkit.trainer.progress import Counters
from luxkit.trainer.settings import Settings
from luxkit.trainer.targets import soft_update

NETWORK_ROLES: Final = ("online", "target", "average", "best")
_LEAGUE_SIZE = 8
_STEPS_PER_MEMBER = 15
_seeding = threading.Lock()
"""An ablation makes learners in several threads, and torch has one generator."""


class LearnerState(TypedDict):
    online: StateDict
    target: StateDict
    average: StateDict
    best: StateDict
    moments: dict[int, StateDict]
    """The optimiser's, by the number of the parameter."""
    league: list[StateDict]
    counters: dict[str, Any]


class Learner:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.counters = settings, Counters()
        with _seeding, torch.random.fork_rng(devices=[]):
            torch.manual_seed(settings.seed)
            self.online = new_network(settings)
        self.target = _frozen(self.online)
        self.average = _frozen(self.online)
        """A running average of the online weights: what is evaluated."""
        self.best = _frozen(self.online)
        """What `policy.onnx` holds."""
        self.league: list[Network] = []
        self.optimiser = self.online.optimiser()

    def optimiser_step(self, gradient: Tensor, learning_rate: float, only: torch.nn.Module) -> None:
        """One step for `only` a part of the online network, given its whole gradient end to end."""
        parameters, moving = list(self.online.parameters()), set(only.parameters())
        if self.settings.clip:
            gradient = gradient * (self.settings.clip / gradient.norm()).clamp(max=1)
        parts = gradient.split([parameter.numel() for parameter in parameters])
        for parameter, part in zip(parameters, parts, strict=True):
            parameter.grad = part.view_as(parameter) if parameter in moving else None
        self.optimiser.param_groups[0]["lr"] = learning_rate
        self.optimiser.step()

    def finish_step(self, cloning: bool = False) -> None:
        self.counters.steps += 1
        # Random first weights must not linger in the average, as inherited ones may.
        least = 1 if cloning else 0 if self.settings.init else 1 / self.counters.steps
        soft_update(self.average, self.online, max(self.settings.averaging, least))

    def join_league(self) -> None:
        """Add the averaged weights to the league, and drop an old member if it is full.

        The first member stays for good: it is the cloned or inherited policy, if any.
        """
        self.league.append(_frozen(self.average))
        if len(self.league) > _LEAGUE_SIZE:
            del self.league[1]

    def league_opponent(self) -> Network | None:
        """The member of the league that plays now."""
        if not self.league:
            return None
        rng = np.random.default_rng(self.counters.steps // _STEPS_PER_MEMBER)
        return self.league[rng.integers(len(self.league))]

    def state(self) -> LearnerState:
        return {
            "online": self.online.state_dict(),
            "target": self.target.state_dict(),
            "average": self.average.state_dict(),
            "best": self.best.state_dict(),
            "moments": self.optimiser.state_dict()["state"],
            "league": [member.state_dict() for member in self.league],
            "counters": asdict(self.counters),
        }

    def restore(self, state: LearnerState) -> None:
        for name in NETWORK_ROLES:
            getattr(self, name).load_state_dict(state[name])
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state["moments"]})
        self.league = [_frozen(self.average) for _ in state["league"]]
        for member, weights in zip(self.league, state["league"], strict=True):
            member.load_state_dict(weights)
        self.counters = Counters.restored(state["counters"])


def _frozen(network: Network) -> Network:
    return copy.deepcopy(network).requires_grad_(False).eval()
