"""Calls a Python bot's function the way Kaggle's loader would, and speaks the pipe for it.

This is a script for any Python from 3.7 on, so it imports nothing of the kit.

    python host.py WAY FILE

    kaggle   as strictly as kaggle-environments 1.8.12 and 1.33.3 together
    agent    forgiving: whatever either of them plays, and what a script could count on
    spare    like agent, for a file that failed as a script: a function that
             is not named like an agent must answer the first turn with more than None
"""

from __future__ import annotations

import contextlib
import functools
import os
import re
import sys
import time
from typing import Any, Callable, Iterable, Iterator, TextIO

NOT_THE_AGENT = "luxkit: the last callable is "
WRAPPED_ACTION = 'luxkit: the agent returns {"submission": [...]}'
"""Lines on stderr that `luxkit check` looks for."""
KAGGLE_FOLDER = ("kaggle_simulations", "agent")
KAGGLE_VARIABLE = "GFOOTBALL_DATA_DIR"
"""Public bots tell that they are on Kaggle by this folder, or by this variable being set."""


class Struct(dict):
    """Kaggle's observations allow both `o["step"]` and `o.step`."""

    def __init__(self, **entries: Any) -> None:
        for name, value in entries.items():
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = vars(self)[name] = value


class Episode:
    """What Kaggle tells an agent, worked out from the CLI's lines."""

    def __init__(self, file: str, greeting: list[str]) -> None:
        self._file, self._player = file, int(greeting[0])
        self._width, self._height = map(int, greeting[1].split())
        self._allowed = float(os.environ.get("LUXKIT_TURN_SECONDS", 3))
        self._pool = float(os.environ.get("LUXKIT_OVERAGE", 60))
        self._last_ids = {"u": 0, "c": 0}

    def call(self, agent: Any, step: int, lines: list[str]) -> Any:
        wanted = agent.__code__.co_argcount if hasattr(agent, "__code__") else 2
        return agent(*(self._observation(step, lines), self._configuration())[:wanted])

    def spend(self, seconds: float) -> None:
        self._pool -= max(seconds - self._allowed, 0)

    def _observation(self, step: int, lines: list[str]) -> Struct:
        text = "\n".join(lines)
        for kind, number in re.findall(r"\b([uc])_(\d+)", text):
            self._last_ids[kind] = max(self._last_ids[kind], int(number))
        tiles = text.count(f"\nct {self._player} ")
        units = text.count(f" {self._player} u_")
        return Struct(
            remainingOverageTime=self._pool,
            step=step,
            width=self._width,
            height=self._height,
            reward=10000 * tiles + units if step else 0,
            globalUnitIDCount=self._last_ids["u"],
            globalCityIDCount=self._last_ids["c"],
            player=self._player,
            updates=list(lines),
        )

    def _configuration(self) -> Struct:
        configuration = Struct(
            seed=int(os.environ.get("LUXKIT_SEED", 0)),
            episodeSteps=361,
            actTimeout=int(self._allowed) if self._allowed.is_integer() else self._allowed,
            runTimeout=1200,
            mapType="random",
            annotations=False,
            loglevel=0,
            width=self._width,
            height=self._height,
        )
        configuration["__raw_path__"] = self._file
        return configuration


def load_strictly(file: str) -> list[Any]:
    with open(file, encoding="utf-8") as source:
        code = compile(source.read(), file, "exec", dont_inherit=True)
    scope: dict[str, Any] = {}
    sys.path.append(os.path.dirname(file))
    exec(code, scope)
    sys.path.pop()
    *earlier, name = callable_names(scope)
    if not hasattr(scope[name], "__code__"):
        sys.exit(f"{NOT_THE_AGENT}`{name}`, which is not a plain function")
    passed_over = {other for other in earlier if seems_an_agent(other, scope[other])}
    wraps_one = passed_over & set(scope[name].__code__.co_names)
    if passed_over and not wraps_one and not seems_an_agent(name, scope[name]):
        say(f"{NOT_THE_AGENT}`{name}`")
    return [scope[name]]


