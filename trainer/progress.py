"""What a run reports as it goes."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

Phase = Literal["cloning", "warming up", "learning"]
_SHARE_PER_POINT = 0.01


@dataclass
class EvaluationPoint:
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
    lead: float | None = None
    """Our tiles less the opponent's. Runs of format 1 did not keep it."""
    slope: float | None = None
    """Of the real effect of actions on their advantages, since the evaluation before."""
    slope_margin: float | None = None
    """Half of its 95% interval."""

    def describe(self, opponent: str) -> str:
        parts = [f"win rate {self.win_rate:.0%} against {opponent} ({self.games} games)"]
        parts.append(f"{self.tiles:.1f} city tiles at the end")
        if self.against_best is not None:
            parts.append(f"win rate {self.against_best:.0%} against the run's best policy so far")
        if self.agreement is not None:
            parts.append(
                f"picks the recorded move {self.agreement:.1%} of the time in unseen games"
            )
        return "; ".join(parts)

    @property
    def beats_best(self) -> bool:
        return self.against_best is None or self.against_best > 0.5


class StepMetrics(NamedTuple):
    """One step of training. What it did not measure is NaN."""

    seconds: float
    turns: float
    imitation_loss: float
    loss: float
    largest_q: float
    tiles: float
    """Those that a team holds in the training games, which are at all stages."""


@dataclass
class Counters:
    seconds: float = 0.0
    steps: int = 0
    turns: int = 0
    largest_q: float = 0.0
    """The largest |Q| of the whole run."""
    reached: float = 0.0
    """The largest share of a budget that was ever spent. Raising the budget does not lower it."""
    lineage: list[str] = field(default_factory=list)
    """Sentences on what the run began from."""
    source: str = ""
    """A digest of the demonstrations or the teacher, which must not change."""
    slope_sums: list[float] = field(default_factory=list)
    """The `SlopeSums` since the last evaluation."""
    slope_of_best: float | None = None
    history: list[EvaluationPoint] = field(default_factory=list)
    curve: list[list[float]] = field(default_factory=list)
    """Means of `StepMetrics`s, each followed by how many steps it stands for."""

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Self:
        counters = cls(**{name: stored[name] for name in vars(cls())})
        counters.history = [EvaluationPoint(**point) for point in stored["history"]]
        return counters

    def add_to_curve(self, sample: StepMetrics) -> None:
        """Add a step's metrics to the curve.

        Later points stand for more steps, so that even a long run has few.
        """
        if self.curve and self.curve[-1][-1] < self.steps * _SHARE_PER_POINT - 1:
            *old, count = self.curve[-1]
            if list(map(math.isnan, old)) == list(map(math.isnan, sample)):
                means = (a + (b - a) / (count + 1) for a, b in zip(old, sample, strict=True))
                self.curve[-1] = [*means, count + 1]
                return
        self.curve.append([*sample, 1])

    def samples(self) -> list[StepMetrics]:
        return [StepMetrics(*point[:-1]) for point in self.curve]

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
