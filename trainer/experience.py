"""Recorded play, and the replay buffer that holds it."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from luxkit.arena.env.batch import Outcome
from luxkit.arena.env.decisions import Observation
from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.game.actions import ACTIONS
from luxkit.bot.policy.choice import legal_mask
from luxkit.trainer.reward import reward
from luxkit.trainer.settings import Settings


def _compact(rows: np.ndarray) -> Tensor:
    """Features as they are stored: in bfloat16, at half the memory."""
    return torch.from_numpy(rows).bfloat16()


@dataclass
class Frame:
    """Decisions and pieces of many positions. A seat is `2 * position + team`."""

    seat: Tensor
    legal: Tensor
    """[actor, action]: which actions have a row."""
    action: Tensor
    rows: Tensor
    scores: Tensor
    """What the learner made of each row as it played. Empty for recorded games."""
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
        kept_rows = (considered & has_choice[:, None])[legal_mask(seen.legal)]
        return cls(
            seat=torch.tensor(seen.seat[has_choice], dtype=torch.int64),
            legal=torch.from_numpy(considered[has_choice]),
            action=torch.tensor(actions[has_choice], dtype=torch.int64),
            rows=_compact(seen.rows.compress(kept_rows, axis=0)),
            scores=torch.zeros(0) if scores is None else torch.from_numpy(scores[kept_rows]),
            piece_seat=torch.tensor(seen.pieces.seat, dtype=torch.int64),
            piece_weight=torch.tensor(seen.pieces.weight, dtype=torch.float32),
            piece_rows=_compact(seen.pieces.rows),
        )

    @classmethod
    def join(
        cls, frames: list[Self], positions_each: int = 0, memory: Tensor | None = None
    ) -> Self:
        """One frame, whose positions number on from one part to the next.

        Its rows and then its pieces' rows fill `memory`, if that is given.
        """
        places = {}
        if memory is not None:
            split = sum(len(frame.rows) for frame in frames)
            places = {"rows": memory[:split], "piece_rows": memory[split:]}

        def joined(name: str) -> Tensor:
            parts = [getattr(frame, name) for frame in frames]
            if name.endswith("seat"):
                parts = [part + 2 * positions_each * index for index, part in enumerate(parts)]
            return torch.cat(parts, out=places.get(name))

        return cls(**{name: joined(name) for name in vars(frames[0])})

    def table(self, scores: Tensor) -> Tensor:
        """[row] -> [actor, action], with minus infinity for actions without a row."""
        table = scores.new_full((len(self.legal), ACTIONS), -torch.inf)
        return table.masked_scatter(self.legal, scores)

    def split(self, groups: Sequence[Tensor]) -> list[Self]:
        """A frame for each group of actors, without the pieces."""
        row_of = self.legal.flatten().cumsum(0).view_as(self.legal) - 1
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
            for rows in [row_of[actors][self.legal[actors]]]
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

    @property
    def positions(self) -> int:
        return self.reward.numel() + self.reward.shape[1]


class Rollout(NamedTuple):
    """A chunk as it is played: one entry a turn, and one more frame."""

    frames: list[Frame]
    rewards: list[np.ndarray]
    dones: list[np.ndarray]

    def add(self, outcome: Outcome, next_frame: Frame, settings: Settings) -> None:
        self.rewards.append(reward(outcome, settings))
        self.dones.append(outcome.done)
        self.frames.append(next_frame)


class ReplayBuffer:
    """The newest chunks, within a count and a size. It always keeps at least one.

    Their rows lie in one ring of memory, as fresh memory costs more to touch than to fill.
    """

    def __init__(self, most_chunks: int, most_bytes: int) -> None:
        self._chunks: deque[tuple[range, Chunk]] = deque(maxlen=max(most_chunks, 1))
        self._ring = _new_ring(most_bytes // (2 * len(FEATURE_NAMES)))

    def __len__(self) -> int:
        return len(self._chunks)

    def add(self, rollout: Rollout) -> None:
        span = self._make_room(sum(len(f.rows) + len(f.piece_rows) for f in rollout.frames))
        rewards, done = (torch.from_numpy(np.stack(part)) for part in rollout[1:])
        frame = Frame.join(rollout.frames, done.shape[1], self._ring[span.start : span.stop])
        self._chunks.append((span, Chunk(frame, rewards.float(), done)))

    def sample(self, rng: np.random.Generator) -> Chunk:
        """Valid until the next `add`."""
        return self._chunks[rng.integers(len(self))][1]

    def _make_room(self, rows: int) -> range:
        if rows > len(self._ring):
            self._ring = _new_ring(2 * rows)
            self._chunks.clear()
        start = self._chunks[-1][0].stop if self._chunks else 0
        if start + rows > len(self._ring) or all(span.start >= rows for span, _ in self._chunks):
            start = 0
        while any(span.start < start + rows and start < span.stop for span, _ in self._chunks):
            self._chunks.popleft()
        return range(start, start + rows)


def _new_ring(rows: int) -> Tensor:
    """From numpy, which asks for huge pages."""
    return torch.from_numpy(np.empty((rows, len(FEATURE_NAMES)), np.int16)).view(torch.bfloat16)