def load_forgivingly(file: str) -> list[Any]:
    """The callables that may be the agent: Kaggle's choice, then the one named so."""
    with open(file, "rb") as source:
        code = compile(source.read(), file, "exec", dont_inherit=True)
    scope: dict[str, Any] = {"__file__": file}
    sys.path.insert(0, os.path.dirname(file))
    exec(code, scope)
    last = scope[callable_names(scope)[-1]]
    named = scope.get("agent")
    if not callable(named) or named is last:
        return [last]
    takes_nothing = hasattr(last, "__code__") and last.__code__.co_argcount == 0
    return [named] if takes_nothing or isinstance(last, type) else [last, named]


def callable_names(scope: dict[str, Any]) -> list[str]:
    names = [name for name, value in scope.items() if callable(value)]
    return names or sys.exit("the file defines no function")


def seems_an_agent(name: str, value: Any) -> bool:
    if not hasattr(value, "__code__"):
        return False
    return "agent" in name or "".join(value.__code__.co_varnames[:1]).startswith("obs")


def first_answer(candidates: list[Any], call: Callable[[Any], Any]) -> tuple[Any, Any]:
    """The first candidate that answers with commands, or else the last, and its answer."""
    for agent in candidates[:-1]:
        with contextlib.suppress(Exception):
            action = call(agent)
            if is_commands(action["submission"] if isinstance(action, dict) else action):
                return agent, action
    return candidates[-1], call(candidates[-1])


def is_commands(action: Any) -> bool:
    return isinstance(action, list) and all(isinstance(command, str) for command in action)


def commands_in(action: Any, strict: bool) -> list[str]:
    if isinstance(action, dict):
        action = action.get("submission") if isinstance(action.get("submission"), list) else None
        if strict and action:
            say(WRAPPED_ACTION)
    if not strict and isinstance(action, (tuple, set)):
        action = list(action)
    if action is None or not (strict or action):
        return []
    if not is_commands(action):
        sys.exit(f"the agent must return a list of strings, not {action!r:.80}")
    # Kaggle drops annotations, and whatever else starts like one.
    return [command for command in action if not (strict and command.startswith("d"))]


@functools.lru_cache(maxsize=None)
def say(line: str) -> None:
    """Write a line to stderr, only the first time that it is given."""
    os.write(2, f"{line}\n".encode())


def turns(stream: Iterable[str]) -> Iterator[list[str]]:
    lines = []
    for line in stream:
        lines.append(line.strip())
        if lines[-1] == "D_DONE":
            yield lines
            lines = []


def host(way: str, file: str, states: Iterable[str], answers: TextIO) -> None:
    """Load the file's agent, and write its answer to each turn's lines."""
    strict = way == "kaggle"
    if is_in_kaggle_folder(file):
        os.environ.setdefault(KAGGLE_VARIABLE, os.path.dirname(file))
    for step, lines in enumerate(turns(states)):
        started = time.monotonic()
        if step == 0:
            episode = Episode(file, lines)
            lines[0] = "0" if strict else lines[0]
            candidates = load_strictly(file) if strict else load_forgivingly(file)
            call = functools.partial(episode.call, step=step, lines=lines)
            agent, action = first_answer(candidates, call)
            doubtful = way == "spare" and not seems_an_agent(getattr(agent, "__name__", ""), agent)
            if doubtful and action is None:
                sys.exit("the file has no agent function")
        else:
            action = episode.call(agent, step, lines)
        episode.spend(time.monotonic() - started)
        # A comma or a line break would split a command on the pipe.
        texts = [re.sub(r"[,\r\n]", ";", text) for text in commands_in(action, strict)]
        print(",".join(texts), "D_FINISH", sep="\n", file=answers, flush=True)


def is_in_kaggle_folder(file: str | os.PathLike[str]) -> bool:
    return os.path.dirname(file).endswith(os.path.join(os.sep, *KAGGLE_FOLDER))


def main(way: str, file: str) -> None:
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [place for place in sys.path if os.path.realpath(place) != here]
    sys.argv = [file]
    states = os.fdopen(os.dup(0), encoding="utf-8")
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
    os.dup2(2, 1)  # Printing is harmless on Kaggle.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 0)  # A loop that reads stdin fails at once.
    try:
        host(way, file, states, answers)
    except Exception:
        sys.excepthook(*sys.exc_info())
        os._exit(1)  # A thread that the bot left running must not turn its crash into a timeout.


if __name__ == "__main__":
    main(*sys.argv[1:])
