"""The text of the score and inspector panels. Bots' words go in as plain text, never as markup."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
from rich.cells import set_cell_size
from rich.table import Table
from rich.text import Text

from luxkit.arena.replay.privacy import shortest_name
from luxkit.arena.review import facts, palette
from luxkit.arena.review.advisers import Adviser
from luxkit.arena.review.findings import ReviewItem
from luxkit.arena.review.insight import Opinion
from luxkit.arena.review.recording import Recording
from luxkit.arena.review.scene import Label
from luxkit.arena.text import one_line
from luxkit.bot.game.actions import (
    ACTION_NAMES,
    ACTIONS,
    BUILD,
    DO_PILLAGE,
    DO_RESEARCH,
    FIRST_MOVE,
    STAY,
    TILE,
)
from luxkit.bot.game.census import shortfall_tonight
from luxkit.bot.game.constants import COAL, NO_RESOURCE, RESEARCH_NEEDED, RESOURCE_NAMES, URANIUM
from luxkit.bot.game.state import (
    Game,
    cell_at,
    is_city,
    is_night,
)
from luxkit.tui.watch.playhead import Playhead

_UNIT_ACTIONS = (
    STAY,
    *range(FIRST_MOVE, ACTIONS, 2),
    BUILD,
    DO_PILLAGE,
    *range(FIRST_MOVE + 1, ACTIONS, 2),
)
_MAX_LABELS = 3
_TILE_ACTIONS = (STAY, *range(DO_RESEARCH, FIRST_MOVE))


def status_line(recording: Recording, turn: int, playback: str) -> Text:
    text = Text(no_wrap=True).append(f"Turn {turn}/{recording.last_turn}", "bold")
    sky = "#9aa4ff" if is_night(turn) else palette.DAY
    text.append(f"  {recording.hour(turn)}", "bold #ffffff" if recording.is_over_at(turn) else sky)
    game = recording.game(turn)
    live = "  live" if recording.result is None else ""
    return text.append(
        f"  {playback}{live}  {game.width}x{game.height}  seed {recording.seed}", "dim"
    )


def score(recording: Recording, turn: int, width: int, chance: float | None) -> Text:
    """Draw the table of both teams' totals. `chance` is team 0's."""
    name_width = max(width - 34, 4)
    text = Text(no_wrap=True)
    text.append(f"{'':{name_width + 2}} win tiles units   fuel research", "dim")
    for team, (tiles, units, fuel, research) in enumerate(recording.totals[turn].T.astype(int)):
        failure = recording.failures[team]
        name = one_line(recording.names[team])
        name = name if len(name) < name_width else shortest_name(name)
        name = name if len(name) < name_width else "…" + name[2 - name_width :]
        failed = failure and (failure.turn or 0) <= turn
        label = set_cell_size(
            f"{'✗' if failed else palette.UNIT_GLYPH[team][0]} {name}", name_width + 2
        )
        known = "".join("CU"[r - 1] for r in (COAL, URANIUM) if research >= RESEARCH_NEEDED[r])
        odds = "" if chance is None else f"{abs(100 * team - round(100 * chance))}%"
        text.append(f"\n{label}{odds:>4}{tiles:6}", f"bold {palette.TEAM[team]}")
        text.append(f"{units:6}{fuel:7}{research:6} {known}", palette.TEAM[team])
    return text


def cell_report(head: Playhead) -> Text:
    """Describe the cell under the cursor. Once the game is over, no night is to come."""
    game, cell, actor, is_over = (
        head.game,
        head.cursor,
        head.actor,
        head.recording.is_over_at(head.turn),
    )
    place = Text().append(f"{facts.place(cell)}  ", "bold")
    if game.resource[cell] != NO_RESOURCE:
        resource = game.resource[cell]
        place.append(
            f"{game.amount[cell]} {RESOURCE_NAMES[resource]}  ", palette.RESOURCE_INK[resource]
        )
    lines = [place]
    if is_city(game, cell):
        lines += _city_lines(game, cell, place, is_over)
    elif game.road[cell] or game.resource[cell] == NO_RESOURCE:
        place.append(f"road {game.road[cell]:g}" if game.road[cell] else "open ground", "dim")
    if actor is not None and actor < TILE:
        lines += _unit_lines(game, actor, head.following, is_over)
    return Text("\n").join(lines)


def _city_lines(game: Game, cell: int, heading: Text, is_over: bool) -> Iterator[Text]:
    city, colour = game.city_at[cell], palette.TEAM[game.owner[cell]]
    heading.append(f"{facts.city_name(game, city)}, cooldown {game.tile_cooldown[cell]:g}", colour)
    fuel, lasts = facts.city_fuel(game, city)
    style = "bold #ff7060" * (shortfall_tonight(game, city) > 0)
    yield Text(f"{fuel}  ").append("" if is_over else lasts, style)


def _unit_lines(game: Game, unit: int, following: bool, is_over: bool) -> Iterator[Text]:
    team, kind = game.unit_team[unit], game.unit_kind[unit]
    stack = game.unit_cell[: game.n_units].count(game.unit_cell[unit])
    name = f"{palette.UNIT_GLYPH[team][kind]} {facts.unit_name(game, unit)}"
    yield Text.assemble(
        (name, f"bold {palette.TEAM[team]}"),
        f"  cooldown {game.unit_cooldown[unit]:g}",
        (f"  of {stack}" * (stack > 1) + "  following" * following, "dim"),
    )
    cargo, lasts = facts.unit_cargo(game, unit)
    yield Text(cargo).append("" if is_over else lasts, "dim")


def labels_report(labels: Iterable[Label], cell: int) -> list[Text]:
    here = (label for label in labels if cell_at(label.x, label.y) == cell)
    return [
        Text.assemble((f"{palette.UNIT_GLYPH[team][0]} ", palette.TEAM[team]), (text, palette.NOTE))
        for _, _, team, text in islice(here, _MAX_LABELS)
    ]


def finding_entry(finding: ReviewItem, is_current: bool = False) -> Table:
    turn, team, _, cost, text, advice = finding
    grid, weight = Table.grid(padding=(0, 1)), "bold" if is_current else ""
    mark = f"{palette.UNIT_GLYPH[team][0]} {cost}: ", palette.TEAM[team]
    about = Text.assemble(mark, (text, weight), (f"\n{advice}" if advice else "", "dim"))
    grid.add_row(Text(f"{turn:3}", weight or "dim"), about)
    return grid


def q_heading(adviser: Adviser) -> Text:
    what = "Q in tiles" if adviser.in_tiles else "Scores"
    text = Text.assemble((one_line(f"{what}, by {adviser.policy.name}"), "dim"))
    return text.append(f"\n{one_line(adviser.caveat)}", "#f0c060") if adviser.caveat else text


def q_table(opinion: Opinion, is_tile: bool, width: int) -> Text:
    """List an actor's actions, with Q relative to the best."""
    gaps = opinion.scores - opinion.scores.max()
    worst, bar = max(-gaps[np.isfinite(gaps)].min(), 1e-6), min(max(width - 32, 3), 24)
    text = Text(no_wrap=True)
    shown = _TILE_ACTIONS if is_tile else _UNIT_ACTIONS
    for action in (action for action in shown if np.isfinite(gaps[action])):
        chosen, is_open = action == opinion.chosen, opinion.was_open[action]
        style = "bold #7fe0b0" if chosen else "" if is_open else "dim"
        label = f"{'▶' if chosen else ' '} {ACTION_NAMES[action]:<12}{gaps[action]:+7.3f} "
        text.append("\n" if text else "").append(label, style)
        length = 1 + round((bar - 1) * (1 + gaps[action] / worst))
        text.append(f"{'━' * length:{bar}}", "#2fbf8f" if is_open else "dim")
        if action == opinion.played:
            text.append(" played", "bold" if chosen else "bold #ff9ad5")
        elif not is_open:
            text.append(" taken", "dim")
    return text


def masked_line(opinion: Opinion, is_tile: bool) -> Text:
    shown = _TILE_ACTIONS if is_tile else _UNIT_ACTIONS
    masked = [ACTION_NAMES[action] for action in shown if not np.isfinite(opinion.scores[action])]
    return Text(f"  masked: {', '.join(masked)}" if masked else "", "dim")
