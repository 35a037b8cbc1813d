"""The text of the score and inspector panels. Bots' words go in as plain text, never as markup."""

from collections.abc import Iterator

import numpy as np
from rich.cells import set_cell_size
from rich.text import Text

from luxkit.bot.features.view import dark_turns_affordable
from luxkit.bot.game.actions import (
    ACTION_NAMES,
    ACTIONS,
    BUILD,
    FIRST_MOVE,
    RAZE,
    STAY,
    STUDY,
    TILE,
)
from luxkit.bot.game.census import shortfall_tonight
from luxkit.bot.game.constants import COAL, NO_RESOURCE, RESEARCH_NEEDED, RESOURCE_NAMES, URANIUM
from luxkit.bot.game.state import (
    Game,
    dark_turns_left,
    dark_turns_tonight,
    is_city,
    is_night,
    turns_to_night,
    x_of,
    y_of,
)
from luxkit.tui.output.summary import verdict
from luxkit.tui.output.text import counted, one_line
from luxkit.tui.watch import palette
from luxkit.tui.watch.insight import Opinion
from luxkit.tui.watch.judges import Judge
from luxkit.tui.watch.recording import Recording

_UNIT_ACTIONS = (
    STAY,
    *range(FIRST_MOVE, ACTIONS, 2),
    BUILD,
    RAZE,
    *range(FIRST_MOVE + 1, ACTIONS, 2),
)
_TILE_ACTIONS = (STAY, *range(STUDY, FIRST_MOVE))


def status_line(recording: Recording, turn: int, playback: str) -> Text:
    text = Text(no_wrap=True).append(f"Turn {turn}/{recording.last_turn}", "bold")
    if recording.result and turn == recording.last_turn:
        text.append(f"  {verdict(recording.result, recording.names)}", "bold #ffffff")
    elif is_night(turn):
        text.append(f"  ☾ dawn in {dark_turns_tonight(turn)}", "#9aa4ff")
    else:
        text.append(f"  ☼ night in {turns_to_night(turn)}", palette.DAY)
    game = recording.game(turn)
    live = "  live" if recording.result is None else ""
    return text.append(
        f"  {playback}{live}  {game.width}x{game.height}  seed {recording.seed}", "dim"
    )


def score(recording: Recording, turn: int, width: int) -> Text:
    name_width = max(width - 29, 4)
    text = Text(no_wrap=True).append(f"{'':{name_width + 2}}tiles units   fuel research", "dim")
    for team, (tiles, units, fuel, research) in enumerate(recording.totals[turn].T.astype(int)):
        failure = recording.failures[team]
        name = one_line(recording.names[team])
        name = name if len(name) < name_width else "…" + name[2 - name_width :]
        failed = failure and (failure.turn or 0) <= turn
        label = set_cell_size(
            f"{'✗' if failed else palette.UNIT_GLYPH[team][0]} {name}", name_width + 2
        )
        known = "".join("CU"[r - 1] for r in (COAL, URANIUM) if research >= RESEARCH_NEEDED[r])
        text.append(f"\n{label}{tiles:5}", f"bold {palette.TEAM[team]}")
        text.append(f"{units:6}{fuel:7}{research:6} {known}", palette.TEAM[team])
    return text


def cell_report(game: Game, cell: int, actor: int | None, following: bool) -> Text:
    place = Text().append(f"({x_of(cell)}, {y_of(cell)})  ", "bold")
    if game.resource[cell] != NO_RESOURCE:
        resource = game.resource[cell]
        place.append(
            f"{game.amount[cell]} {RESOURCE_NAMES[resource]}  ", palette.RESOURCE_INK[resource]
        )
    lines = [place]
    if is_city(game, cell):
        lines += _city_lines(game, cell, place)
    elif game.road[cell] or game.resource[cell] == NO_RESOURCE:
        place.append(f"road {game.road[cell]:g}" if game.road[cell] else "open ground", "dim")
    if actor is not None and actor < TILE:
        lines += _unit_lines(game, actor, following)
    return Text("\n").join(lines)


def _city_lines(game: Game, cell: int, heading: Text) -> Iterator[Text]:
    city, colour = game.city_at[cell], palette.TEAM[game.owner[cell]]
    fuel, upkeep = game.city_fuel[city], game.city_upkeep[city]
    about = f"c_{game.city_id[city]}, {counted(game.city_size[city], 'tile')}"
    heading.append(f"{about}, cooldown {game.tile_cooldown[cell]:g}", colour)
    line, turns = Text(f"fuel {fuel}  upkeep {upkeep}  "), fuel // max(upkeep, 1)
    if (short := shortfall_tonight(game, city)) > 0:
        yield line.append(f"! {short} short tonight", "bold #ff7060")
    else:
        yield line.append(
            "lasts the game"
            if turns >= dark_turns_left(game.turn)
            else f"{turns / 10:.1f} nights left"
        )


def _unit_lines(game: Game, unit: int, following: bool) -> Iterator[Text]:
    team, kind = game.unit_team[unit], game.unit_kind[unit]
    stack = game.unit_cell[: game.n_units].count(game.unit_cell[unit])
    name = f"{palette.UNIT_GLYPH[team][kind]} u_{game.unit_id[unit]} {('worker', 'cart')[kind]}"
    line = (
        Text()
        .append(name, f"bold {palette.TEAM[team]}")
        .append(f"  cooldown {game.unit_cooldown[unit]:g}")
    )
    yield line.append(f"  of {stack}" * (stack > 1) + "  following" * following, "dim")
    cargo = [f"{game.cargo[r][unit]} {RESOURCE_NAMES[r]}" for r in range(3) if game.cargo[r][unit]]
    nights = f"  {dark_turns_affordable(game, unit) / 10:.1f} nights" if cargo else ""
    yield Text(", ".join(cargo) or "no cargo").append(nights, "dim")


def q_heading(judge: Judge) -> Text:
    text = Text.assemble((one_line(f"Q in tiles, by {judge.policy.name}"), "dim"))
    return text.append(f"\n{one_line(judge.caveat)}", "#f0c060") if judge.caveat else text


def q_table(opinion: Opinion, is_tile: bool, width: int) -> Text:
    """Q is shown relative to the best action: the policy file holds no state value to add."""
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
