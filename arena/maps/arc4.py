"""The random numbers behind official maps: RC4 read as doubles, as npm's `seedrandom` does."""

from dataclasses import dataclass

import numpy as np

from luxkit.bot.game.record import ints

_DROPPED_BYTES = 256


@dataclass
class Arc4:
    box: list[int] = ints(256)
    i: int = ints()
    j: int = ints()


def reseed(rng: Arc4, key: np.ndarray) -> None:
    """Start the generator from a key of 1 to 256 bytes."""
    for i in range(256):
        rng.box[i] = i
    j = 0
    for i in range(256):
        j = (j + rng.box[i] + key[i % len(key)]) & 255
        rng.box[i], rng.box[j] = rng.box[j], rng.box[i]
    rng.i = rng.j = 0
    for _ in range(_DROPPED_BYTES):
        _byte(rng)


def uniform(rng: Arc4) -> float:
    """A fraction in [0, 1): bytes are read until there are 53 significant bits, and cut to 53."""
    bits, scale = 0, 1.0
    while bits < 1 << 52:
        bits = bits << 8 | _byte(rng)
        scale /= 256
    while bits >= 1 << 53:
        bits >>= 1
        scale *= 2
    return bits * scale


def below(rng: Arc4, limit: float) -> int:
    return int(uniform(rng) * limit)


def _byte(rng: Arc4) -> int:
    i = (rng.i + 1) & 255
    first = rng.box[i]
    j = (rng.j + first) & 255
    second = rng.box[j]
    rng.box[i], rng.box[j], rng.i, rng.j = second, first, i, j
    return rng.box[(first + second) & 255]
