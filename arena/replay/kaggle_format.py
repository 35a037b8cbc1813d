"""Kaggle's episode format, from the ladder or from kaggle-environments."""

from typing import Any

from luxkit.arena.engine.result import Failure
from luxkit.arena.replay.record import Replay
from luxkit.arena.replay.rejections import Command

_RUNNING = ("ACTIVE", "INACTIVE")


def read_kaggle(document: dict[str, Any]) -> Replay:
    steps = document["steps"]
    updates = [list(step[0]["observation"]["updates"]) for step in steps]
    if not all(type(line) is str for lines in updates for line in lines):
        raise ValueError("a state is not text")
    width, height = map(int, updates[0][1].split())
    first, second = (document.get("info") or {}).get("TeamNames") or ("0", "1")
    seed = (document.get("configuration") or {}).get("seed")
    return Replay(
        names=(str(first), str(second)),
        seed=None if seed is None else int(seed),
        width=width,
        height=height,
        commands=[_commands(step) for step in steps[1:]],
        rules=str(document.get("version", "")),
        failures=(_failure(steps, 0), _failure(steps, 1)),
        ended=not any(agent["status"] in _RUNNING for agent in steps[-1]),
        recorded=[lines[2:] if lines[0] == "0" else lines for lines in updates],
    )


def failure_of(status: str, turn: int | None) -> Failure | None:
    """What one of Kaggle's statuses says went wrong, if anything."""
    if status == "TIMEOUT":
        return Failure("timeout", turn, "ran out of time")
    reason = {"ERROR": "crashed", "INVALID": "gave an invalid answer"}.get(status)
    return Failure("error", turn, reason) if reason else None


def _commands(step: list[dict[str, Any]]) -> list[Command]:
    actions = [step[team].get("action") for team in range(2)]
    answers = [a.get("submission") if isinstance(a, dict) else a for a in actions]
    return [
        (team, text)
        for team, answer in enumerate(answers)
        if isinstance(answer, list)
        for text in answer
        if isinstance(text, str)
    ]


def _failure(steps: list[Any], team: int) -> Failure | None:
    failures = (failure_of(step[team]["status"], turn) for turn, step in enumerate(steps[1:]))
    return next(filter(None, failures), None)
