"""The report on one bot's games: what sets its losses apart, and which to watch."""

import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from luxkit.arena.errors import LuxkitError
from luxkit.arena.replay.privacy import public_name
from luxkit.arena.review.habits import Habits
from luxkit.arena.review.page import Page
from luxkit.arena.review.recording import Recording
from luxkit.arena.review.review import Review
from luxkit.trainer.figures import Figure, Row, save_figures, save_rows
from luxkit.tui.report.contrast import contrast
from luxkit.tui.report.document import Heading, Item, Picture, Section, Table
from luxkit.tui.report.survey import Surveyed

_WORTH_WATCHING = 3


class Side(NamedTuple):
    game: Surveyed
    team: int

    @property
    def score(self) -> float:
        return self.game.result.score(self.team)

    @property
    def size(self) -> int:
        return self.game.result.size

    @property
    def habits(self) -> Habits:
        return self.game.habits[self.team]

    @property
    def chances(self) -> np.ndarray:
        return abs(self.team - self.game.forecasts.chance)


def games_section(games: Sequence[Surveyed], bot: str | None) -> Section:
    """`bot` is a name in the games; by default the most common."""
    name = _whose(games, bot)
    sides = [Side(game, team) for game in games for team in (0, 1) if game.names[team] == name]
    wins, losses = ([side for side in sides if side.score == score] for score in (1, 0))
    section = Section(f"The games of {name}", [_tally(sides)])
    section.files["games.csv"] = functools.partial(save_rows, rows=list(map(_row, sides)))
    if not losses:
        section.blocks.append(f"{name} lost none of these games. --bot takes another side.")
    if wins or losses:
        rivals = [Side(side.game, 1 - side.team) for side in losses]
        groups = {"wins": wins} if wins else {"opponents": rivals}
        measured = {
            label: [(side.size, side.habits) for side in each]
            for label, each in (groups | {"losses": losses}).items()
        }
        section.blocks += contrast(measured)
        figures = _chance_figures({"wins": wins, "losses": losses})
        section.blocks.append(Picture("games.png", "The chance to win, in wins and in losses"))
        section.files["games.png"] = functools.partial(save_figures, figures=figures)
    if losses:
        section.blocks += [Heading("Most worth watching"), *_worth_watching(losses, section)]
    return section


def _whose(games: Sequence[Surveyed], bot: str | None) -> str:
    names = Counter(game.names[team] for game in games for team in (game.first, 1 - game.first))
    if bot is None:
        return names.most_common(1)[0][0]
    for name, _ in names.most_common():
        if name.casefold() == public_name(bot.strip()).casefold():
            return name
    common = ", ".join(repr(name[:40]) for name, _ in names.most_common(8))
    raise LuxkitError(f"no game has a bot {bot!r}; choose --bot from {common}")


def _tally(sides: Sequence[Side]) -> Table:
    rows = [["Map", "Games", "Wins", "Losses", "Neither", "Failed"]]
    for size in [*sorted({side.size for side in sides}), None]:
        some = [side for side in sides if size in (side.size, None)]
        counts = [sum(side.score == score for side in some) for score in (1, 0, 0.5)]
        failed = sum(bool(side.game.result.failures[side.team]) for side in some)
        rows.append([f"{size}x{size}" if size else "all", *map(str, (len(some), *counts, failed))])
    return Table(rows)


def _row(side: Side) -> Row:
    game, habits = side.game, side.habits._asdict()
    return {
        "game": public_name(game.name),
        "seed": game.result.seed,
        "size": side.size,
        "team": side.team,
        "opponent": game.names[1 - side.team],
        "score": side.score,
        **{name: None if np.isnan(value) else int(value) for name, value in habits.items()},
    }


def _chance_figures(groups: dict[str, list[Side]]) -> list[Figure]:
    """A game that has ended keeps its last value."""
    turns = max((side.game.forecasts.turn for each in groups.values() for side in each), key=len)
    measures = {
        "Chance to win: median and quartiles": lambda side: side.chances,
        "Lead in city tiles": lambda side: (1 - 2 * side.team) * side.game.forecasts.lead,
    }
    figures = []
    for title, measure in measures.items():
        curves, bands = {}, {}
        for label, sides in groups.items():
            if values := [np.interp(turns, s.game.forecasts.turn, measure(s)) for s in sides]:
                low, middle, high = np.percentile(values, (25, 50, 75), axis=0).tolist()
                curves[label], bands[label] = (turns.tolist(), middle), (low, high)
        figures.append(Figure(title, "turn", curves, bands=bands))
    return figures


def _worth_watching(losses: Sequence[Side], section: Section) -> Iterator[Item]:
    """The losses that were nearest to being won, each at the swing that cost it most."""
    thrown = sorted(losses, key=lambda side: -side.chances.max())[:_WORTH_WATCHING]
    for number, (game, team) in enumerate(thrown, start=1):
        review = Review(Recording.of(game.replay())).whole()
        chances = abs(team - np.array(review.chances))
        turn = int(chances.argmax())
        text = f"{public_name(game.name)}: its chance was {chances[turn]:.0%} on turn {turn}."
        if against := [swing for swing in review.swings if swing.team == team]:
            swing = max(against, key=lambda each: (each.turn >= turn, each.before - each.after))
            turn, text = swing.turn, f"{text} On turn {swing.turn}, {swing.odds}: {swing.what}."
        page = f"game-{number}.html"
        section.files[page] = functools.partial(_save_page, review)
        command = game.watch and f"luxkit watch {game.watch} --turn {turn}"
        yield Item(text, command, f"{page}#{turn}")


def _save_page(review: Review, path: Path) -> None:
    Page.of(review.recording, review).save(path)
