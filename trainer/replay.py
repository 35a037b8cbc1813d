"""The replay buffer, which is filled and emptied a chunk of turns at a time."""

from collections import deque
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from luxkit.arena.env.batch import Outcome
from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.trainer.frames import Frame
from luxkit.trainer.networks.rows import Minibatch
from luxkit.trainer.q_values import Sample
from luxkit.trainer.run.stopwatch import timed
from luxkit.trainer.settings import Settings
from luxkit.trainer.targets import n_step_rewards

_LEAST_ERROR = 0.01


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
        self._errors = torch.ones(1)
        """The last TD error of each transition, oldest first."""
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
        # A new transition counts as the worst, so that it is soon drawn.
        unseen = torch.full((reward.numel(),), self._errors.max().item())
        stored = sum(each.reward.numel() for each in self._chunks)
        self._errors = torch.cat([self._errors, unseen])[-stored:]

    @timed("replay")
    def sample(self, rng: np.random.Generator) -> Sample:
        """As many transitions as the newest chunk holds. Valid until the next `add`.

        Lambda returns need unbroken turns, so they get a random chunk.
        """
        temperature, is_fresh = self._settings.temperature, len(self) == 1
        if not self._settings.n_step:
            _, frame, reward, discount = self._chunks[rng.integers(len(self))]
            return Sample(frame, frame, reward, discount, temperature, is_fresh)
        drawn, weights = self._draw(self._chunks[-1].reward.numel(), rng)
        return Sample(*self._gather(drawn), temperature, is_fresh, drawn, weights)

    def update_priorities(self, q: Tensor, batch: Minibatch) -> None:
        if self._settings.priority:
            errors = (q.detach() - batch.targets).abs().cpu()
            self._errors[batch.drawn.cpu()] = errors + _LEAST_ERROR

    def _draw(self, count: int, rng: np.random.Generator) -> tuple[Tensor, Tensor | None]:
        """Places in the buffer, in order: drawn evenly, or as Schaul et al. (2016) do."""
        stored, settings = len(self._errors), self._settings
        if not settings.priority:
            return torch.from_numpy(np.sort(rng.choice(stored, count, replace=False))), None
        chance = self._errors.double() ** settings.priority
        chance /= chance.sum()
        drawn = torch.from_numpy(np.sort(rng.choice(stored, count, p=chance.numpy())))
        weights = chance[drawn] ** -settings.priority_correction
        return drawn, (weights / weights.mean()).float()

    def _gather(self, drawn: Tensor) -> tuple[Frame, Frame, Tensor, Tensor]:
        starts = np.cumsum([0, *(stored.reward.numel() for stored in self._chunks)]).tolist()
        first = np.searchsorted(drawn.numpy(), starts).tolist()
        picks = (drawn[a:b] - start for (a, b), start in zip(pairwise(first), starts, strict=False))
        frames, next_frames, rewards, discounts = zip(
            *map(self._transitions, self._chunks, picks), strict=True
        )
        joined = Frame.join(frames, first[:-1]), Frame.join(next_frames, first[:-1])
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
