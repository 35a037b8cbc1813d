"""The board network's targets.

V is the expected final lead, as a sum over cells, plus the bonus. There is no discount. Every cell
has its own lambda return, which teaches the trunk far more than one number would, and lets a unit
be credited with what changed near it.
"""

import functools
from collections import deque
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from luxkit.arena.env.batch import Outcome
from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.game.constants import MAP_SIZES
from luxkit.trainer.board.frames import BoardFrame, Forecast, bonus_unit
from luxkit.trainer.replay import Chunk
from luxkit.trainer.run.stopwatch import timed
from luxkit.trainer.settings import Settings

_REACH, _FAR_SHARE = 8, 0.25
"""A unit answers for all that changes within about this many cells, and this share of the rest."""
_FIRST_SPREAD, _LEAST_SPREAD, _SPREAD_RATE = 3.0, 0.05, 0.02
_IS_TILE = FEATURE_NAMES.index("is_tile")


class Transition(NamedTuple):
    """One turn of the games of one size."""

    frame: BoardFrame
    errors: Forecast
    """The TD errors: how far the forecast moved over the turn, with the reward added."""
    done: Tensor


class Window(NamedTuple):
    """Turns in a row, of which the first is to be learnt from."""

    turns: list[Transition]
    spread: Tensor
    """The usual size of an actor's error on this map size, which is kept up to date in place."""


class Targets(NamedTuple):
    frame: BoardFrame
    forecast: Forecast
    advantages: Tensor
    """[actor] for the action taken, from the actor's own side."""
    spread: float


class Delay:
    """Stands in for the replay buffer. A turn is learnt from once, when `n_step` are known."""

    def __init__(self, settings: Settings, threads: int) -> None:
        self._turns: deque[list[Transition]] = deque(maxlen=settings.n_step)
        self._spreads = torch.full((len(MAP_SIZES),), _FIRST_SPREAD)

    @timed("replay")
    def add(self, chunk: Chunk) -> None:
        (reward,), (outcome,) = chunk.rewards, chunk.outcomes
        pairs = zip(*chunk.frames, strict=True)
        self._turns.append([_transition(now, then, reward, outcome) for now, then in pairs])

    def sample(self, rng: np.random.Generator) -> list[Window]:
        """One for each map size, or none at first."""
        if len(self._turns) != self._turns.maxlen:
            return []
        by_size = zip(*self._turns, strict=True)
        return [Window(list(turns), self._spreads[at]) for at, turns in enumerate(by_size)]

    def update_priorities(self, q: Any, batch: Any) -> None:
        """Every turn is learnt from once, so none has a priority."""


def _transition(
    before: BoardFrame, after: BoardFrame, reward: np.ndarray, outcome: Outcome
) -> Transition:
    """The cells account for the lead in tiles, and the bonus for any other reward."""
    games, size = before.games, before.board.planes.shape[1]
    done, following = outcome.done[games], Forecast(*(part.clone() for part in after.forecast))
    ended = outcome.ended[np.isin(np.flatnonzero(outcome.done), games)]
    certain = Forecast.of_ended(ended, outcome.verdict[games][done], size)
    for part, known in zip(following, certain, strict=True):
        part[torch.from_numpy(done)] = known
    following.bonus.add_(torch.tensor((reward - outcome.lead_gained)[games] / bonus_unit(size**2)))
    errors = Forecast(*map(torch.sub, following, before.forecast))
    return Transition(before, errors, torch.from_numpy(done))


@timed("targets")
def td_targets(sample: list[Window], online: Any, target: Any, settings: Settings) -> list[Targets]:
    """The networks are not asked again: one of them made the forecasts as it played."""
    return [_targets(window, settings.trace_decay) for window in sample]


def _targets(window: Window, trace_decay: float) -> Targets:
    frame, errors = window.turns[0].frame, lambda_errors(window.turns, trace_decay)
    advantages = local_credit(frame, errors)
    if len(advantages):
        window.spread.lerp_(advantages.square().mean().sqrt() + _LEAST_SPREAD, _SPREAD_RATE)
    owners, bonus, win = map(torch.add, frame.forecast, errors)
    forecast = Forecast(owners.clamp(0, 1), bonus, win.clamp(0, 1))
    return Targets(frame, forecast, advantages, window.spread.item())


def lambda_errors(turns: list[Transition], trace_decay: float) -> Forecast:
    """delta_t + lambda delta_t+1 + lambda^2 delta_t+2 + ..., up to the end of each game."""
    totals = Forecast(*map(torch.zeros_like, turns[0].errors))
    weight = torch.ones(len(turns[0].done))
    for turn in turns:
        for total, error in zip(totals, turn.errors, strict=True):
            total.addcmul_(error, weight.view(-1, *[1] * (error.dim() - 1)))
        weight = weight * trace_decay * ~turn.done
    return totals


def local_credit(frame: BoardFrame, errors: Forecast) -> Tensor:
    """[actor] A unit gets mostly the errors near it. A tile's choices bear on the whole board."""
    field, decisions = errors.lead(), frame.decisions
    size, game = field.shape[1], decisions.seat // 2
    whole = field.sum((1, 2))[game]
    near = (_fading(size) @ field @ _fading(size)).flatten()[frame.places()]
    is_tile = decisions.rows[decisions.first_rows, _IS_TILE] > 0
    lead = torch.where(is_tile, whole, near.lerp(whole, _FAR_SHARE))
    return decisions.sign * (lead + bonus_unit(size**2) * errors.bonus[game])


@functools.cache
def _fading(size: int) -> Tensor:
    line = torch.arange(size)
    return torch.exp(-(((line[:, None] - line) / _REACH) ** 4))
