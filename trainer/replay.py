"""The replay buffer, which is filled and emptied a chunk of turns at a time."""

from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from luxkit.trainer.devices import to_device
from luxkit.trainer.frames import Frame
from luxkit.trainer.networks.interface import Network
from luxkit.trainer.q_values import QValues
from luxkit.trainer.settings import Settings
from luxkit.trainer.stopwatch import timed
from luxkit.trainer.targets import Transitions, n_step_rewards

_MIN_ERROR = 0.01


class PlayedTurn(NamedTuple):
    """One turn of every game."""

    frame: Frame
    reward: Tensor
    """[game, part]"""
    done: np.ndarray


class Chunk(NamedTuple):
    """Some turns of many games. Position `turn * games + game` is the state before that turn."""

    frame: Frame
    """It has the positions after the last turn too."""
    reward: Tensor
    """[turn, game, part]"""
    done: Tensor
    """[turn, game]"""
    recorded: QValues
    """By the network that played."""

    def discount(self, gammas: Tensor) -> Tensor:
        """[turn, game, part] from [part] discounts: 0 on the turn that ends a game."""
        return gammas * ~self.done[..., None]

    @property
    def nbytes(self) -> int:
        return self.frame.nbytes + self.reward.nbytes


class ReplayBuffer:
    """The newest chunks, within a count and a size. It keeps at least one."""

    def __init__(self, settings: Settings, max_bytes: int) -> None:
        self._settings, self._max_bytes = settings, max_bytes
        self._chunks: deque[Chunk] = deque(maxlen=max(settings.replay_chunks, 1))
        self._errors = np.ones(1)
        """The last TD error of each transition, oldest first."""

    def __len__(self) -> int:
        return len(self._chunks)

    @timed("replay")
    def add(self, turns: Sequence[PlayedTurn], last: Frame) -> Chunk:
        """Stores some turns in a row, and the positions after them, as one chunk."""
        frames, rewards, dones = zip(*turns, strict=True)
        oldest = self._chunks[0].frame if len(self) == self._chunks.maxlen else None
        frame = Frame.join([*frames, last], recycle=oldest)
        reward, (done,) = torch.stack(rewards), to_device(frame.device, np.stack(dones))
        chunk = Chunk(frame, reward, done, QValues(frame, self._settings.temperature))
        self._chunks.append(chunk)
        while len(self) > 1 and sum(each.nbytes for each in self._chunks) > self._max_bytes:
            self._chunks.popleft()
        # A new transition counts as the worst, so that it is soon drawn.
        unseen = np.full(chunk.done.numel(), self._errors.max())
        stored = sum(each.done.numel() for each in self._chunks)
        self._errors = np.concatenate([self._errors, unseen])[-stored:]
        return chunk

    @timed("replay")
    def sample(self, gammas: Tensor, rng: np.random.Generator) -> Transitions:
        """As many transitions as the newest chunk holds, discounted by [part] `gammas`.

        Lambda returns need unbroken turns, so they get a random chunk. Valid until the next `add`.
        """
        about = self._settings.temperature, len(self) == 1
        if self._settings.n_step:
            drawn, weights = self._draw(self._chunks[-1].done.numel(), rng)
            return Transitions(*self._gather(drawn, gammas), *about, drawn, weights)
        chunk = self._chunks[rng.integers(len(self))]
        frame, count = chunk.frame, chunk.done.numel()
        evenly = np.arange(count), np.ones(count, np.float32)
        known: dict[tuple[Network | None, Frame], QValues] = {(None, frame): chunk.recorded}
        return Transitions(
            frame, frame, chunk.reward, chunk.discount(gammas), *about, *evenly, known
        )

    def update_priorities(self, drawn: np.ndarray, td_errors: Tensor) -> None:
        if self._settings.priority:
            self._errors[drawn] = td_errors.abs().cpu().numpy() + _MIN_ERROR

    def _draw(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Places in the buffer, in order, and weights: even, or as in Schaul et al. (2016)."""
        stored, settings = len(self._errors), self._settings
        if not settings.priority:
            return np.sort(rng.choice(stored, count, replace=False)), np.ones(count, np.float32)
        chance = self._errors**settings.priority
        chance /= chance.sum()
        drawn = np.sort(rng.choice(stored, count, p=chance))
        weights = chance[drawn] ** -settings.priority_correction
        return drawn, (weights / weights.mean()).astype(np.float32)

    def _gather(self, drawn: np.ndarray, gammas: Tensor) -> tuple[Frame, Frame, Tensor, Tensor]:
        starts = np.cumsum([0, *(chunk.done.numel() for chunk in self._chunks)])
        spans = pairwise(np.searchsorted(drawn, starts).tolist())
        parts = [
            _n_step_transitions(chunk, drawn[first:last] - start, self._settings.n_step, gammas)
            for chunk, start, (first, last) in zip(self._chunks, starts, spans, strict=False)
            if first < last
        ]
        frames, next_frames, rewards, discounts = zip(*parts, strict=True)
        joined = Frame.join(frames), Frame.join(next_frames)
        return *joined, torch.cat(rewards)[None], torch.cat(discounts)[None]


def _n_step_transitions(
    chunk: Chunk, positions: np.ndarray, n: int, gammas: Tensor
) -> tuple[Frame, Frame, Tensor, Tensor]:
    """Return (s, s', r, discount) over n turns from each position, or up to the chunk's end."""
    turns, games = chunk.done.shape
    window = positions + games * np.arange(n)[:, None]
    inside = window < turns * games
    steps, counts = to_device(gammas.device, np.where(inside, window, 0), inside[..., None])
    reward = chunk.reward.flatten(0, 1)[steps] * counts
    discount = (gammas * ~chunk.done.flatten()[steps][..., None]).where(counts, 1.0)
    later = positions + games * inside.sum(axis=0)
    return chunk.frame.take(positions), chunk.frame.take(later), *n_step_rewards(reward, discount)
