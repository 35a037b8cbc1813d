"""The report on one bot's games: what sets its losses apart, and which to watch."""

import functools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from luxkit.arena.review.findings import main_causes
from luxkit.arena.review.page import Page
from luxkit.arena.review.recording import Recording
from luxkit.arena.review.review import Review
from luxkit.trainer.figures import Figure, Row, save_figures, save_rows
from luxkit.tui.report.causes import costliest_causes, costs_of
from luxkit.tui.report.contrast import contrast
from luxkit.tui.report.document import Heading, Item, Picture, Section, TextTable
from luxkit.tui.report.sources import Games, ListedGame
from luxkit.tui.report.survey import Side, Surveyed

_WORTH_WATCHING, _VERSIONS_LISTED = 3, 8


def games_section(
    games: Games, identity: str, surveyed: Mapping[ListedGame, Surveyed], whole: bool = False
) -> Section:
    """Tally all the games of one version of a bot, and explain those that were examined.

    `whole` is as in `costliest_causes`.
    """
    labels, name = games.roster.labels, games.roster.labels[identity]
    teams = {g: g.identities.index(identity) for g in games.all if identity in g.identities}
    section = Section(f"The games of {name}", [_tally(teams)])
    rows = [_row(game, team, labels, surveyed.get(game)) for game, team in teams.items()]
    section.files["games.csv"] = functools.partial(save_rows, rows=rows)
    if others := games.roster.other_versions(identity):
        listed = ", ".join(others[:_VERSIONS_LISTED])
        section.blocks.append(f"Other versions had its name, and --bot can select them: {listed}.")
    if all(game.result.score(team) for game, team in teams.items()):
        section.blocks.append(f"{name} lost none of these games. Use --bot to look at another bot.")
    sides = [Side(game, team, surveyed[game]) for game, team in teams.items() if game in surveyed]
    wins, losses = ([s for s in sides if s.game.result.score(s.team) == score] for score in (1, 0))
    if sides:
        scores = Counter(game.result.score(team) for game, team in teams.items())
        section.blocks += costliest_causes(name, sides, scores, whole)
    if wins or losses:
        _compare(wins, losses, section)
    if losses:
        section.blocks += [Heading("Most worth watching"), *_worth_watching(losses, section)]
    return section


def _compare(wins: list[Side], losses: list[Side], section: Section) -> None:
    """Set the losses beside the wins or, if there are none, beside the opponents."""
    rivals = [side._replace(team=1 - side.team) for side in losses]
    groups = {"wins": wins} if wins else {"opponents": rivals}
    measured = {
        label: [(side.game.result.size, side.surveyed.habits[side.team]) for side in each]
        for label, each in (groups | {"losses": losses}).items()
    }
    section.blocks += contrast(measured)
    figures = _chance_figures({"wins": wins, "losses": losses})
    section.blocks.append(Picture("games.png", "The chance to win, in wins and in losses"))
    section.files["games.png"] = functools.partial(save_figures, figures=figures)


def _tally(teams: Mapping[ListedGame, int]) -> TextTable:
    rows = [["Map", "Games", "Wins", "Losses", "Neither", "Failed"]]
    for size in [*sorted({game.result.size for game in teams}), None]:
        some = [(g.result, team) for g, team in teams.items() if size in (g.result.size, None)]
        scores = Counter(result.score(team) for result, team in some)
        failed = sum(bool(result.failures[team]) for result, team in some)
        counts = len(some), scores[1], scores[0], scores[0.5], failed
        rows.append([f"{size}x{size}" if size else "all", *map(str, counts)])
    return TextTable(rows)


def _row(game: ListedGame, team: int, labels: Mapping[str, str], surveyed: Surveyed | None) -> Row:
    """Describe a game. One that was not examined has no habits and costs."""
    costs = costs_of(surveyed.causes[team]) if surveyed else {}
    habits = surveyed.habits[team]._asdict() if surveyed else {}
    return {
        "game": game.name,
        "seed": game.result.seed,
        "size": game.result.size,
        "team": team,
        "opponent": labels[game.identities[1 - team]],
        "score": game.result.score(team),
        "final_tiles": game.result.tiles[team],
        **{name: None if np.isnan(value) else int(value) for name, value in habits.items()},
        **{f"cost_{flaw}".replace(" ", "_"): round(tiles, 1) for flaw, tiles in costs.items()},
    }


def _chance_figures(groups: dict[str, list[Side]]) -> list[Figure]:
    """Draw the chance and the lead. A game that has ended keeps its last value."""
    turns = max(
        (side.surveyed.forecasts.turn for each in groups.values() for side in each), key=len
    )
    measures = {
        "Chance to win: median and quartiles": lambda side: side.chances,
        "Lead in city tiles": lambda side: (1 - 2 * side.team) * side.surveyed.forecasts.lead,
    }
    figures = []
    for title, measure in measures.items():
        curves, bands = {}, {}
        for label, sides in groups.items():
            if values := [np.interp(turns, s.surveyed.forecasts.turn, measure(s)) for s in sides]:
                low, middle, high = np.percentile(values, (25, 50, 75), axis=0).tolist()
                curves[label], bands[label] = (turns.tolist(), middle), (low, high)
        figures.append(Figure(title, "turn", curves, bands=bands))
    return figures


def _worth_watching(losses: Sequence[Side], section: Section) -> Iterator[Item]:
    """List the losses that were nearest to being won, each at the swing that cost most."""
    thrown = sorted(losses, key=lambda side: -side.chances.max())[:_WORTH_WATCHING]
    for number, (game, team, surveyed) in enumerate(thrown, start=1):
        review = Review(Recording.of(surveyed.replay())).whole()
        chances = abs(team - np.array(review.chances))
        turn, name = int(chances.argmax()), review.recording.team_names[team]
        text = f"{game.name}: {name} had a {chances[turn]:.0%} chance on turn {turn}."
        if against := [swing for swing in review.swings if swing.team == team]:
            swing = max(against, key=lambda each: (each.turn >= turn, each.before - each.after))
            turn, text = swing.turn, f"{text} On turn {swing.turn}, {swing.odds}: {swing.what}."
        if causes := main_causes(review.recording)[team]:
            text += f" Over the game, {causes[0].text}."
        page = f"game-{number}.html"
        section.files[page] = functools.partial(_save_page, review)
        yield Item(text, surveyed.watch_command(turn), f"{page}#{turn}")


def _save_page(review: Review, path: Path) -> None:
    Page.of(review.recording, review).save(path)
