"""Q of a joint action, for team 0:

    Q(s, a) = V(s) + our actors' advantages - the enemy's

An actor's advantages are centred: the network's own policy expects 0 of them. So at temperature 0
the best action's is 0, and max_a Q(s, a) is V(s).
"""

from dataclasses import dataclass, field
from functools import cached_property

import torch
from torch import Tensor

from luxkit.trainer.frames import Frame
from luxkit.trainer.networks.rows import QNetwork


def policy(q: Tensor, temperature: float) -> Tensor:
    """pi(a) = softmax(q / temperature); at temperature 0, all on the best action."""
    if temperature == 0:
        return torch.zeros_like(q).scatter_(-1, q.argmax(dim=-1, keepdim=True), 1.0)
    return torch.softmax(q / temperature, dim=-1)


@dataclass
class QValues:
    """One network's view of a frame, without gradients. Each part is computed when it is needed."""

    network: QNetwork
    frame: Frame
    positions: int
    temperature: float

    @cached_property
    def value(self) -> Tensor:
        """[position] V(s), which is what the network's own policy expects of Q(s, a)."""
        return self.network.state_values(self.frame, self.positions)

    @cached_property
    def scores(self) -> Tensor:
        """[actor, action] advantages before centring, with minus infinity for illegal actions."""
        return self.frame.table(self.network.advantage.score(self.frame.rows))

    @cached_property
    def policy(self) -> Tensor:
        return policy(self.scores, self.temperature)

    @cached_property
    def played(self) -> Tensor:
        """The policy that is sure to take the actions that were taken."""
        return torch.zeros_like(self.scores).scatter_(1, self.frame.action[:, None], 1.0)

    def expected(self, pi: Tensor) -> Tensor:
        """[position] Q(s, a), averaged over joint actions in which each actor follows `pi`."""
        gains = ((pi - self.policy) * self.scores.nan_to_num(neginf=0.0)).sum(dim=1)
        return self.value.index_add(0, self.frame.seat // 2, self.frame.sign * gains)


@dataclass
class Sample:
    """Transitions (s, a, r, s'), as [turn, game] sequences that may be one turn long.

    `frame` begins with the positions s, and `next_frame` ends with the positions s'. They are one
    frame, with one more turn of positions, when the sequences are longer.
    """

    frame: Frame
    next_frame: Frame
    reward: Tensor
    discount: Tensor
    """Gamma, or 0 where the game ends."""
    temperature: float
    is_fresh: bool
    """Whether the online network has not changed since it played these turns."""
    drawn: Tensor | None = None
    """Under prioritised replay, each transition's place in the buffer."""
    weights: Tensor | None = None
    """And its weight in the loss."""
    _known: dict[tuple[QNetwork, Frame], QValues] = field(default_factory=dict)

    @property
    def positions(self) -> int:
        return self.reward.numel() + self.reward.shape[1] * (self.frame is self.next_frame)

    def q_values(self, network: QNetwork, frame: Frame, is_online: bool) -> QValues:
        if (network, frame) not in self._known:
            found = QValues(network, frame, self.positions, self.temperature)
            if is_online and self.is_fresh:
                found.scores = frame.table(frame.scores)
            self._known[network, frame] = found
        return self._known[network, frame]

    def after(self, values: Tensor) -> Tensor:
        """[position] of `next_frame` -> [turn, game] for s'."""
        return values[-self.reward.numel() :].view_as(self.reward)
