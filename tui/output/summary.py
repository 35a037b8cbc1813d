"""A game's result in words."""

from collections.abc import Sequence

from luxkit.arena.match.results import Result
from luxkit.tui.output.text import one_line


def verdict(result: Result, names: Sequence[str]) -> str:
    if result.winner is not None:
        return one_line(f"{names[result.winner]} (team {result.winner}) wins")
    if all(result.failures):
        return "both bots failed"
    return "a tie" if result.finished else "no result"


def describe(result: Result, names: Sequence[str]) -> str:
    parts = [
        f"{names[0]} v {names[1]}: {verdict(result, names)}",
        "tiles {}-{}, units {}-{}".format(*result.tiles, *result.units),
        f"{result.size}x{result.height}, seed {result.seed}, {result.turns} turns",
    ]
    parts += [
        f"{name} {failure}" for name, failure in zip(names, result.failures, strict=True) if failure
    ]
    return one_line("; ".join(parts if result.finished else [*parts, "unfinished"]))
