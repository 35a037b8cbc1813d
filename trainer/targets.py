"""The targets of Q-learning, an equation to a function.

Sequences are [turn, game, part]: a return is linear, so each part of V has its own. `discount` is
gamma, or 0 on the turn that ends a game. Q' is the target network. Above temperature 0, read each
max as the mean under the softmax.
"""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from luxkit.trainer.frames import Frame
from luxkit.trainer.networks.interface import Network
from luxkit.trainer.q_values import QValues, with_advantages
from luxkit.trainer.settings import Settings
from luxkit.trainer.stopwatch import timed


@dataclass
class Transitions:
    """(s, a, r, s'), as [turn, game] sequences that may be one turn long.

    `frame` begins with the positions s, and `next_frame` ends with the positions s'. They are one
    frame, with one more turn of positions, when the sequences are longer.
    """

    frame: Frame
    next_frame: Frame
    reward: Tensor
    discount: Tensor
    temperature: float
    is_fresh: bool
    """Whether the online network has not changed since it played these turns."""
    drawn: np.ndarray
    """[transition] its place in the replay buffer."""
    weights: np.ndarray
    """[transition] its weight in the loss, which only prioritised replay makes uneven."""
    known: dict[tuple[Network | None, Frame], QValues] = field(default_factory=dict)

    def q_values(self, network: Network, frame: Frame, is_online: bool) -> QValues:
        """Return a network's Q on a frame, computed once, or taken from the record of play."""
        source = None if is_online and self.is_fresh else network
        return self.known.setdefault((source, frame), QValues(frame, self.temperature, source))

    def after(self, values: Tensor) -> Tensor:
        """[position, part] of `next_frame` -> [turn, game, part] for s'."""
        return values[-len(self.drawn) :].view_as(self.reward)


def q_bootstrap(online: QValues, target: QValues) -> Tensor:
    """max_a Q(s', a), which is V(s'): the online network picks and scores (Watkins, 1989)."""
    return online.value


def target_bootstrap(online: QValues, target: QValues) -> Tensor:
    """max_a Q'(s', a), which is V'(s'): the target network picks and scores (Mnih et al., 2015)."""
    return target.value


def double_bootstrap(online: QValues, target: QValues) -> Tensor:
    """Q'(s', argmax_a Q(s', a)): online picks, target scores (van Hasselt et al., 2016)."""
    return target.expected(online.policy)


def inverse_double_bootstrap(online: QValues, target: QValues) -> Tensor:
    """Q(s', argmax_a Q'(s', a)): target picks, online scores (van Hasselt et al., 2018)."""
    return online.expected(target.policy)


BOOTSTRAPS = {
    "q": q_bootstrap,
    "target": target_bootstrap,
    "double": double_bootstrap,
    "inverse-double": inverse_double_bootstrap,
}


@timed("targets")
def td_targets(sample: Transitions, online: Network, target: Network, settings: Settings) -> Tensor:
    """y = r + gamma max_a Q'(s', a), with the chosen bootstrap in place of the max."""
    by_online = sample.q_values(online, sample.next_frame, is_online=True)
    by_target = sample.q_values(target, sample.next_frame, is_online=False)
    next_value = sample.after(BOOTSTRAPS[settings.bootstrap](by_online, by_target))
    if settings.n_step:
        return sample.reward + sample.discount * next_value
    scorer = by_target if settings.bootstrap in ("target", "double") else by_online
    next_q = sample.after(with_advantages(scorer.value, scorer.played_advantage))
    return lambda_returns(sample.reward, sample.discount, next_value, next_q, settings.trace_decay)


def n_step_rewards(reward: Tensor, discount: Tensor) -> tuple[Tensor, Tensor]:
    """r_t + gamma r_t+1 + ... and gamma^n, over the n turns of the first axis.

    With these as its reward and discount, a transition to s_t+n has the n-step return as target.
    """
    factors = discount.cumprod(dim=0)
    return reward[0] + (factors[:-1] * reward[1:]).sum(dim=0), factors[-1]


def lambda_returns(
    reward: Tensor, discount: Tensor, next_value: Tensor, next_q: Tensor, trace_decay: float
) -> Tensor:
    """G_t = r_t + gamma (v(s') + lambda (G_t+1 - Q(s', a'))): Harutyunyan et al. (2016).

    `next_q` is the value of the action really taken next. Taking it away corrects for exploration.
    """
    returns = reward + discount * next_value
    for turn in reversed(range(len(reward) - 1)):
        returns[turn] += discount[turn] * trace_decay * (returns[turn + 1] - next_q[turn])
    return returns


@torch.no_grad()
def soft_update(target: torch.nn.Module, source: torch.nn.Module, share: float) -> None:
    """w' <- (1 - share) w' + share w: a Polyak update, or with a share of 1, a copy."""
    for slow, fast in zip(target.parameters(), source.parameters(), strict=True):
        slow.lerp_(fast, share)
    for statistic, latest in zip(target.buffers(), source.buffers(), strict=True):
        statistic.copy_(latest)
