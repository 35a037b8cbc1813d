"""Recorded play, and the replay buffer that holds it."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from arena.batch import Observation
from bot.actions import ACTIONS

_BITS = 1 << torch.arange(ACTIONS, dtype=torch.int32)


def unpack(bits: Tensor) -> Tensor:
    """[actor] bits -> [actor, action] booleans."""
    return bits[:, None] & _BITS != 0


def compact(rows: np.ndarray) -> Tensor:
    """Features as they are stored: in bfloat16, at half the memory."""
    return torch.from_numpy(rows).bfloat16()


@dataclass
class Frame:
    """Decisions and pieces of many positions. A seat is `2 * position + team`."""

    seat: Tensor
    legal: Tensor
    """The actions that have a row, as bits."""
    was_open: Tensor
    """Those that team-mates had left free."""
    action: Tensor
    rows: Tensor
    piece_seat: Tensor
    piece_weight: Tensor
    piece_rows: Tensor

    @classmethod
    def of(cls, seen: Observation, rows: Tensor, actions: np.ndarray, was_open: np.ndarray) -> Self:
        """`rows` is `compact(seen.rows)`."""
        return cls(
            seat=torch.tensor(seen.seat, dtype=torch.int64),
            legal=torch.tensor(seen.legal),
            was_open=torch.from_numpy(was_open),
            action=torch.tensor(actions, dtype=torch.int64),
            rows=rows,
            piece_seat=torch.tensor(seen.pieces.seat, dtype=torch.int64),
            piece_weight=torch.tensor(seen.pieces.weight, dtype=torch.float32),
            piece_rows=compact(seen.pieces.rows),
        )

    @classmethod
    def join(cls, frames: list[Self], positions_each: int) -> Self:
        """One frame, whose positions number on from one part to the next."""

        def joined(name: str) -> Tensor:
            parts = [getattr(frame, name) for frame in frames]
            if name.endswith("seat"):
                parts = [part + 2 * positions_each * index for index, part in enumerate(parts)]
            return torch.cat(parts)

        return cls(**{name: joined(name) for name in vars(frames[0])})

    def table(self, scores: Tensor) -> Tensor:
        """[row] -> [actor, action], with minus infinity for actions that were not open."""
        table = scores.new_full((len(self.legal), ACTIONS), -torch.inf)
        table = table.masked_scatter(unpack(self.legal), scores)
        return table.masked_fill(~unpack(self.was_open), -torch.inf)

    def split(self, groups: Sequence[Tensor]) -> list[Self]:
        """A frame for each group of actors. Pieces are not divided."""
        has_row = unpack(self.legal)
        row_of = has_row.flatten().cumsum(0).view_as(has_row) - 1
        return [
            replace(
                self,
                seat=self.seat[actors],
                legal=self.legal[actors],
                was_open=self.was_open[actors],
                action=self.action[actors],
                rows=self.rows.index_select(0, row_of[actors][has_row[actors]]),
            )
            for actors in groups
        ]

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for tensor in vars(self).values())


@dataclass
class Chunk:
    """Some turns of many games. Position `turn * games + game` is the state before that turn.

    The frame goes one turn past `reward` and `done`, which are [turn, game], to bootstrap from.
    """

    frame: Frame
    reward: Tensor
    done: Tensor

    @classmethod
    def of(cls, frames: list[Frame], rewards: list[np.ndarray], dones: list[np.ndarray]) -> Self:
        reward, done = torch.tensor(np.stack(rewards)).float(), torch.tensor(np.stack(dones))
        return cls(Frame.join(frames, reward.shape[1]), reward, done)

    @property
    def positions(self) -> int:
        return self.reward.numel() + self.reward.shape[1]


class ReplayBuffer:
    """The newest chunks, within a count and a size. It always keeps at least one."""

    def __init__(self, most_chunks: int, most_bytes: int) -> None:
        self._chunks: deque[Chunk] = deque(maxlen=max(most_chunks, 1))
        self._most_bytes = most_bytes

    def __len__(self) -> int:
        return len(self._chunks)

    def add(self, chunk: Chunk) -> None:
        self._chunks.append(chunk)
        while len(self) > 1 and sum(kept.frame.nbytes for kept in self._chunks) > self._most_bytes:
            self._chunks.popleft()

    def sample(self, rng: np.random.Generator) -> Chunk:
        return self._chunks[rng.integers(len(self))]
