"""Q of a joint action, for team 0:

    Q(s, a) = V(s) + our actors' advantages - the enemy's

It is a dueling network (Wang et al., 2016), with the sum of VDN (Sunehag et al., 2018). An actor's
advantages are centred: the network's own policy expects 0 of them. So at temperature 0 the best
action's is 0, and max_a Q(s, a) is V(s). V comes in parts, and the advantages join the first.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from luxkit.trainer.devices import to_device
from luxkit.trainer.frames import Frame
from luxkit.trainer.networks.interface import Network, Output
from luxkit.trainer.stopwatch import timed


def policy(q: Tensor, temperature: float) -> Tensor:
    """pi(a) = softmax(q / temperature); at temperature 0, all on the best action."""
    if temperature == 0:
        return torch.zeros_like(q).scatter_(-1, q.argmax(dim=-1, keepdim=True), 1.0)
    return torch.softmax(q / temperature, dim=-1)


def with_advantages(values: Tensor, advantages: Tensor) -> Tensor:
    """Adds [position] advantages to [position, part] values."""
    return torch.cat([values[:, :1] + advantages[:, None], values[:, 1:]], dim=1)


@timed("acting")
@torch.no_grad()
def evaluated(frame: Frame, network: Network) -> Frame:
    """The frame with the network's advantages and values recorded in it."""
    output = network.predict(frame)
    return replace(frame, scores=output.scores, values=output.values)


@dataclass(eq=False)
class QValues:
    """A network's Q on a frame, without gradients. Each piece is computed when it is needed."""

    frame: Frame
    temperature: float
    network: Network | None = None
    """None stands for the one that played, whose outputs the frame has recorded."""

    @cached_property
    @torch.no_grad()
    def value(self) -> Tensor:
        """[position, part] V(s), which is what the network's own policy expects of Q(s, a)."""
        if not self.network:
            return self.frame.values
        return torch.cat([output.values for output in self._outputs])

    @cached_property
    @torch.no_grad()
    def scores(self) -> Tensor:
        """[actor, action] advantages before centring, with minus infinity for closed actions."""
        if not self.network:
            return self.frame.table(self.frame.scores)
        return self.frame.table(torch.cat([output.scores for output in self._outputs]))

    @cached_property
    def policy(self) -> Tensor:
        return policy(self.scores, self.temperature)

    @cached_property
    def played(self) -> Tensor:
        """The policy that is sure to take the actions that were taken."""
        (actions,) = to_device(self.frame.device, self.frame.actors.action)
        return torch.zeros_like(self.scores).scatter_(1, actions.long()[:, None], 1.0)

    @cached_property
    def played_advantage(self) -> Tensor:
        """[position] Q(s, a) - V(s) for the joint action that was taken."""
        return self.advantage(self.played)

    def advantage(self, pi: Tensor) -> Tensor:
        """[position] the mean of Q(s, a) - V(s), when each actor follows `pi`."""
        gains = ((pi - self.policy) * self.scores.nan_to_num(neginf=0.0)).sum(dim=1)
        positions, signs = to_device(pi.device, self.frame.actor_positions, self.frame.signs)
        return gains.new_zeros(len(self.frame)).index_add_(0, positions, signs * gains)

    def expected(self, pi: Tensor) -> Tensor:
        """[position, part] the mean of Q(s, a), when each actor follows `pi`."""
        return with_advantages(self.value, self.advantage(pi))

    @cached_property
    def _outputs(self) -> list[Output]:
        assert self.network
        return list(map(self.network.predict, self.frame.split(self.network.positions_per_pass)))
