"""An evaluation's results as tables."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from luxkit.arena.evaluation.pairing import Pairing
from luxkit.arena.evaluation.series import ratings
from luxkit.arena.evaluation.statistics import elo
from luxkit.arena.text import counted, one_line

Summary = dict[str, Any]


def duel_report(pairing: Pairing) -> Group:
    summary = pairing.summary()
    record = "{wins} won, {ties} tied, {losses} lost".format(**summary)
    record += f" ({summary['reused']:,} reused)" if summary["reused"] else ""
    heading = Text(one_line(f"{summary['a']} against {summary['b']}: {record}"), "bold")
    scores = _table("maps", "games", "score", "95% interval", "Elo", "95% interval")
    for size, part in summary["by_size"].items() if len(summary["by_size"]) > 1 else ():
        scores.add_row(f"{size}x{size}", *_score_cells(part))
    scores.add_row("all", *_score_cells(summary), style="bold")
    bots = _table("bot", "final tiles", "failures", "rejected", "mean turn", "worst turn")
    for side, name in enumerate((summary["a"], summary["b"])):
        counts = (f"{summary[key][side]:,}" for key in ("failures", "rejected"))
        times = (f"{1000 * summary[key][side]:,.1f} ms" for key in ("mean_turn", "worst_turn"))
        bots.add_row(Text(one_line(name)), f"{summary['tiles'][side]:.1f}", *counts, *times)
    notes = [Text(one_line(line)) for line in (*_failures(pairing), *_test_outcome(pairing))]
    return Group(heading, scores, "", bots, *notes, "")


def cross_table(summaries: list[Summary]) -> Group:
    rated = ratings(summaries)
    score = {(s["a"], s["b"]): s["score"] for s in summaries}
    score |= {(b, a): 1 - value for (a, b), value in score.items()}
    table = _table("bot", "rating", *(f"v {place}" for place in range(1, len(rated) + 1)))
    for place, (name, rating) in enumerate(rated.items(), start=1):
        cells = (f"{score[name, other]:.0%}" if (name, other) in score else "-" for other in rated)
        table.add_row(Text(f"{place} {one_line(name)}"), f"{rating:+.0f}", *cells)
    return Group(
        Text("Cross-table: each bot's Bradley-Terry rating in Elo points, and its scores", "bold"),
        table,
    )


def _table(first: str, *headers: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    table.add_column(first, overflow="fold")
    for header in headers:
        table.add_column(header, justify="right", no_wrap=True)
    return table


def _score_cells(part: Summary) -> list[str]:
    score, low, high = part["score"], part["low"], part["high"]
    in_elo = f"{elo(score):+.0f}", f"{elo(low):+.0f} to {elo(high):+.0f}"
    return [str(part["games"]), f"{score:.1%}", f"{low:.1%} to {high:.1%}", *in_elo]


def _failures(pairing: Pairing) -> Iterator[str]:
    """Each kind of failure, with its first example."""
    counts: Counter[tuple[str, str]] = Counter()
    examples: dict[tuple[str, str], str] = {}
    for record in pairing.counted():
        for team, failure in enumerate(record.result.failures):
            if failure:
                kind = (pairing.a, pairing.b)[team ^ record.swapped].name, failure.reason
                last_line = "".join(record.stderr[team].strip().splitlines()[-1:])[:200]
                counts[kind] += 1
                examples.setdefault(
                    kind, f"turn {failure.turn} of seed {record.result.seed}. {last_line}"
                )
    for (name, reason), count in counts.items():
        yield f"{name} {reason} in {counted(count, 'game')}, first on {examples[name, reason]}"


def _test_outcome(pairing: Pairing) -> Iterator[str]:
    if pairing.sprt:
        low, high = pairing.sprt.elo0, pairing.sprt.elo1
        yield {
            "H1": f"Sequential test: {pairing.a.name} is ahead by more than {low:g} Elo.",
            "H0": f"Sequential test: {pairing.a.name} is not ahead by as much as {high:g} Elo.",
            None: "Sequential test: undecided; repeat with a larger --maps to go on.",
        }[pairing.verdict()]
