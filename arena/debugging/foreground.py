"""Runs a Python bot of either style in this process, where a debugger can stop it."""

import bdb
import contextlib
import io
import os
import pdb
import runpy
import sys
import tempfile
import traceback
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO
from unittest import mock

from luxkit.arena.debugging.streams import SharedStream, StopBot, TurnFeed
from luxkit.arena.debugging.turn_log import TurnLog, is_our_file
from luxkit.arena.programs.command import HOST_SCRIPT
from luxkit.arena.programs.environment import child_environment
from luxkit.arena.programs.host import host
from luxkit.arena.programs.reaper import kill_marked, new_mark

INTERRUPTED = "was interrupted"


class Crash(NamedTuple):
    reason: str
    """Completes "the bot ..."."""
    traceback: str = ""


def is_python_file(command: Sequence[str]) -> bool:
    """Whether one of a `Launch`'s commands can be run by `run_in_foreground`."""
    return command[0] == sys.executable and command[-1].lower().endswith(".py")


def run_in_foreground(
    command: Sequence[str],
    folder: Path,
    variables: Mapping[str, str],
    states: Sequence[str],
    log: TurnLog,
) -> Crash | None:
    """Show the bot each state until `log` is complete, or else return why it stopped."""
    file, error = command[-1], None
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        written = stack.enter_context(Path(scratch, "replies").open("wb", buffering=0))
        feed = TurnFeed(states, stack.enter_context(Path(scratch, "replies").open("rb")), log)
        lines = io.TextIOWrapper(io.BufferedReader(feed), "utf-8")
        replies = io.TextIOWrapper(written, "utf-8", "replace", write_through=True)
        is_function = command[1] == str(HOST_SCRIPT)
        stack.enter_context(_as_a_process(file, folder, variables))
        stack.enter_context(_streams(log, *(() if is_function else (lines, replies))))
        stack.enter_context(_breakpoints_in_focus_only(log))
        log.start_turn()
        try:
            if is_function:
                host(command[2], file, lines, replies)
            else:
                runpy.run_path(file, run_name="__main__")
        except bdb.BdbQuit:
            log.end_turn([])
            raise
        except BaseException as raised:  # It is the user's code, and may raise anything.
            error = raised
        feed.take_answer()
    return None if log.is_complete else _crash_of(error)


def _crash_of(error: BaseException | None) -> Crash:
    if isinstance(error, StopBot):
        return Crash("waited for more input, and had not printed D_FINISH")
    if error is None or (isinstance(error, SystemExit) and not error.code):
        return Crash("exited")
    trace = error.__traceback__
    while trace and is_our_file(trace.tb_frame.f_code.co_filename):
        trace = trace.tb_next
    text = "".join(traceback.format_exception(type(error), error, trace))
    is_interrupt = isinstance(error, KeyboardInterrupt)
    return Crash(INTERRUPTED if is_interrupt else f"raised {type(error).__name__}", text)


@contextlib.contextmanager
def _as_a_process(file: str, folder: Path, variables: Mapping[str, str]) -> Iterator[None]:
    """Give the bot what its own process would have, and leave nothing of it behind."""
    mark, known, home = new_mark(), set(sys.modules), os.path.dirname(file)
    with (
        contextlib.chdir(folder),
        mock.patch.dict(os.environ, child_environment(mark, variables)),
        mock.patch.multiple(sys, argv=[file], path=[home, *sys.path]),
    ):
        try:
            yield
        finally:
            kill_marked(mark)
            for name in [name for name in sys.modules.keys() - known if _is_from(name, home)]:
                del sys.modules[name]


def _is_from(module: str, folder: str) -> bool:
    """Whether the module was found in that folder itself, and not in a virtualenv below it."""
    package = sys.modules.get(top := module.partition(".")[0])
    places = [getattr(package, "__file__", None) or "", *getattr(package, "__path__", ())]
    return any(
        place in (os.path.join(folder, top + end) for end in ("", ".py")) for place in places
    )


@contextlib.contextmanager
def _streams(
    log: TurnLog, lines: TextIO | None = None, replies: TextIO | None = None
) -> Iterator[None]:
    """Show what the bot logs only on the turn in focus. A function's printing is logging too."""
    terminal, no_input = sys.stderr, io.StringIO()
    with open(os.devnull, "w", encoding="utf-8", errors="replace") as nowhere:

        def logged() -> TextIO:
            return terminal if log.is_in_focus or nowhere.closed else nowhere

        stdin = SharedStream(sys.stdin, lambda: lines or no_input)
        stdout = SharedStream(sys.stdout, lambda: replies or logged())
        with (
            mock.patch.multiple(
                sys, stdin=stdin, stdout=stdout, __stdin__=stdin, __stdout__=stdout
            ),
            mock.patch.object(sys, "stderr", SharedStream(terminal, logged)),
        ):
            yield


@contextlib.contextmanager
def _breakpoints_in_focus_only(log: TurnLog) -> Iterator[None]:
    def stop(*_: object, **__: object) -> None:
        if log.is_in_focus:
            pdb.Pdb().set_trace(sys._getframe(1))

    with mock.patch.object(pdb, "set_trace", stop), log.until_focus as until_focus:
        until_focus.enter_context(mock.patch.object(sys, "breakpointhook", lambda *_, **__: None))
        yield
