"""The speed figures in the docs. Each part yields measurements as it makes them."""

from typing import NamedTuple


class Measurement(NamedTuple):
    name: str
    value: float
    unit: str
    official: float | None = None
    """The same figure for the official engine or referee, in the same run."""
