"""Adds up what cost a bot most over its games, and sets that beside dqn on the same maps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from luxkit.arena.errors import LuxkitError
from luxkit.arena.evaluation.games import GameRecord, same_bots
from luxkit.arena.match.bots import BUILT_IN_NAMES, Bot, find_bot
from luxkit.arena.match.referee import Fixture, Referee
from luxkit.arena.match.time_control import TimeControl
from luxkit.arena.replay.privacy import public_name
from luxkit.arena.replay.record import has_current_rules
from luxkit.arena.review.mistakes import Cause, MistakeKind, diagnose, tiles_text
from luxkit.arena.review.mistakes.flaws import WORDING
from luxkit.arena.text import counted
from luxkit.bot.game.constants import MAP_SIZES
from luxkit.tui.output.text import note
from luxkit.tui.report.document import Block, Heading, Item, TextTable
from luxkit.tui.report.survey import Side

REFERENCE, _DEFAULT_OPPONENT = "dqn", "rules"
"""The bot to compare with, and its opponent where the real one cannot be run again."""
_REFERENCE_GAMES, _CAUSES_NAMED = 6, 3


def costliest_causes(
    name: str, sides: Sequence[Side], scores: Mapping[float, int], whole: bool
) -> Iterator[Block]:
    """Name the causes that cost a bot most, and give a table of them all.

    `scores` counts all its games by their result, as `sides` may favour the rarer ones. With
    `whole`, the reference plays every map, and otherwise a few.
    """
    examined = [side.game.result.score(side.team) for side in sides]
    weights = [scores[score] / examined.count(score) for score in examined]
    overall = np.average([_tiles(side) for side in sides], axis=0, weights=weights)
    columns = {f"{name}, {counted(len(sides), 'game')}": overall}
    yield Heading(f"What cost {name} most")
    yield from (_advice(flaw, tiles, sides) for flaw, tiles in _costliest(overall[:-1]))
    compared, method = _comparison(name, _repeatable(sides, whole))
    yield (
        "Each cost is in tiles per game. The last row is not a cost, so a share is of all the "
        f"tiles that the bot might have had. {method}"
    )
    yield _table(columns | compared)


def costs_of(found: Sequence[Cause]) -> dict[MistakeKind, float]:
    """Return the tiles that every flaw cost, in the order of `MistakeKind`."""
    return dict.fromkeys(MistakeKind, 0.0) | {cause.flaw: cause.tiles for cause in found}


def _tiles(side: Side) -> list[float]:
    """Return what each flaw cost the bot in a game, and then its final tiles."""
    return [*costs_of(side.surveyed.causes[side.team]).values(), side.game.result.tiles[side.team]]


def _costliest(by_flaw: np.ndarray) -> list[tuple[MistakeKind, float]]:
    ranked = sorted(zip(MistakeKind, by_flaw.tolist(), strict=True), key=lambda pair: -pair[1])
    return [(flaw, tiles) for flaw, tiles in ranked[:_CAUSES_NAMED] if tiles >= 0.05]


def _advice(flaw: MistakeKind, tiles: float, sides: Sequence[Side]) -> Item:
    """Say how to fix a flaw, and where to watch it at its worst."""
    game, team, surveyed = max(
        sides, key=lambda side: costs_of(side.surveyed.causes[side.team])[flaw]
    )
    turn = next(cause.worst.turn for cause in surveyed.causes[team] if cause.flaw == flaw)
    text = f"{flaw.capitalize()}: about {tiles_text(tiles)} a game. {WORDING[flaw].fix}"
    return Item(f"{text} See turn {turn} of {game.name}.", surveyed.watch_command(turn))


def _repeatable(sides: Sequence[Side], whole: bool) -> list[Side]:
    """Choose games whose maps the reference can play, taking the sizes in turn."""
    by_map = {
        (result.seed, result.size, side.team): side
        for side in sides
        if (result := side.game.result).seed is not None
        and result.size == result.height
        and result.size in MAP_SIZES
    }
    found = list(by_map.values())
    sizes = [side.game.result.size for side in found]
    order = sorted(range(len(found)), key=lambda at: (sizes[:at].count(sizes[at]), sizes[at]))
    current = (found[at] for at in order if has_current_rules(found[at].surveyed.replay().rules))
    return list(islice(current, None if whole else _REFERENCE_GAMES))


def _comparison(name: str, sides: Sequence[Side]) -> tuple[dict[str, np.ndarray], str]:
    """Return the columns for the bot and the reference on some maps, and a sentence on them."""
    try:
        reference = find_bot(REFERENCE)
    except LuxkitError:
        return {}, f"There is no comparison, as {REFERENCE} was made for other features."
    if not sides or all(side.game.identities[side.team] == reference.digest for side in sides):
        return {}, ""
    note(f"Playing {REFERENCE} on {counted(len(sides), 'map')}, to compare...")
    opponents = [_opponent(side) for side in sides]
    theirs = [_in_its_place(reference, *each) for each in zip(opponents, sides, strict=True)]
    ours, played = np.mean([_tiles(side) for side in sides], axis=0), np.mean(theirs, axis=0)
    against = " and ".join(sorted({public_name(opponent.name) for opponent in opponents}))
    method = f"{REFERENCE} played in its place in {len(sides)} of the games, against {against}."
    gaps = _shares(ours)[:-1] - _shares(played)[:-1]
    if gaps[at := int(gaps.argmax())] > 0:
        method += (
            f" The widest gap is in {list(MistakeKind)[at]}: {_shares(ours)[at]:.0%} for {name}, "
            f"and {_shares(played)[at]:.0%} for {REFERENCE}."
        )
    return {f"{name}, those {len(sides)} games": ours, f"{REFERENCE}, same maps": played}, method


def _opponent(side: Side) -> Bot:
    """Find the bot's opponent if it is built in or an unchanged policy. No program is run."""
    game, rival = side.game, 1 - side.team
    name = game.teams[rival ^ game.first].name.removesuffix("#2")
    try:
        if isinstance(game.origin, GameRecord) and name not in BUILT_IN_NAMES:
            entrant = (game.origin.a, game.origin.b)[rival ^ game.first]
            return same_bots(replace(game.origin, a=entrant, b=entrant))[0]
        return find_bot(name if name in BUILT_IN_NAMES else _DEFAULT_OPPONENT)
    except LuxkitError:
        return find_bot(_DEFAULT_OPPONENT)


