"""The board network's targets.

V is the expected final lead, as a sum over cells, plus the bonus. There is no discount. Every cell
has its own lambda return, which teaches the trunk far more than one number would, and lets a unit
be credited with what changed near it.
"""

import functools
from collections import Counter, deque
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from luxkit.arena.env.batch import Outcome
from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.trainer.board.frames import BoardFrame, Forecast, Layout, Played, bonus_unit
from luxkit.trainer.networks.arithmetic import sent
from luxkit.trainer.replay import Chunk
from luxkit.trainer.run.stopwatch import timed
from luxkit.trainer.settings import Settings

_REACH, _FAR_SHARE = 8, 0.25
"""A unit answers for all that changes within about this many cells, and this share of the rest."""
_MOST_STAKE = 3.0
_FIRST_SPREAD, _LEAST_SPREAD, _SPREAD_RATE = 3.0, 0.05, 0.02
_IS_TILE = FEATURE_NAMES.index("is_tile")


class Transition(NamedTuple):
    played: Played
    errors: Forecast
    """The TD errors: how far the forecast moved over the turn, with the reward added."""
    ended: tuple[Tensor, Tensor] | None
    """[cell] and [game] indices of the games that it ended, if it ended any."""


class Window(NamedTuple):
    """Turns in a row, of which the first is to be learnt from."""

    turns: list[Transition]
    spreads: Tensor
    """The usual size of an actor's error on each map size, which is kept up to date in place."""


class Targets(NamedTuple):
    frame: BoardFrame
    forecast: Forecast
    advantages: Tensor
    """[actor] for the action taken, from the actor's own side."""
    spread: Tensor
    """[game]"""


class Delay:
    """Stands in for the replay buffer. A turn is learnt from once, when `n_step` are known."""

    def __init__(self, settings: Settings, threads: int) -> None:
        self._turns: deque[Transition] = deque(maxlen=settings.n_step)

    @timed("replay")
    def add(self, chunk: Chunk) -> None:
        (reward,), (outcome,), (before, after) = chunk.rewards, chunk.outcomes, chunk.frames
        if not self._turns:
            sizes = len(set(before.frame.layout.shapes))
            self._spreads = before.stake.new_full((sizes,), _FIRST_SPREAD)
        self._turns.append(_transition(before, after.forecast, reward, outcome))

    def sample(self, rng: np.random.Generator) -> Window | None:
        """None at first."""
        is_full = len(self._turns) == self._turns.maxlen
        return Window(list(self._turns), self._spreads) if is_full else None

    def update_priorities(self, q: Any, batch: Any) -> None:
        """Every turn is learnt from once, so none has a priority."""


def _transition(
    before: Played, after: Forecast, reward: np.ndarray, outcome: Outcome
) -> Transition:
    """The cells account for the lead in tiles, and the bonus for any other reward."""
    (games, shapes), device, ended = before.frame.layout, after.win.device, None
    if (done := outcome.done[games]).any():
        cells = np.flatnonzero(np.repeat(done, np.prod(shapes, axis=1)))
        in_cells, in_games = sent(device, cells, np.flatnonzero(done))
        last_states = outcome.ended[outcome.done.cumsum()[games[done]] - 1]
        certain = Forecast.of_ended(last_states, outcome.verdict[games[done]], device)
        parts = zip(after, (in_cells, in_games, in_games), certain, strict=True)
        after = Forecast(*(part.index_copy(0, where, known) for part, where, known in parts))
        ended = in_cells, in_games
    (other,) = sent(device, (reward - outcome.lead_gained)[games].astype(np.float32))
    after = after._replace(bonus=after.bonus + other / bonus_unit(before.frame.sight.grid))
    return Transition(before, Forecast(*map(torch.sub, after, before.forecast)), ended)


@timed("targets")
def td_targets(
    window: Window | None, online: Any, target: Any, settings: Settings
) -> Targets | None:
    """The networks are not asked again: one of them made the forecasts as it played."""
    if window is None:
        return None
    played, errors = window.turns[0].played, lambda_errors(window.turns, settings.trace_decay)
    advantages = local_credit(played, errors)
    owners, bonus, win = map(torch.add, played.forecast, errors)
    forecast = Forecast(owners.clamp(0, 1), bonus, win.clamp(0, 1))
    spread = _updated_spread(window.spreads, played.frame, advantages)
    return Targets(played.frame, forecast, advantages, spread)


def lambda_errors(turns: list[Transition], trace_decay: float) -> Forecast:
    """delta_t + lambda delta_t+1 + lambda^2 delta_t+2 + ..., up to the end of each game."""
    totals = Forecast(*map(torch.zeros_like, turns[0].errors))
    for _, errors, ended in reversed(turns):
        if ended:
            for total, where in zip(totals, (*ended, ended[1]), strict=True):
                total.index_fill_(0, where, 0)
        parts = zip(errors, totals, strict=True)
        totals = Forecast(*(error.add(total, alpha=trace_decay) for error, total in parts))
    return totals


def local_credit(played: Played, errors: Forecast) -> Tensor:
    """[actor] A unit gets mostly the errors near it. A tile's choices bear on the whole board.

    Tiles gained far away count twice: in the lead, and through their stake in the bonus.
    """
    frame, field = played.frame, errors.lead()
    grid, home = frame.sight.grid, frame.sight.here[frame.first_rows]
    lead = grid.total(field)[:, 0]
    whole = (lead + bonus_unit(grid) * errors.bonus)[frame.game]
    far = lead[frame.game] - _nearby(field, frame.layout)[home // 2]
    far = far * (1 + played.stake.clamp(0, _MOST_STAKE))[frame.game]
    is_unit = 1 - frame.sight.rows[:, _IS_TILE][frame.first_rows]
    return (1 - 2 * (home % 2)) * (whole - is_unit * (1 - _FAR_SHARE) * far)


def _nearby(field: Tensor, layout: Layout) -> Tensor:
    """[cell] the sum of the field within reach."""
    counts = Counter(layout.shapes)
    parts = field.split([count * height * width for (height, width), count in counts.items()])
    sums = [
        _fading(height, field.device) @ part.view(-1, height, width) @ _fading(width, field.device)
        for (height, width), part in zip(counts, parts, strict=True)
    ]
    return torch.cat([each.flatten() for each in sums])


@functools.cache
def _fading(size: int, device: torch.device) -> Tensor:
    line = torch.arange(size)
    return torch.exp(-(((line[:, None] - line) / _REACH) ** 4)).to(device)


def _updated_spread(spreads: Tensor, frame: BoardFrame, advantages: Tensor) -> Tensor:
    """[game]"""
    kind = _kinds(frame.layout.shapes, spreads.device)
    counts, squares = (
        torch.zeros_like(spreads).index_add_(0, kind[frame.game], values)
        for values in (torch.ones_like(advantages), advantages.square())
    )
    latest = (squares / counts.clamp(min=1)).sqrt() + _LEAST_SPREAD
    return spreads.lerp_(latest, _SPREAD_RATE * counts.clamp(max=1))[kind]


@functools.cache
def _kinds(shapes: tuple[tuple[int, int], ...], device: torch.device) -> Tensor:
    """[game] the index of its size among those in play."""
    return sent(device, np.unique(shapes, axis=0, return_inverse=True)[1])[0]
