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
from luxkit.arena.env.decisions import Moves, Observation
from luxkit.bot.game.actions import ACTIONS, TILE
from luxkit.bot.game.state import STRIDE
from luxkit.bot.policy.choice import legal_mask
from luxkit.trainer.devices import CPU, copy_to, to_device

Indices = np.ndarray | slice
_TENSORS = ("rows", "piece_rows", "planes", "scores", "values")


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
    """A batch of positions. Each has its own number of actors, rows, pieces and cells.

    The tensors, which are nearly all of its bytes, stay on the network's device. The arrays say
    what belongs to whom, and stay with the processor.
    """

    shapes: np.ndarray
    """[position, 2] each map's height and width."""
    actors: Actors
    rows: Tensor
    """[row, feature] one for each legal action of each actor."""
    piece_seats: np.ndarray
    piece_weights: np.ndarray
    piece_rows: Tensor
    """These three are the columns of `Pieces`, and are empty unless they were observed."""
    planes: Tensor
    """[cell, plane], over positions, then y, then x. Empty unless they were asked for."""
    scores: Tensor
    """[row] the advantages by the network that played, before centring."""
    values: Tensor
    """[position, part] V by the network that played."""

    @classmethod
    def of(
        cls,
        seen: Observation,
        with_planes: bool,
        device: torch.device = CPU,
        precision: torch.dtype = torch.bfloat16,
    ) -> Self:
        """Every game of the observation, with its features rounded to that precision."""
        games, legal = seen.games, legal_mask(seen.legal)
        (y, x), undecided = np.divmod(actor_cells(seen), STRIDE), np.zeros_like(seen.legal)
        planes = draw_end_to_end(games, np.arange(len(games) if with_planes else 0))
        return cls(
            shapes=np.stack([games["height"], games["width"]], axis=1),
            actors=Actors(seen.seat, y - 1, x - 1, seen.actor >= TILE, legal, legal, undecided),
            rows=copy_to(device, torch.from_numpy(seen.rows), precision),
            piece_seats=seen.pieces.seat,
            piece_weights=seen.pieces.weight,
            piece_rows=copy_to(device, torch.from_numpy(seen.pieces.rows), precision),
            planes=to_device(device, planes)[0],
            scores=torch.empty(len(seen.rows), device=device),
            values=torch.empty(len(games), 0, device=device),
        )

    @property
    def device(self) -> torch.device:
        return self.rows.device

    def played(self, actions: np.ndarray, was_open: np.ndarray) -> Self:
        """Return the frame with the actions that were taken."""
        return replace(self, actors=self.actors._replace(action=actions, was_open=was_open))

    @classmethod
    def join(cls, frames: Sequence[Self], recycle: Self | None = None) -> Self:
        """One frame with the positions of all, in order.

        `recycle` is an earlier such frame that is no longer needed. Its memory is used again, as
        fresh memory costs more to touch than to fill.
        """
        first_seats = 2 * _starts(np.array([len(frame) for frame in frames]))
        actors, piece_seats = [], []
        for frame, first in zip(frames, first_seats.tolist(), strict=False):
            actors.append(frame.actors._replace(seat=frame.actors.seat + first))
            piece_seats.append(frame.piece_seats + first)

        def joined(name: str) -> Tensor:
            parts = [getattr(frame, name) for frame in frames]
            return _concatenated(parts, getattr(recycle, name)) if recycle else torch.cat(parts)

        return cls(
            shapes=np.concatenate([frame.shapes for frame in frames]),
            actors=Actors(*map(np.concatenate, zip(*actors, strict=True))),
            piece_seats=np.concatenate(piece_seats),
            piece_weights=np.concatenate([frame.piece_weights for frame in frames]),
            **{name: joined(name) for name in _TENSORS},
        )

    def take(self, positions: Indices, actions: np.ndarray | None = None) -> Self:
        """Those positions alone, in that order. A slice copies next to nothing.

        `actions` is an [actor, action] mask for their actors, of the only rows to keep.
        """
        (actors, actor_at), (pieces, piece_at), (rows, _), (cells, _) = (
            _entries(starts, positions) for starts in self._position_starts
        )
        its_actors = Actors(*(_take(column, actors) for column in self.actors))
        if actions is not None:
            rows = np.r_[rows][actions[its_actors.legal]]
            its_actors = its_actors._replace(legal=actions, was_open=its_actors.was_open & actions)
        return replace(
            self,
            shapes=self.shapes[positions],
            actors=its_actors._replace(seat=2 * actor_at + its_actors.seat % 2),
            rows=take_rows(self.rows, rows),
            piece_seats=2 * piece_at + self.piece_seats[pieces] % 2,
            piece_weights=self.piece_weights[pieces],
            piece_rows=take_rows(self.piece_rows, pieces),
            planes=take_rows(self.planes, cells),
            scores=take_rows(self.scores, rows),
            values=take_rows(self.values, positions),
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
        arrays = *self.actors, self.piece_seats, self.piece_weights
        return sum(each.nbytes for each in (*arrays, *(getattr(self, name) for name in _TENSORS)))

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
        pieces = np.searchsorted(self.piece_seats, first_seats)
        cells = _starts(self.shapes.prod(axis=1) * bool(len(self.planes)))
        return actors, pieces, np.searchsorted(self._slots, ACTIONS * actors), cells


class Turn(NamedTuple):
    """A turn of every game that has been decided and not yet played."""

    frame: Frame
    moves: Moves


def take_rows(tensor: Tensor, entries: Indices) -> Tensor:
    """`tensor[entries]`, without waiting for its device."""
    if isinstance(entries, slice):
        return tensor[entries]
    return tensor.index_select(0, to_device(tensor.device, entries)[0])


def _concatenated(parts: list[Tensor], old: Tensor) -> Tensor:
    size = sum(part.numel() for part in parts)
    if old.untyped_storage().nbytes() < size * old.itemsize:
        old = old.new_empty(size + size // 4)
    return torch.cat(parts, out=old[:0])  # An empty tensor grows into the memory behind it.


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
