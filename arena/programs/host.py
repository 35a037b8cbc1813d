"""Runs a Python bot the way one of the official referees would, and speaks the pipe for it.

This is a script for any Python from 3.7 on, so it imports nothing of the kit.

    python host.py WAY FILE [PACKAGE TO HIDE ...]

    script   as the CLI does: the file is the program
    kaggle   as Kaggle does: its last callable is called each turn
    agent    like Kaggle but forgiving, for a file that only has an agent function
"""

from __future__ import annotations

import os
import runpy
import sys
import time
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any, Iterator


class Struct(dict):
    """Kaggle's observations allow both `o["step"]` and `o.step`."""

    def __init__(self, **entries: Any) -> None:
        super().__init__(entries)
        self.__dict__ = self


class Hider:
    """Makes installed packages unimportable. The bot's own copy of one still loads."""

    def __init__(self, names: list[str], home: str) -> None:
        self._names, self._home = names, os.path.realpath(home)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._names:
            return None
        own = [place for place in sys.path if os.path.realpath(place).startswith(self._home)]
        spec = PathFinder.find_spec(name, own)
        if spec is None:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec


def load(file: str, forgiving: bool) -> Any:
    with open(file, "rb") as source:
        code = compile(source.read(), file, "exec")
    scope: dict[str, Any] = {"__file__": file} if forgiving else {}
    sys.path.insert(0 if forgiving else len(sys.path), os.path.dirname(file))
    exec(code, scope)
    if forgiving and "agent" in scope:
        return scope["agent"]
    if not forgiving:
        sys.path.pop()
    callables = [value for value in scope.values() if callable(value)]
    if not callables or not hasattr(callables[-1], "__code__"):
        sys.exit(f"the last callable is not a plain function: {callables[-1:]}")
    return callables[-1]


def turns(stream: Any) -> Iterator[list[str]]:
    lines = []
    for line in stream:
        lines.append(line.strip())
        if lines[-1] == "D_DONE":
            yield lines
            lines = []


def host(file: str, forgiving: bool) -> None:
    states, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)  # Printing is harmless on Kaggle.
    allowed = float(os.environ.get("LUXKIT_TURN_SECONDS", 3))
    pool = float(os.environ.get("LUXKIT_OVERAGE", 60))
    configuration = Struct(actTimeout=allowed, episodeSteps=361, __raw_path__=file)
    for step, lines in enumerate(turns(states)):
        started = time.monotonic()
        if step == 0:
            player, (width, height) = int(lines[0]), map(int, lines[1].split())
            lines[0] = lines[0] if forgiving else "0"
            agent = load(file, forgiving)
        seen = Struct(player=player, step=step, updates=lines, width=width, height=height)
        seen.update(remainingOverageTime=pool, reward=0)
        commands = agent(*(seen, configuration)[: agent.__code__.co_argcount]) or []
        if not isinstance(commands, (list, tuple)) or not all(isinstance(c, str) for c in commands):
            sys.exit(f"the agent must return a list of strings, not {commands!r:.80}")
        pool -= max(time.monotonic() - started - allowed, 0)
        # A comma in an annotation's text would split it on the pipe.
        print(",".join(c.replace(",", ";") for c in commands), "D_FINISH", sep="\n", file=answers)
        answers.flush()


def main(way: str, file: str, *hidden: str) -> None:
    here, home = os.path.dirname(os.path.realpath(__file__)), os.path.dirname(os.path.abspath(file))
    sys.path[:] = [place for place in sys.path if os.path.realpath(place) != here]
    sys.meta_path.insert(0, Hider(list(hidden), home))
    sys.argv = [file]
    if way == "script":
        sys.path.insert(0, home)
        runpy.run_path(file, run_name="__main__")
    else:
        host(file, forgiving=way == "agent")


if __name__ == "__main__":
    main(*sys.argv[1:])