def _in_its_place(reference: Bot, opponent: Bot, side: Side) -> list[float]:
    """Play the reference in a bot's seat, and return its tiles as `_tiles` does."""
    result, bots = side.game.result, (reference, opponent)
    assert result.seed is not None
    fixture = Fixture(result.seed, result.size, swapped=bool(side.team))
    referee = Referee([bot.player(TimeControl()) for bot in bots], [fixture])
    referee.play()
    replay = referee.replay(0, [bot.name for bot in bots])
    diagnosis = diagnose(replay.states(), replay.rejections, replay.failures)
    return [*costs_of(diagnosis.causes[side.team]).values(), replay.result.tiles[side.team]]


def _shares(tiles: np.ndarray) -> np.ndarray:
    return tiles / np.maximum(tiles.sum(axis=0), 1e-9)


def _table(columns: Mapping[str, np.ndarray]) -> TextTable:
    labels, values = [*MistakeKind, "tiles kept to the end"], np.transpose(list(columns.values()))
    shares = _shares(values)
    order = [*(at for at in np.argsort(-values[:-1, 0], kind="stable") if values[at].any()), -1]
    rows = [
        [labels[at], *(f"{v:,.1f} ({s:.0%})" for v, s in zip(values[at], shares[at], strict=True))]
        for at in order
    ]
    return TextTable([["", *columns], *rows])
