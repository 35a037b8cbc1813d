"""The targets of Q-learning, one pure function each.

Tables are [actor, action], with minus infinity for illegal actions. Sequences are [turn, game], and
`discount` is gamma, or 0 on the turn that ends a game.
"""

import torch
from torch import Tensor


def policy(q: Tensor, temperature: float) -> Tensor:
    """pi(a) = softmax(q / temperature); at temperature 0, all on the best action."""
    if temperature == 0:
        return torch.zeros_like(q).scatter_(-1, q.argmax(dim=-1, keepdim=True), 1.0)
    return torch.softmax(q / temperature, dim=-1)


def expected(q: Tensor, pi: Tensor) -> Tensor:
    """sum_a pi(a) q(a), in which illegal actions count for nothing."""
    return (pi * q.nan_to_num(neginf=0.0)).sum(dim=-1)


def q_bootstrap(online: Tensor, target: Tensor, temperature: float = 0) -> Tensor:
    """max_a Q(s', a): the online network picks and scores (Watkins, 1989)."""
    return expected(online, policy(online, temperature))


def target_bootstrap(online: Tensor, target: Tensor, temperature: float = 0) -> Tensor:
    """max_a Q'(s', a): the target network picks and scores (Mnih et al., 2015)."""
    return expected(target, policy(target, temperature))


def double_bootstrap(online: Tensor, target: Tensor, temperature: float = 0) -> Tensor:
    """Q'(s', argmax_a Q(s', a)): online picks, target scores (van Hasselt et al., 2016)."""
    return expected(target, policy(online, temperature))


def inverse_double_bootstrap(online: Tensor, target: Tensor, temperature: float = 0) -> Tensor:
    """Q(s', argmax_a Q'(s', a)): target picks, online scores (van Hasselt et al., 2018)."""
    return expected(online, policy(target, temperature))


BOOTSTRAPS = {
    "q": q_bootstrap,
    "target": target_bootstrap,
    "double": double_bootstrap,
    "inverse-double": inverse_double_bootstrap,
}
SCORED_BY_TARGET = ("target", "double")


def n_step_returns(reward: Tensor, discount: Tensor, next_value: Tensor, n: int) -> Tensor:
    """G_t = r_t + gamma r_t+1 + ... + gamma^n v(s_t+n), with fewer steps at the sequence's end."""
    returns = reward + discount * next_value
    for _ in range(n - 1):
        returns = reward + discount * torch.cat([returns[1:], next_value[-1:]])
    return returns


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
