"""From a chunk of play to the loss of Q-learning."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from luxkit.trainer import targets
from luxkit.trainer.experience import Chunk, Frame
from luxkit.trainer.network import QNetwork
from luxkit.trainer.settings import Settings

_NEGLIGIBLE = 0.01
"""Actions less likely than this are left out of the policy's mean, which saves most rows."""
_CLONING_TEMPERATURE = 0.03
_LEAST_SPREAD = 0.3
"""In tiles. Without a floor, games with next to nothing left on the board would count the most."""
_SPREAD_LOSS_SCALE = 0.3
"""Makes the two weightings alike in size, so that one demonstration weight suits both."""


@dataclass
class Minibatch:
    """Q(position) = V(its pieces) + sum of `credit` x advantage over its rows."""

    returns: Tensor
    importance: Tensor
    rows: Tensor
    row_position: Tensor
    credit: Tensor
    piece_rows: Tensor
    piece_seat: Tensor
    piece_weight: Tensor


@torch.no_grad()
def minibatches(
    chunk: Chunk, online: QNetwork, target: QNetwork, settings: Settings, rng: np.random.Generator
) -> list[Minibatch]:
    """The chunk's positions with their returns, dealt at random into `settings.minibatches`."""
    frame = chunk.frame
    just_played = settings.replay_chunks == 0 and not settings.offline
    advantages = frame.table(frame.scores if just_played else online.advantage.score(frame.rows))
    pi = targets.policy(advantages, settings.temperature)
    returns = _returns(chunk, _centred(advantages, pi), online, target, settings).flatten()
    credit = _credit(frame, pi)
    credit, position = credit[frame.legal], (frame.seat // 2).repeat_interleave(frame.legal.sum(1))
    crowd = torch.bincount(frame.piece_seat // 2, minlength=chunk.positions)
    shuffled = torch.from_numpy(rng.permutation(len(returns)))
    batches = []
    for chosen in shuffled.tensor_split(min(settings.minibatches, len(returns))):
        place = torch.full((chunk.positions,), -1)
        place[chosen] = torch.arange(len(chosen))
        rows = ((place[position] >= 0) & (credit != 0)).nonzero()[:, 0]
        pieces = (place[frame.piece_seat // 2] >= 0).nonzero()[:, 0]
        seat = frame.piece_seat[pieces]
        parts = (
            *(returns[chosen], (4 + crowd[chosen]).rsqrt()),
            *(frame.rows.index_select(0, rows), place[position[rows]], credit[rows]),
            *(frame.piece_rows.index_select(0, pieces), 2 * place[seat // 2] + seat % 2),
            frame.piece_weight[pieces],
        )
        batches.append(Minibatch(*(part.to(online.device) for part in parts)))
    return batches


def q_values(network: QNetwork, batch: Minibatch) -> tuple[Tensor, Tensor | None]:
    """Q(s, a) of the joint action played, for team 0, and the log of its error if forecast."""
    pieces = batch.piece_rows, batch.piece_seat, batch.piece_weight
    sides = network.critic.pool(*pieces, len(batch.returns))
    advantages = batch.credit * network.advantage.in_parts(batch.rows)
    q = network.critic.value(sides).index_add(0, batch.row_position, advantages)
    return q, network.spread(sides) if network.spread else None


def td_loss(q: Tensor, log_spread: Tensor | None, batch: Minibatch, huber: float) -> Tensor:
    """Huber loss, in which noisy positions count for less: by the forecast, or else by the crowd.

    With a forecast, `huber` is in units of it, and a Laplace likelihood trains it.
    """
    if log_spread is None:
        errors = functional.huber_loss(q, batch.returns, reduction="none", delta=huber)
        return (batch.importance * errors).mean()
    spread = log_spread.exp() + _LEAST_SPREAD
    known = spread.detach()
    errors = functional.huber_loss(q / known, batch.returns / known, reduction="none", delta=huber)
    surprise = (q.detach() - batch.returns).abs() / spread + spread.log()
    # Only its gradient is added, so that the loss still reads as Q's error.
    return _SPREAD_LOSS_SCALE * (known * errors + surprise - surprise.detach()).mean()


def imitation_loss(network: QNetwork, frame: Frame, temperature: float) -> Tensor:
    """Cross-entropy of the softmax policy against the demonstrated actions."""
    table = frame.table(network.advantage.in_parts(frame.rows).cpu())
    return functional.cross_entropy(table / (temperature or _CLONING_TEMPERATURE), frame.action)


def _returns(
    chunk: Chunk, by_online: Tensor, online: QNetwork, target: QNetwork, settings: Settings
) -> Tensor:
    """[turn, game] targets for Q."""
    frame, temperature = chunk.frame, settings.temperature
    by_target = by_online
    if settings.bootstrap != "q":
        scores = frame.table(target.advantage.score(frame.rows))
        by_target = _centred(scores, targets.policy(scores, temperature))
    uses_target = settings.bootstrap in targets.SCORED_BY_TARGET
    judge, judged = (target, by_target) if uses_target else (online, by_online)
    pieces = (
        part.to(judge.device) for part in (frame.piece_rows, frame.piece_seat, frame.piece_weight)
    )
    values = judge.critic(*pieces, chunk.positions).cpu()

    def next_total(per_actor: Tensor) -> Tensor:
        totals = values.index_add(0, frame.seat // 2, _sign(frame) * per_actor)
        return totals.view(-1, chunk.reward.shape[1])[1:]

    next_value = next_total(
        targets.BOOTSTRAPS[settings.bootstrap](by_online, by_target, temperature)
    )
    discount = settings.gamma * ~chunk.done
    if settings.n_step:
        return targets.n_step_returns(chunk.reward, discount, next_value, settings.n_step)
    next_q = next_total(judged.gather(1, frame.action[:, None])[:, 0])
    return targets.lambda_returns(chunk.reward, discount, next_value, next_q, settings.trace_decay)


def _centred(advantages: Tensor, pi: Tensor) -> Tensor:
    """Shifted so that the network's own policy expects 0, which leaves V as the state's value."""
    return advantages - targets.expected(advantages, pi)[:, None]


def _credit(frame: Frame, pi: Tensor) -> Tensor:
    """[actor, action] weights that turn raw advantages into the centred one of the action taken."""
    pi = pi * (pi >= _NEGLIGIBLE)
    taken = torch.zeros_like(pi).scatter_(1, frame.action[:, None], 1.0)
    return _sign(frame)[:, None] * (taken - pi / pi.sum(dim=1, keepdim=True))


def _sign(frame: Frame) -> Tensor:
    """1 for team 0's actors, and -1 for team 1's."""
    return 1.0 - 2.0 * (frame.seat % 2)
