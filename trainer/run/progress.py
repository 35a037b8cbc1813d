"""What a run reports as it goes."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Phase = Literal["cloning", "warming up", "learning"]


class Figures(NamedTuple):
    """What one update shows, beside its loss."""

    largest_q: float = 0.0
    drift: float = 0.0


@dataclass
class Evaluation:
    """One point of a learning curve, for the averaged weights."""

    seconds: float
    turns: int
    games: int
    win_rate: float
    """Against the fixed opponent; a tie is a half."""
    tiles: float
    """Our city tiles at the end of those games."""
    against_best: float | None
    agreement: float | None
    """With held-out demonstrations."""
    largest_q: float

    def describe(self, opponent: str) -> str:
        parts = [f"win rate {self.win_rate:.0%} against {opponent} ({self.games} games)"]
        parts.append(f"{self.tiles:.1f} tiles")
        if self.against_best is not None:
            parts.append(f"{self.against_best:.0%} against its best")
        if self.agreement is not None:
            parts.append(f"{self.agreement:.1%} held-out agreement")
        return ", ".join(parts)

    @property
    def beats_best(self) -> bool:
        return self.against_best is None or self.against_best > 0.5


@dataclass
class Counters:
    seconds: float = 0.0
    steps: int = 0
    turns: int = 0
    largest_q: float = 0.0
    """The largest |Q| of the whole run."""
    rate_scale: float = 1.0
    """What the learning rate is multiplied by, to hold the policy's drift."""
    history: list[Evaluation] = field(default_factory=list)

    @property
    def turns_of_best(self) -> int:
        return max((point.turns for point in self.history if point.beats_best), default=0)


@dataclass
class Progress:
    phase: Phase
    done: float
    """The share of the budget that is spent."""
    seconds_left: float
    turns_per_second: float
    loss: float
    largest_q: float
    time_shares: dict[str, float]
    counters: Counters
    folder: str = ""
    opponent: str = ""
