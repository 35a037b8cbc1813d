"""Sets two groups of games side by side, by map size, and says what differs beyond chance."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from luxkit.arena.review.habits import Habits
from luxkit.tui.report.document import Block, Heading, TextTable

Group = Sequence[tuple[int, Habits]]
"""Each game's map size, and one side's habits in it."""
ValuesBySize = dict[int, np.ndarray]
"""One measure's values in a group, by map size."""

_SIGNIFICANT = 2.0
"""Standard errors."""


def contrast(groups: Mapping[str, Group]) -> Iterator[Block]:
    """Yield the comparison of two groups of games, of which the second is the losses."""
    (label, others), (_, losses) = groups.items()
    sizes = sorted({size for group in groups.values() for size, _ in group})
    measures = [_measures(group, sizes) for group in (others, losses)]
    yield Heading(f"Losses compared with {label}")
    if others and losses:
        yield _findings(label, *measures)
    rows = [["Mean", "in", *(f"{size}x{size}" for size in sizes), "all"]]
    for name in measures[0]:
        for first_cell, group, measured in zip((name, ""), groups, measures, strict=True):
            parts = list(measured[name].values())
            rows.append([first_cell, group, *map(_mean, [*parts, np.concatenate(parts)])])
    yield TextTable(rows)


def _measures(group: Group, sizes: Sequence[int]) -> dict[str, ValuesBySize]:
    """Return each habit's values by map size.

    A turn that never came is left out of its mean, and counted in a measure of its own.
    """
    found: dict[str, ValuesBySize] = {}
    for at, field in enumerate(Habits._fields):
        name = field.replace("_", " ")
        values = {size: np.array([h[at] for its, h in group if its == size]) for size in sizes}
        found[name] = {size: each[~np.isnan(each)] for size, each in values.items()}
        if name.startswith("turn of"):
            never = {size: 100.0 * np.isnan(each) for size, each in values.items()}
            found[name.replace("turn of", "% without")] = never
    return found


def _findings(label: str, others: dict[str, ValuesBySize], losses: dict[str, ValuesBySize]) -> str:
    found = []
    for name in list(others)[1:]:  # Fewer final tiles are what losing means.
        gap, error = _difference(others[name], losses[name])
        if abs(gap) > _SIGNIFICANT * error:
            way = ("later", "earlier") if name.startswith("turn of") else ("more", "less")
            size = f"{abs(gap):,.{int(abs(gap) < 20)}f}"
            found.append((abs(gap) / error, f"{name}, {size} {way[gap < 0]}"))
    if not found:
        return f"Compared with {label} on the same map size, nothing differs by more than chance."
    listed = "; ".join(text for _, text in sorted(found, reverse=True))
    return f"Compared with {label} on the same map size, the clearest differences are: {listed}."


def _difference(others: ValuesBySize, losses: ValuesBySize) -> tuple[float, float]:
    """The losses' mean less the others', each map size against itself, and its standard error."""
    gaps, variances, weights = [], [], []
    for pair in zip(others.values(), losses.values(), strict=True):
        if min(map(len, pair)):
            gaps.append(pair[1].mean() - pair[0].mean())
            weights.append(1 / (1 / len(pair[0]) + 1 / len(pair[1])))
            variances.append(np.concatenate(pair).var(ddof=1) / weights[-1])
    if not weights:
        return 0.0, 0.0
    shares = np.array(weights) / sum(weights)
    return float(shares @ gaps), float(np.sqrt(shares**2 @ variances))


def _mean(values: np.ndarray) -> str:
    return f"{values.mean():,.{int(values.mean() < 10)}f}" if len(values) else "-"
