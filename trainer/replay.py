"""The replay buffer, which is filled and emptied a chunk of turns at a time."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from luxkit.arena.env.batch import Outcome
from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.trainer.frames import Frame
from luxkit.trainer.q_values import Sample
from luxkit.trainer.run.stopwatch import timed
from luxkit.trainer.settings import Settings
from luxkit.trainer.targets import n_step_rewards


class Chunk:
    """Some turns of many games: a reward for each turn, and a frame before and after it."""

    def __init__(self, first: Any) -> None:
        self.frames, self.rewards, self.outcomes = [first], list[np.ndarray](), list[Outcome]()

    def add(self, reward: np.ndarray, outcome: Outcome, next_frame: Any) -> None:
        self.rewards.append(reward)
        self.outcomes.append(outcome)
        self.frames.append(next_frame)

    @property
    def dones(self) -> list[np.ndarray]:
        return [outcome.done for outcome in self.outcomes]


class _Stored(NamedTuple):
    span: range
    """Where its rows lie in the ring."""
    frame: Frame
    """Position `turn * games + game` is the state before that turn."""
    reward: Tensor
    discount: Tensor


class ReplayBuffer:
    """The newest chunks, within a count and one thread's share of a size. It keeps at least one.

    Their rows lie in one ring of memory, as fresh memory costs more to touch than to fill.
    """

    def __init__(self, settings: Settings, threads: int) -> None:
        self._settings = settings
        self._chunks: deque[_Stored] = deque(maxlen=max(settings.replay_chunks, 1))
        row_bytes = 2 * len(FEATURE_NAMES)
        self._ring = _new_ring(settings.replay_megabytes * 2**20 // threads // row_bytes)

    def __len__(self) -> int:
        return len(self._chunks)

    @timed("replay")
    def add(self, chunk: Chunk) -> None:
        span = self._make_room(sum(len(f.rows) + len(f.piece_rows) for f in chunk.frames))
        reward, done = (torch.from_numpy(np.stack(part)) for part in (chunk.rewards, chunk.dones))
        first = [turn * done.shape[1] for turn in range(len(chunk.frames))]
        frame = Frame.join(chunk.frames, first, self._ring[span.start : span.stop])
        self._chunks.append(_Stored(span, frame, reward.float(), self._settings.gamma * ~done))

    @timed("replay")
    def sample(self, rng: np.random.Generator) -> Sample:
        """Random transitions or, as lambda returns need unbroken turns, a random chunk.

        Valid until the next `add`.
        """
        if self._settings.n_step:
            parts = self._random_transitions(rng)
        else:
            _, frame, reward, discount = self._chunks[rng.integers(len(self))]
            parts = frame, frame, reward, discount
        return Sample(*parts, self._settings.temperature, is_fresh=len(self) == 1)

    def _random_transitions(self, rng: np.random.Generator) -> tuple[Frame, Frame, Tensor, Tensor]:
        """As many as the newest chunk holds, drawn evenly from the whole buffer."""
        sizes = [stored.reward.numel() for stored in self._chunks]
        drawn = torch.from_numpy(rng.permutation(sum(sizes)) < sizes[-1]).split(sizes)
        picks = [some.nonzero()[:, 0] for some in drawn]
        frames, next_frames, rewards, discounts = zip(
            *map(self._transitions, self._chunks, picks), strict=True
        )
        first = np.cumsum([0, *map(len, picks[:-1])]).tolist()
        joined = Frame.join(frames, first), Frame.join(next_frames, first)
        return *joined, torch.cat(rewards)[None], torch.cat(discounts)[None]

    def _transitions(self, stored: _Stored, picks: Tensor) -> tuple[Frame, Frame, Tensor, Tensor]:
        n, (turns, games) = self._settings.n_step, stored.reward.shape
        later = (picks // games + n).clamp(max=turns) * games + picks % games
        reward, discount = n_step_rewards(stored.reward, stored.discount, n)
        frames = stored.frame.at(picks), stored.frame.at(later)
        return *frames, reward.flatten()[picks], discount.flatten()[picks]

    def _make_room(self, rows: int) -> range:
        if rows > len(self._ring):
            self._ring = _new_ring(2 * rows)
            self._chunks.clear()
        start = self._chunks[-1].span.stop if self._chunks else 0
        if start + rows > len(self._ring) or all(c.span.start >= rows for c in self._chunks):
            start = 0
        while any(c.span.start < start + rows and start < c.span.stop for c in self._chunks):
            self._chunks.popleft()
        return range(start, start + rows)


def _new_ring(rows: int) -> Tensor:
    """From numpy, which asks for huge pages."""
    return torch.from_numpy(np.empty((rows, len(FEATURE_NAMES)), np.int16)).view(torch.bfloat16)
