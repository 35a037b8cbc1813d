"""What a tournament's games add up to, for each entry."""

import csv
import io
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from luxkit.arena.evaluation.games import GameRecord
from luxkit.arena.evaluation.series import Series, points_taken
from luxkit.arena.evaluation.statistics import bradley_terry, rating_margins
from luxkit.arena.replay.tables import as_text

Seated = tuple[GameRecord, int]
"""A game, and the team that an entry played in it."""


@dataclass(frozen=True)
class Placing:
    """An entry's line in the standings. `low` to `high` is the 95% interval of its rating."""

    rank: int
    name: str
    rating: float
    low: float
    high: float
    games: int
    score: float
    wins: int
    ties: int
    losses: int
    failures: int
    by_size: dict[int, float]


@dataclass(frozen=True, repr=False)
class Standings:
    placings: list[Placing]
    """The best first."""
    forfeits: dict[str, str]
    """The diagnosis of each entry that could not play."""
    site: Path
    reused: int
    """Games that an earlier run had stored."""

    def __repr__(self) -> str:
        places = ", ".join(f"{each.name!r} {each.rating:+.0f}" for each in self.placings)
        return f"<{places}; {len(self.forfeits)} forfeited; {self.site}>"


def games_by_entry(series: Series) -> dict[str, list[Seated]]:
    games: dict[str, list[Seated]] = {entry.name: [] for entry in series.bots}
    for pairing in series.pairings:
        for side, entry in enumerate((pairing.a, pairing.b)):
            games[entry.name] += [(game, side ^ game.swapped) for game in pairing.counted()]
    return games


def mean_score(games: list[Seated]) -> float:
    return sum(game.result.score(team) for game, team in games) / len(games)


def placings_of(series: Series) -> list[Placing]:
    """Rank the entries by rating. Those with equal ratings share a rank."""
    names, points = points_taken([pairing.summary() for pairing in series.pairings])
    ratings, games = bradley_terry(points).round(1) + 0.0, games_by_entry(series)
    rated = zip(names, ratings.tolist(), rating_margins(points, ratings).tolist(), strict=True)
    placings = [
        _placing(1 + int((ratings > rating).sum()), name, rating, margin, games[name])
        for name, rating, margin in rated
    ]
    return sorted(placings, key=lambda placing: placing.rank)


def as_csv(placings: list[Placing], forfeits: Mapping[str, str]) -> bytes:
    """Return the standings, with the byte-order mark by which Excel knows UTF-8."""
    rows: list[dict[str, object]] = []
    for placing in placings:
        row = vars(placing) | {f"score_{size}": it for size, it in placing.by_size.items()}
        del row["by_size"]
        rows.append({key: round(it, 4) if isinstance(it, float) else it for key, it in row.items()})
    rows += [{"name": name, "forfeit": diagnosis} for name, diagnosis in forfeits.items()]
    writer = csv.DictWriter(text := io.StringIO(), [*rows[0], "forfeit"])
    writer.writeheader()
    writer.writerows({key: as_text(cell) for key, cell in row.items()} for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _placing(rank: int, name: str, rating: float, margin: float, games: list[Seated]) -> Placing:
    outcomes = Counter(game.result.score(team) for game, team in games)
    sizes = sorted({game.result.size for game, _ in games})
    return Placing(
        rank,
        name,
        rating,
        low=round(rating - margin, 1),
        high=round(rating + margin, 1),
        games=len(games),
        score=mean_score(games),
        wins=outcomes[1],
        ties=outcomes[0.5],
        losses=outcomes[0],
        failures=sum(bool(game.result.failures[team]) for game, team in games),
        by_size={s: mean_score([it for it in games if it[0].result.size == s]) for s in sizes},
    )
