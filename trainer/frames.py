"""Positions, and the actions taken in them, in the form that the networks learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import torch
from torch import Tensor

from luxkit.arena.env.decisions import Moves, Observation
from luxkit.bot.game.actions import ACTIONS
from luxkit.bot.policy.choice import legal_mask


@dataclass(eq=False)
class Frame:
    """Decisions and pieces of many positions. A seat is `2 * position + team`."""

    seat: Tensor
    legal: Tensor
    """[actor, action]: which actions have a row."""
    action: Tensor
    rows: Tensor
    scores: Tensor
    """What the online network made of each row as it played, or empty."""
    piece_seat: Tensor
    piece_weight: Tensor
    piece_rows: Tensor

    @classmethod
    def of(
        cls,
        seen: Observation,
        actions: np.ndarray,
        considered: np.ndarray,
        scores: np.ndarray | None = None,
    ) -> Self:
        """Keeps the rows of the `considered` [actor, action] pairs, for actors with two or more."""
        has_choice = np.count_nonzero(considered, axis=1) > 1
        kept = kept_rows(seen, considered)
        return cls(
            seat=torch.tensor(seen.seat[has_choice], dtype=torch.int64),
            legal=torch.from_numpy(considered[has_choice]),
            action=torch.tensor(actions[has_choice], dtype=torch.int64),
            rows=_compact(seen.rows.compress(kept, axis=0)),
            scores=torch.zeros(0) if scores is None else torch.from_numpy(scores[kept]),
            piece_seat=torch.tensor(seen.pieces.seat, dtype=torch.int64),
            piece_weight=torch.tensor(seen.pieces.weight, dtype=torch.float32),
            piece_rows=_compact(seen.pieces.rows),
        )

    @classmethod
    def join(
        cls, frames: Sequence[Self], first: Sequence[int], memory: Tensor | None = None
    ) -> Self:
        """One frame, in which each part's positions are numbered on from its entry in `first`.

        Its rows and then its pieces' rows fill `memory`, if that is given.
        """
        places = {}
        if memory is not None:
            split = sum(len(frame.rows) for frame in frames)
            places = {"rows": memory[:split], "piece_rows": memory[split:]}

        def joined(name: str) -> Tensor:
            parts = [getattr(frame, name) for frame in frames]
            if name.endswith("seat"):
                parts = [part + 2 * start for part, start in zip(parts, first, strict=True)]
            return torch.cat(parts, out=places.get(name))

        return cls(**{field.name: joined(field.name) for field in fields(cls)})

    def at(self, positions: Tensor) -> Self:
        """Those positions alone, numbered from 0. Seats must be in ascending order."""
        actors, seat = _select(self.seat, positions)
        pieces, piece_seat = _select(self.piece_seat, positions)
        return replace(
            self.split([actors])[0],
            seat=seat,
            piece_seat=piece_seat,
            piece_weight=self.piece_weight[pieces],
            piece_rows=self.piece_rows.index_select(0, pieces),
        )

    def split(self, groups: Sequence[Tensor]) -> list[Self]:
        """A frame for each group of actors, without the pieces."""
        counts, first_row = self.legal.sum(1), self.first_rows
        pieces = {name: all_[:0].clone() for name, all_ in vars(self).items() if "piece" in name}
        return [
            replace(
                self,
                seat=self.seat[actors],
                legal=self.legal[actors],
                action=self.action[actors],
                rows=self.rows.index_select(0, rows),
                scores=self.scores[rows] if len(self.scores) else self.scores,
                **pieces,
            )
            for actors in groups
            for rows, _ in [_ranges(first_row[actors], counts[actors])]
        ]

    def table(self, scores: Tensor) -> Tensor:
        """[row] -> [actor, action], with minus infinity for actions without a row."""
        table = scores.new_full((len(self.legal), ACTIONS), -torch.inf)
        return table.masked_scatter(self.legal, scores)

    @property
    def first_rows(self) -> Tensor:
        """[actor] where each one's rows begin."""
        counts = self.legal.sum(1)
        return counts.cumsum(0) - counts

    @property
    def sign(self) -> Tensor:
        """1 for team 0's actors, and -1 for team 1's."""
        return 1.0 - 2.0 * (self.seat % 2)

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for tensor in vars(self).values())


class Turn(NamedTuple):
    """A turn that has been decided and not yet played."""

    frame: Any
    """In the form that the network learns from."""
    moves: Moves


class Judgement(Protocol):
    """What a network made of an observation."""

    @property
    def advantages(self) -> np.ndarray: ...

    def frame(self, seen: Observation, actions: np.ndarray, was_open: np.ndarray) -> Any: ...


class RowJudgement(NamedTuple):
    advantages: np.ndarray

    def frame(self, seen: Observation, actions: np.ndarray, was_open: np.ndarray) -> Frame:
        return Frame.of(seen, actions, was_open, self.advantages)


def kept_rows(seen: Observation, considered: np.ndarray) -> np.ndarray:
    """[row] which of an observation's rows its frame has."""
    has_choice = np.count_nonzero(considered, axis=1) > 1
    return (considered & has_choice[:, None])[legal_mask(seen.legal)]


def _compact(rows: np.ndarray) -> Tensor:
    """Features as they are stored: in bfloat16, at half the memory."""
    return torch.from_numpy(rows).bfloat16()


def _select(seat: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
    """The entries of `seat` that belong to `positions`, and their new seats."""
    first, last = (torch.searchsorted(seat, 2 * positions + end) for end in (0, 2))
    entries, position = _ranges(first, last - first)
    return entries, 2 * position + seat[entries] % 2


def _ranges(starts: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """The ranges end to end, and for each entry the range that it is from."""
    origin = torch.repeat_interleave(lengths)
    return torch.arange(len(origin)) + (starts + lengths - lengths.cumsum(0))[origin], origin
