"""The official CLI's replay format, with or without states."""

import json
from dataclasses import asdict, replace
from typing import Any

from luxkit.arena.engine.result import Failure, Status
from luxkit.arena.errors import LuxkitError
from luxkit.arena.replay.kaggle_format import failure_of
from luxkit.arena.replay.privacy import public_name, without_folders
from luxkit.arena.replay.record import Remark, Replay, has_current_rules
from luxkit.arena.replay.rejections import Command
from luxkit.bot.game.constants import RULES_VERSION

EXTRAS_KEY = "luxkit"
EXTRAS_FORMAT = 1
"""Our own part of a replay, which official tools ignore: failures, stderr and the like."""
_TEAMS = {0: 0, 1: 1}
"""Also finds 0.0 and 1.0, as some tools write numbers."""


def read_cli(document: dict[str, Any]) -> Replay:
    first, second = [str(team["name"]) for team in document.get("teamDetails", [])] or ("0", "1")
    width, height = (max(int(document.get(side) or 0), 0) or None for side in ("width", "height"))
    commands, rules = _commands(document["allCommands"]), str(document.get("version", ""))
    replay = Replay((first, second), int(document["seed"]), width, height, commands, rules)
    if document.get("stateful"):
        _read_states(document["stateful"], replay)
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
        "teamDetails": [{"name": public_name(name), "tournamentID": ""} for name in replay.names],
        "version": RULES_VERSION,
        "results": {"ranks": sorted(ranks, key=lambda entry: entry["rank"]), "replayFile": None},
        EXTRAS_KEY: {
            "format": EXTRAS_FORMAT,
            "failures": [failure and asdict(failure) for failure in replay.failures],
            "stderr": [remark._asdict() for remark in replay.remarks],
            "rejected": [rejection._asdict() for rejection in replay.rejections],
            "policies": replay.policies,
        },
    }
    return without_folders(json.dumps(document, separators=(",", ":"))).encode()


def read_failure(entry: dict[str, Any] | None) -> Failure | None:
    """Read a failure from its JSON, whose types cannot be trusted."""
    if not entry:
        return None
    turn = None if entry["turn"] is None else int(entry["turn"])
    status: Status = "timeout" if entry["status"] == "timeout" else "error"
    return Failure(status, turn, str(entry["reason"]))


def _commands(turns: list[Any]) -> list[list[Command]]:
    try:
        commands = [[(_TEAMS[it["agentID"]], it["command"]) for it in turn] for turn in turns]
    except KeyError as error:
        raise ValueError("a command has no team or no text") from error
    if not {type(text) for turn in commands for _, text in turn} <= {str}:
        raise ValueError("a command is not text")
    return commands


def _read_states(states: list[Any], replay: Replay) -> None:
    replay.width, replay.height = len(states[0]["map"][0]), len(states[0]["map"])
    has_start = states[0].get("turn") != 1
    recorded = [_lines(state, ticked=has_start and at == 0) for at, state in enumerate(states)]
    if not has_start:
        recorded.insert(0, _start_before(recorded[0], replay))
    replay.recorded = recorded
    replay.commands = (replay.commands + [[]] * len(recorded))[: len(recorded) - 1]


def _start_before(after_one_turn: list[str], replay: Replay) -> list[str]:
    """Return the first state's lines.

    LuxPythonEnvGym saves no start. If the seed gives another map, the next state stands in.
    """
    try:
        start = next(replace(replay, commands=[]).state_texts()).split("\n")
    except LuxkitError:
        return after_one_turn
    ours, theirs = (
        {line.rpartition(" ")[0] for line in lines if line.startswith(("r ", "ct "))}
        for lines in (start, after_one_turn)
    )
    return start if ours == theirs else after_one_turn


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
        first, second = (read_failure(entry) for entry in extras["failures"])
        replay.remarks = [
            Remark(int(entry["turn"]), int(entry["team"] == 1), str(entry["text"]))
            for entry in extras["stderr"]
        ]
        if extras.get("policies"):
            one, other = extras["policies"]
            replay.policies = str(one), str(other)
    else:
        version = str(extras["format"])[:20]
        raise LuxkitError(f"it has luxkit format {version}; upgrade luxkit to read it")
    replay.failures = first, second


def _lines(state: dict[str, Any], ticked: bool) -> list[str]:
    """A saved state as protocol lines. All but the first are saved before cooldowns tick down."""
    grid, teams = state["map"], [state["teamStates"][team] for team in "01"]
    cells = [(x, y, cell) for y, row in enumerate(grid) for x, cell in enumerate(row)]
    lines = [f"rp {team} {teams[team]['researchPoints']}" for team in range(2)]
    for x, y, cell in sorted(cells, key=lambda entry: entry[:2]):
        deposit = cell.get("resource") or cell  # LuxPythonEnvGym's cells are flat.
        if deposit.get("amount", 0) > 0:
            lines.append(f"r {deposit['type']} {x} {y} {deposit['amount']}")
    for team in range(2):
        for name, unit in _by_age(teams[team]["units"]):
            x, y, cargo = unit["x"], unit["y"], unit["cargo"]
            cooldown = unit["cooldown"] - (0 if ticked else grid[y][x].get("road", 0) + 1)
            load = f"{cargo['wood']} {cargo['coal']} {cargo['uranium']}"
            lines.append(f"u {unit['type']} {team} {name} {x} {y} {max(cooldown, 0):g} {load}")
    cities = _by_age(state["cities"])
    lines += [f"c {c['team']} {name} {c['fuel']} {c['lightupkeep']}" for name, c in cities]
    for name, city in cities:
        for tile in city["cityCells"]:
            lines.append(f"ct {city['team']} {name} {tile['x']} {tile['y']} {tile['cooldown']:g}")
    lines += [f"ccd {x} {y} {cell['road']:g}" for x, y, cell in cells if cell.get("road")]
    return [*lines, "D_DONE"]


def _by_age(named: dict[str, Any]) -> list[tuple[str, Any]]:
    return sorted(named.items(), key=lambda item: int(item[0][2:]))
