"""The games between two bots, and what they add up to."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from luxkit.arena.evaluation.games import GameRecord
from luxkit.arena.evaluation.statistics import Estimate, Sprt, elo, estimate, pair_scores
from luxkit.arena.match.bots import Bot
from luxkit.arena.match.referee import Fixture


@dataclass
class Pairing:
    a: Bot
    b: Bot
    fixtures: list[Fixture]
    """Each map from both seats, in order."""
    sprt: Sprt | None = None
    played: dict[Fixture, GameRecord] = field(default_factory=dict)
    reused: set[Fixture] = field(default_factory=set)
    """Those of `played` that an earlier evaluation stored."""
    _tested: int = 0
    _decision: tuple[str, int] | None = None

    def counted(self) -> list[GameRecord]:
        """The games that count: whole maps with no gap before them, up to a test's decision.

        Taking maps in their fixed order keeps short games, which finish first, from biasing this.
        """
        records, decision = self._unbroken(), self._decide()
        return records[: 2 * decision[1]] if decision else records

    def verdict(self) -> str | None:
        """The hypothesis that the sequential test accepted, if there is one and it has."""
        decision = self._decide()
        return decision[0] if decision else None

    def summary(self) -> dict[str, Any]:
        """Return the line of `luxkit eval --json`, from `a`'s side. Pairs are for `a` and `b`."""
        records = self.counted()
        overall, outcomes = estimate(_pair_scores(records)), Counter(r.score for r in records)
        sizes = sorted({record.result.size for record in records})
        by_size = {size: [r for r in records if r.result.size == size] for size in sizes}
        sides = [[(record, record.swapped ^ side) for record in records] for side in range(2)]
        return {
            "a": self.a.name,
            "b": self.b.name,
            **_scored(records),
            **_in_elo(overall),
            "reused": sum(record.fixture in self.reused for record in records),
            "wins": outcomes[1],
            "ties": outcomes[0.5],
            "losses": outcomes[0],
            "by_size": {size: _scored(some) for size, some in by_size.items()},
            "tiles": [sum(r.result.tiles[t] for r, t in side) / len(side) for side in sides],
            "failures": [sum(bool(r.result.failures[t]) for r, t in side) for side in sides],
            "rejected": [sum(r.rejected[t] for r, t in side) for side in sides],
            "mean_turn": [sum(r.mean_turn[t] for r, t in side) / len(side) for side in sides],
            "worst_turn": [max(r.worst_turn[t] for r, t in side) for side in sides],
            **({"sprt": self.verdict() or "undecided"} if self.sprt else {}),
        }

    def _decide(self) -> tuple[str, int] | None:
        if self.sprt and not self._decision:
            pairs = _pair_scores(self._unbroken())
            self._decision, self._tested = self.sprt.decide(pairs, self._tested), len(pairs)
        return self._decision

    def _unbroken(self) -> list[GameRecord]:
        records = []
        for fixture in self.fixtures:
            if fixture not in self.played:
                break
            records.append(self.played[fixture])
        return records[: len(records) // 2 * 2]


def _pair_scores(records: list[GameRecord]) -> list[float]:
    return pair_scores([record.score for record in records])


def _scored(records: list[GameRecord]) -> dict[str, float]:
    return {"games": len(records), **estimate(_pair_scores(records))._asdict()}


def _in_elo(scores: Estimate) -> dict[str, float | None]:
    """Return the score and its interval as Elo gaps.

    JSON has no infinity, so an unbounded gap is null.
    """
    gaps = zip(("elo", "elo_low", "elo_high"), map(elo, scores), strict=True)
    return {name: gap if math.isfinite(gap) else None for name, gap in gaps}
