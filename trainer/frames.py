"""Positions, and the actions taken in them, in the form that both networks read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from luxkit.arena.env.boards import actor_cells, draw_end_to_end
from luxkit.arena.env.decisions import Moves, Observation, Pieces
from luxkit.bot.game.actions import ACTIONS, TILE
from luxkit.bot.game.state import STRIDE
from luxkit.bot.policy.choice import legal_mask
from luxkit.trainer.networks.arithmetic import to_device

Indices = np.ndarray | slice


class Actors(NamedTuple):
    """The units and tiles that have a choice, in order of seat. A seat is `2 * position + team`."""

    seat: np.ndarray
    y: np.ndarray
    x: np.ndarray
    is_tile: np.ndarray
    legal: np.ndarray
    """[actor, action] the actions that have a row."""
    was_open: np.ndarray
    """[actor, action] those of them that no team-mate had claimed first."""
    action: np.ndarray


@dataclass(frozen=True, eq=False)
class Frame:
    """A batch of positions. Each has its own number of actors, rows, pieces and cells."""

    shapes: np.ndarray
    """[position, 2] each map's height and width."""
    actors: Actors
    rows: np.ndarray
    """[row, feature] one for each legal action of each actor. See `features` for the type."""
    pieces: Pieces
    """Empty unless they were observed."""
    planes: np.ndarray
    """[cell, plane], over positions, then y, then x. Empty unless they were asked for."""
    scores: np.ndarray
    """[row] the advantages by the network that played, before centring."""
    values: np.ndarray
    """[position, part] V by the network that played."""

    @classmethod
    def of(cls, seen: Observation, with_planes: bool) -> Self:
        """Every game of the observation, whose memory it shares until `stored` is called."""
        games, legal = seen.games, legal_mask(seen.legal)
        (y, x), undecided = np.divmod(actor_cells(seen), STRIDE), np.zeros_like(seen.legal)
        return cls(
            shapes=np.stack([games["height"], games["width"]], axis=1),
            actors=Actors(seen.seat, y - 1, x - 1, seen.actor >= TILE, legal, legal, undecided),
            rows=seen.rows,
            pieces=seen.pieces,
            planes=draw_end_to_end(games, np.arange(len(games))) if with_planes else _NO_PLANES,
            scores=np.zeros(len(seen.rows), np.float32),
            values=np.zeros((len(games), 0), np.float32),
        )

    def stored(self) -> Self:
        """A copy with memory of its own, in which the features are rounded to bfloat16."""
        pieces = self.pieces._replace(rows=_compact(self.pieces.rows))
        return replace(self, rows=_compact(self.rows), pieces=pieces)

    def played(self, actions: np.ndarray, was_open: np.ndarray) -> Self:
        """With the actions that were taken."""
        return replace(self, actors=self.actors._replace(action=actions, was_open=was_open))

    @classmethod
    def join(cls, frames: Sequence[Self], recycle: Self | None = None) -> Self:
        """One frame with the positions of all, in order.

        `recycle` is an earlier such frame that is no longer needed. Its memory is used again, as
        fresh memory costs more to touch than to fill.
        """
        first_seats = 2 * _starts(np.array([len(frame) for frame in frames]))
        actors, pieces = [], []
        for frame, first in zip(frames, first_seats.tolist(), strict=False):
            actors.append(frame.actors._replace(seat=frame.actors.seat + first))
            pieces.append(frame.pieces._replace(seat=frame.pieces.seat + first))
        return cls(
            shapes=np.concatenate([frame.shapes for frame in frames]),
            actors=Actors(*map(np.concatenate, zip(*actors, strict=True))),
            rows=_concatenated([frame.rows for frame in frames], recycle.rows if recycle else None),
            pieces=Pieces(*map(np.concatenate, zip(*pieces, strict=True))),
            planes=np.concatenate([frame.planes for frame in frames]),
            scores=np.concatenate([frame.scores for frame in frames]),
            values=np.concatenate([frame.values for frame in frames]),
        )

    def take(self, positions: Indices, actions: np.ndarray | None = None) -> Self:
        """Those positions alone, in that order. A slice copies next to nothing.

        `actions` is an [actor, action] mask for their actors, of the only rows to keep.
        """
        (actors, actor_at), (pieces, piece_at), (rows, _), (cells, _) = (
            _entries(starts, positions) for starts in self._position_starts
        )
        its_actors = Actors(*(_take(column, actors) for column in self.actors))
        its_pieces = Pieces(*(_take(column, pieces) for column in self.pieces))
        if actions is not None:
            rows = np.r_[rows][actions[its_actors.legal]]
            its_actors = its_actors._replace(legal=actions, was_open=its_actors.was_open & actions)
        return replace(
            self,
            shapes=self.shapes[positions],
            actors=its_actors._replace(seat=2 * actor_at + its_actors.seat % 2),
            rows=_take(self.rows, rows),
            pieces=its_pieces._replace(seat=2 * piece_at + its_pieces.seat % 2),
            planes=_take(self.planes, cells),
            scores=self.scores[rows],
            values=self.values[positions],
        )

    def split(self, most: int) -> list[Self]:
        """Frames of at most that many positions."""
        ends = [*range(0, len(self), most), len(self)]
        return [self.take(slice(*pair)) for pair in pairwise(ends)] if len(ends) > 2 else [self]

    def actors_at(self, positions: Indices) -> Indices:
        """The indices of the actors that `take` gives for those positions."""
        return _entries(self._position_starts[0], positions)[0]

    def table(self, scores: Tensor) -> Tensor:
        """[row] -> [actor, action], with minus infinity for the actions that were not open."""
        slots, closed = to_device(scores.device, self._slots, ~self.actors.was_open)
        table = scores.new_zeros(closed.numel()).scatter(0, slots, scores)
        return table.view(-1, ACTIONS).masked_fill(closed, -torch.inf)

    @cached_property
    def row_actors(self) -> np.ndarray:
        """[row] the actor that each is for."""
        return self._slots // ACTIONS

    @cached_property
    def row_actions(self) -> np.ndarray:
        """[row] the action that each is for."""
        return self._slots % ACTIONS

    @property
    def actor_positions(self) -> np.ndarray:
        return (self.actors.seat // 2).astype(np.int64)

    @property
    def signs(self) -> np.ndarray:
        """[actor] 1 for team 0, and -1 for team 1."""
        return (1 - 2 * (self.actors.seat % 2)).astype(np.float32)

    @property
    def nbytes(self) -> int:
        columns = *self.actors, self.rows, *self.pieces, self.planes, self.scores, self.values
        return sum(column.nbytes for column in columns)

    def __len__(self) -> int:
        return len(self.shapes)

    @cached_property
    def _slots(self) -> np.ndarray:
        return np.flatnonzero(self.actors.legal)

    @cached_property
    def _position_starts(self) -> tuple[np.ndarray, ...]:
        """[position + 1] where each one's actors, pieces, rows and cells begin."""
        first_seats = 2 * np.arange(len(self) + 1)
        actors = np.searchsorted(self.actors.seat, first_seats)
        pieces = np.searchsorted(self.pieces.seat, first_seats)
        cells = _starts(self.shapes.prod(axis=1) * bool(len(self.planes)))
        return actors, pieces, np.searchsorted(self._slots, ACTIONS * actors), cells


class Turn(NamedTuple):
    """A turn of every game that has been decided and not yet played."""

    frame: Frame
    moves: Moves


_NO_PLANES = np.zeros((0, 0), np.int8)


def features(rows: np.ndarray, device: torch.device) -> Tensor:
    """Rows as a tensor. Stored ones are bfloat16, which numpy holds as int16."""
    (tensor,) = to_device(device, rows)
    return tensor.view(torch.bfloat16) if rows.dtype == np.int16 else tensor


def _compact(rows: np.ndarray) -> np.ndarray:
    stored = np.empty(rows.shape, np.int16)
    torch.from_numpy(stored).view(torch.bfloat16).copy_(torch.from_numpy(rows))
    return stored


def _concatenated(parts: list[np.ndarray], old: np.ndarray | None) -> np.ndarray:
    count, memory = sum(map(len, parts)), None if old is None else old.base
    if memory is None or len(memory) < count:
        memory = np.empty((count + count // 4, *parts[0].shape[1:]), parts[0].dtype)
    return np.concatenate(parts, out=memory[:count])


def _starts(counts: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], counts.cumsum()])


def _entries(starts: np.ndarray, positions: Indices) -> tuple[Indices, np.ndarray]:
    """The entries that belong to `positions`, and for each the new number of its position."""
    counts = np.diff(starts)[positions]
    numbers = np.repeat(np.arange(len(counts)), counts)
    if isinstance(positions, slice):
        return slice(starts[positions.start], starts[positions.stop]), numbers
    return np.arange(len(numbers)) + (starts[positions] - _starts(counts)[:-1])[numbers], numbers


def _take(column: np.ndarray, entries: Indices) -> np.ndarray:
    return column[entries] if isinstance(entries, slice) else column.take(entries, axis=0)
