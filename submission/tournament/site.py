"""The tournament's front page. It is built as a tree of elements, so a name can only be text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from string import Template
from urllib.parse import quote
from xml.etree.ElementTree import Element, tostring

from luxkit.arena.evaluation.games import GameRecord
from luxkit.arena.evaluation.series import Series
from luxkit.arena.text import counted, one_line
from luxkit.submission.tournament.games import page_of
from luxkit.submission.tournament.standings import Placing, Seated, games_by_entry, mean_score

SITE_FORMAT = 1
_OUTCOMES = {1: "won", 0.5: "tied", 0: "lost"}

_Content = Element | str
_Duels = Mapping[tuple[str, str], list[Seated]]
"""An entry's games against another, by their names."""


def front_page(series: Series, placings: list[Placing], forfeits: Mapping[str, str]) -> bytes:
    games, duels = games_by_entry(series), defaultdict(list)
    for name, seated in games.items():
        for game, team in seated:
            duels[name, game.a.name if game.b.name == name else game.b.name].append((game, team))
    body = _tag(
        "main",
        _tag("h1", "Lux AI tournament"),
        _tag("p", _about(series)),
        *_ratings(placings),
        *_forfeits(forfeits),
        *_cross_table(placings, duels),
        *_by_size(placings),
        *_failures(placings, games),
        *_games(placings, duels),
    )
    template = Template(Path(__file__).with_name("site.html").read_text("utf-8"))
    return template.substitute(
        format=SITE_FORMAT, body=tostring(body, "unicode", method="html")
    ).encode()


def _about(series: Series) -> str:
    seeds, clock = sorted({fixture.seed for fixture in series.fixtures}), series.clock
    return (
        f"{counted(len(series.pairings) * len(series.fixtures), 'game')}. Each pair played the "
        f"same {counted(len(seeds), 'map')} from both seats, with {clock.turn_seconds:g} s a turn "
        f"and a pool of {clock.overage:g} s. A win scores 100%, and a tie 50%."
    )


def _ratings(placings: list[Placing]) -> Iterator[Element]:
    def cells(p: Placing) -> list[_Content]:
        rating = f"{p.rating:+.0f}", f"{p.low:+.0f} to {p.high:+.0f}", f"{p.score:.1%}"
        return [_entry(p), *rating, *map(str, (p.wins, p.ties, p.losses, p.failures))]

    headers = "Entry", "Rating", "95% interval", "Score", "Won", "Tied", "Lost", "Failures"
    yield _tag("h2", "Ratings")
    yield _table(headers, map(cells, placings))
    yield _tag("p", "Ratings are Elo points above the average. A gap of 200 expects a 76% score.")


def _forfeits(forfeits: Mapping[str, str]) -> Iterator[Element]:
    if forfeits:
        yield _tag("h2", "Forfeits")
        lines = (_tag("li", _name(name), f": {diagnosis}") for name, diagnosis in forfeits.items())
        yield _tag("ul", *lines)


def _cross_table(placings: list[Placing], duels: _Duels) -> Iterator[Element]:
    def cell(row: int, column: int) -> _Content:
        if row == column:
            return "–"
        score = mean_score(duels[placings[row].name, placings[column].name])
        shade = f"background: hsl({210 if score > 0.5 else 25} 90% 55% / {abs(score - 0.5):.2f})"
        target = f"#games-{min(row, column)}-{max(row, column)}"
        return _tag(
            "a", f"{score:.0%}", href=target, style=shade, title=f"v {placings[column].name}"
        )

    places = range(len(placings))
    yield _tag("h2", "Cross-table")
    yield _table(
        ["Score against", *(str(column + 1) for column in places)],
        (
            [_entry(placings[row], row + 1), *(cell(row, column) for column in places)]
            for row in places
        ),
    )


def _by_size(placings: list[Placing]) -> Iterator[Element]:
    yield _tag("h2", "Score by map size")
    yield _table(
        ["Entry", *(f"{size}x{size}" for size in placings[0].by_size)],
        ([_entry(p), *(f"{score:.0%}" for score in p.by_size.values())] for p in placings),
    )


def _failures(placings: list[Placing], games: Mapping[str, list[Seated]]) -> Iterator[Element]:
    yield _tag("h2", "Failures")
    if not any(placing.failures for placing in placings):
        yield _tag("p", "No entry crashed or ran out of time.")
    for placing in filter(lambda placing: placing.failures, placings):
        title = _tag("summary", _name(placing.name), f": {counted(placing.failures, 'game')}")
        lines = [
            _tag("li", _link(game, str(failure), failure.turn), *_where(game, team))
            for game, team in games[placing.name]
            if (failure := game.result.failures[team])
        ]
        yield _tag("details", title, _tag("ul", *lines))


def _where(game: GameRecord, team: int) -> Iterator[_Content]:
    """Yield the game's opponent and map, its replay file, and the end of any stderr."""
    yield from (f", as team {team} against ", _name((game.a, game.b)[team ^ game.swapped ^ 1].name))
    yield from (f" on {_map(game)} (", _tag("a", "replay", href=quote(game.replay or "")), ")")
    if lines := game.stderr[team].strip().splitlines():
        yield _tag("code", lines[-1][:300])


def _games(placings: list[Placing], duels: _Duels) -> Iterator[Element]:
    yield _tag("h2", "Games")
    yield _tag("p", "Each gives the first-named entry's result and the city tiles at the end.")
    for row, first in enumerate(placings):
        for column, second in enumerate(placings[row + 1 :], start=row + 1):
            played = sorted(duels[first.name, second.name], key=lambda it: it[1])
            by_team = [[it for it in played if it[1] == team] for team in range(2)]
            yield _tag(
                "h3", _name(first.name), " v ", _name(second.name), id=f"games-{row}-{column}"
            )
            yield _table(
                ["Map", *(_map(game) for game, _ in by_team[0])],
                ([f"as team {team}", *(_result(*it) for it in by_team[team])] for team in range(2)),
            )


def _result(game: GameRecord, team: int) -> Element:
    outcome, tiles = _OUTCOMES[game.result.score(team)], game.result.tiles
    failed = ", failed" * bool(game.result.failures[team])
    link = _link(game, f"{outcome} {tiles[team]}–{tiles[1 - team]}{failed}")
    link.set("class", outcome)
    return link


def _map(game: GameRecord) -> str:
    return f"{game.result.size}x{game.result.size}, seed {game.result.seed}"


def _link(game: GameRecord, text: str, turn: int | None = None) -> Element:
    return _tag("a", text, href=quote(page_of(game)) + f"#{turn}" * bool(turn))


def _entry(placing: Placing, number: int | None = None) -> Element:
    return _tag("span", f"{number or placing.rank}. ", _name(placing.name), title=placing.name)


def _name(name: str) -> Element:
    """Keep a name that runs from right to left from reordering its neighbours."""
    return _tag("bdi", name)


def _table(headers: Sequence[str], rows: Iterable[Sequence[_Content]]) -> Element:
    head = _tag("tr", *(_tag("th", header) for header in headers))
    body = (_tag("tr", *(_tag("td", cell) for cell in row)) for row in rows)
    return _tag("div", _tag("table", head, *body))


def _tag(kind: str, *parts: _Content, **attributes: str) -> Element:
    element = Element(kind, attributes)
    for part in parts:
        if not isinstance(part, str):
            element.append(part)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + one_line(part)
        else:
            element.text = (element.text or "") + one_line(part)
    return element
