"""The official CLI's replay format, with or without states."""

import json
from dataclasses import asdict
from typing import Any

from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.results import Failure
from luxkit.arena.replay.kaggle_format import failure_of
from luxkit.arena.replay.record import Remark, Replay, has_current_rules
from luxkit.bot.game.constants import RULES_VERSION

EXTRAS_KEY = "luxkit"
EXTRAS_FORMAT = 1
"""Our own part of a replay, which official tools ignore: failures, stderr and rejections."""


def read_cli(document: dict[str, Any]) -> Replay:
    first, second = [str(team["name"]) for team in document.get("teamDetails", [])] or ("0", "1")
    commands = [
        [(item["agentID"], item["command"]) for item in turn] for turn in document["allCommands"]
    ]
    if not all(team in (0, 1) and type(text) is str for turn in commands for team, text in turn):
        raise ValueError("a command has no team or no text")
    width, height = (max(int(document.get(side) or 0), 0) or None for side in ("width", "height"))
    rules = str(document.get("version", ""))
    replay = Replay((first, second), int(document["seed"]), width, height, commands, rules)
    if document.get("stateful"):
        states = document["stateful"]
        replay.recorded = [_lines(state, ticked=turn == 0) for turn, state in enumerate(states)]
        replay.width, replay.height = len(states[0]["map"][0]), len(states[0]["map"])
        replay.commands = (commands + [[]] * len(states))[: len(states) - 1]
        replay.ended = "results" in document
    else:
        _require_rebuildable(rules, document.get("mapType", "random"))
    _read_extras(document, replay)
    return replay


def write_cli(replay: Replay) -> bytes:
    result = replay.result
    ranks = [{"rank": 1 + (result.winner == 1 - team), "agentID": team} for team in range(2)]
    document = {
        "seed": replay.seed,
        "allCommands": [
            [{"command": text, "agentID": team} for team, text in turn] for turn in replay.commands
        ],
        "mapType": "random",
        "width": result.size,
        "height": result.height,
        "teamDetails": [{"name": name, "tournamentID": ""} for name in replay.names],
        "version": RULES_VERSION,
        "results": {"ranks": sorted(ranks, key=lambda entry: entry["rank"]), "replayFile": None},
        EXTRAS_KEY: {
            "format": EXTRAS_FORMAT,
            "failures": [failure and asdict(failure) for failure in replay.failures],
            "stderr": [remark._asdict() for remark in replay.remarks],
            "rejected": [rejection._asdict() for rejection in replay.rejections],
        },
    }
    return json.dumps(document, separators=(",", ":")).encode()


def _require_rebuildable(rules: str, map_type: str) -> None:
    if not has_current_rules(rules):
        played = f"rules {rules}" if rules else "an old rules version that it does not name"
        raise LuxkitError(
            f"it was played under {played} and holds no states, so rules {RULES_VERSION} cannot "
            "rebuild it; record it again with --statefulReplay"
        )
    if map_type != "random":
        raise LuxkitError(f"its {map_type!r} map cannot be rebuilt; record with --statefulReplay")


def _read_extras(document: dict[str, Any], replay: Replay) -> None:
    extras = document.get(EXTRAS_KEY)
    if extras is None:
        first, second = (failure_of(status, None) for status in document.get("statuses", ["", ""]))
    elif extras["format"] == EXTRAS_FORMAT:
        first, second = (Failure(**entry) if entry else None for entry in extras["failures"])
        replay.remarks = [
            Remark(int(entry["turn"]), int(entry["team"] == 1), str(entry["text"]))
            for entry in extras["stderr"]
        ]
    else:
        raise LuxkitError(f"it has luxkit format {extras['format']}; upgrade luxkit to read it")
    replay.failures = first, second


def _lines(state: dict[str, Any], ticked: bool) -> list[str]:
    """A saved state as protocol lines. All but the first are saved before cooldowns tick down."""
    grid, teams = state["map"], [state["teamStates"][team] for team in "01"]
    cells = [(x, y, cell) for y, row in enumerate(grid) for x, cell in enumerate(row)]
    lines = [f"rp {team} {teams[team]['researchPoints']}" for team in range(2)]
    for x, y, cell in sorted(cells, key=lambda entry: entry[:2]):
        if cell.get("resource") and cell["resource"]["amount"] > 0:
            lines.append(f"r {cell['resource']['type']} {x} {y} {cell['resource']['amount']}")
    for team in range(2):
        for name, unit in _by_age(teams[team]["units"]):
            x, y, cargo = unit["x"], unit["y"], unit["cargo"]
            cooldown = unit["cooldown"] if ticked else unit["cooldown"] - grid[y][x]["road"] - 1
            load = f"{cargo['wood']} {cargo['coal']} {cargo['uranium']}"
            lines.append(f"u {unit['type']} {team} {name} {x} {y} {max(cooldown, 0):g} {load}")
    cities = _by_age(state["cities"])
    lines += [f"c {c['team']} {name} {c['fuel']} {c['lightupkeep']}" for name, c in cities]
    for name, city in cities:
        for tile in city["cityCells"]:
            lines.append(f"ct {city['team']} {name} {tile['x']} {tile['y']} {tile['cooldown']}")
    lines += [f"ccd {x} {y} {cell['road']:g}" for x, y, cell in cells if cell["road"]]
    return [*lines, "D_DONE"]


def _by_age(named: dict[str, Any]) -> list[tuple[str, Any]]:
    return sorted(named.items(), key=lambda item: int(item[0][2:]))
