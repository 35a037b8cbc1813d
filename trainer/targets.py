"""The targets of Q-learning, an equation to a function.

Sequences are [turn, game], and `discount` is gamma, or 0 on the turn that ends a game. Q' is the
target network. Above temperature 0, read each max as the mean under the softmax.
"""

import torch
from torch import Tensor

from luxkit.trainer.networks.rows import QNetwork
from luxkit.trainer.q_values import QValues, Sample
from luxkit.trainer.run.stopwatch import timed
from luxkit.trainer.settings import Settings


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
def td_targets(sample: Sample, online: QNetwork, target: QNetwork, settings: Settings) -> Tensor:
    """y = r + gamma max_a Q'(s', a), with the chosen bootstrap in place of the max."""
    by_online = sample.q_values(online, sample.next_frame, is_online=True)
    by_target = sample.q_values(target, sample.next_frame, is_online=False)
    next_value = sample.after(BOOTSTRAPS[settings.bootstrap](by_online, by_target))
    if settings.n_step:
        return sample.reward + sample.discount * next_value
    scorer = by_target if settings.bootstrap in ("target", "double") else by_online
    next_q = sample.after(scorer.expected(scorer.played))
    return lambda_returns(sample.reward, sample.discount, next_value, next_q, settings.trace_decay)


def n_step_rewards(reward: Tensor, discount: Tensor, n: int) -> tuple[Tensor, Tensor]:
    """r_t + gamma r_t+1 + ... over n turns, and gamma^n; over fewer at the sequence's end.

    With these as its reward and discount, a transition to s_t+n has the n-step return as target.
    """
    total, factor = reward, discount
    for _ in range(n - 1):
        total = reward + discount * torch.cat([total[1:], torch.zeros_like(total[:1])])
        factor = discount * torch.cat([factor[1:], torch.ones_like(factor[:1])])
    return total, factor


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
def blend(follower: torch.nn.Module, leader: torch.nn.Module, share: float) -> None:
    """w' <- (1 - share) w' + share w: a Polyak update, or with a share of 1, a copy."""
    for slow, fast in zip(follower.parameters(), leader.parameters(), strict=True):
        slow.lerp_(fast, share)
