"""A game's result in words."""

from collections.abc import Iterator, Sequence

from luxkit.arena.engine.result import Result
from luxkit.arena.replay import Replay
from luxkit.arena.text import counted, one_line

_EXAMPLES = 3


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


def describe_mistakes(replay: Replay) -> Iterator[str]:
    """A line for each team and reason that commands were rejected, with the first few of them."""
    alike: dict[tuple[int, str], list[str]] = {}
    for turn, team, command, reason in replay.mistakes:
        alike.setdefault((team, reason), []).append(f"'{command[:40]}' on turn {turn}")
    for (team, reason), each in sorted(alike.items(), key=lambda item: (item[0][0], -len(item[1]))):
        listed = ", ".join(each[:_EXAMPLES] + ["..."] * (len(each) > _EXAMPLES))
        count = counted(len(each), "command")
        yield one_line(f"{replay.names[team]} had {count} rejected: {reason} ({listed})")
