"""Says what is wrong with a submission, and how to fix it."""

import ast
import codecs
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from luxkit.arena.engine.command_text import ANNOTATION_VERBS
from luxkit.arena.programs.command import cli_entry_point
from luxkit.arena.programs.host import NOT_THE_AGENT, WRAPPED_ACTION
from luxkit.arena.programs.kaggle_folder import KAGGLE_ROOT
from luxkit.arena.programs.relays import start_fault
from luxkit.arena.replay.rejections import Rejection
from luxkit.bot.engine.orders import NOT_OWN_TILE, NOT_OWN_UNIT, UNREADABLE, VERDICTS
from luxkit.bot.policy.reading import OTHER_SIZE
from luxkit.submission.image import NEWER_THAN_37, ON_IMAGE
from luxkit.submission.stage import Stage
from luxkit.submission.trial import Setting, Trial


class Finding(NamedTuple):
    fatal: bool
    cause: str
    fix: str


_AGENT_LAST = "Kaggle calls the last callable in main.py: define or import `agent` after the rest"
_NO_PROGRAM_FIX = (
    "Kaggle does not need it to; for the CLI, add a loop that reads each turn from stdin"
)
_SYMPTOMS = (
    (r"defines no function", _AGENT_LAST),
    (
        r"name '__file__' is not defined",
        'Kaggle sets no __file__ in main.py: use configuration["__raw_path__"] or a module\'s own',
    ),
    (r"must return a list of strings", "return the commands as a list of strings"),
    (r"Bad file descriptor", 'on Kaggle nothing comes on stdin: guard the loop with "__main__"'),
    (
        r"FileNotFoundError|No such file|does not exist",
        "Kaggle runs from another folder: build the path from a module's __file__, "
        "and pack the file that is read or the folder that is written in",
    ),
    (
        r"SyntaxError|[Pp]ickle|bad magic|marshal|code\(\) |an integer is required",
        "it was written or saved for another Python: store weights as .npz, and keep to Python 3.7",
    ),
    (r"BrokenPipeError", "the program that main.py starts has stopped: play that one on its own"),
    (
        r"cannot import name",
        "an installed package may have your module's name, and wins on Kaggle: rename yours",
    ),
)
_ERROR_LINE = re.compile(r"[\w.]*(Error|Exception)(:|$)")


def layout_findings(folder: Path) -> Iterator[Finding]:
    if not (folder / "main.py").is_file():
        deeper = sorted(folder.rglob("main.py"), key=lambda path: len(path.parts))
        if deeper:
            place = deeper[0].parent.relative_to(folder).as_posix()
            fix = "pack the folder's contents, not the folder"
            yield Finding(True, f"main.py is inside {place}/, not at the top", fix)
        else:
            yield Finding(True, "there is no main.py", "name the entry point main.py, at the top")
    if links := sorted(path for path in folder.rglob("*") if path.is_symlink()):
        cause = f"it holds a link, {links[0].relative_to(folder).as_posix()}"
        yield Finding(False, cause, "Kaggle may not keep links: pack real files for any it uses")
    for file in sorted(folder.rglob("*.py")):
        if file.is_file() and not file.name.startswith("._") and not _suits_old_python(file):
            cause = f"{file.relative_to(folder).as_posix()} does not parse as Python 3.7"
            yield Finding(False, cause, "the competition ran 3.7; check again with --python")


def fault_of(trial: Trial, stage: Stage) -> Finding | None:
    """Why the bot does not play on this trial's host, if it does not."""
    if not (fault := _failure(trial, stage) or _network_fault(trial) or _command_fault(trial)):
        return None
    cause, fix = fault
    if trial.setting.host == "cli":
        return Finding(False, f"under the CLI, {cause}", fix)
    if wrong := next((line for line in trial.messages if line.startswith(NOT_THE_AGENT)), None):
        cause, fix = wrong.removeprefix("luxkit: "), _AGENT_LAST
    return Finding(True, cause, fix)


def warnings_of(trial: Trial) -> Iterator[Finding]:
    if trial.fallback_turns:
        cause = f"on some turns the rule bot played in place of the network: {_last_error(trial)}"
        fix = "pack again from a policy that plays here"
        if OTHER_SIZE in trial.stderr:
            fix = "Kaggle plays all four sizes, so make the model run on each, and export it again"
        yield Finding(False, cause, fix)
    if WRAPPED_ACTION in trial.messages:
        cause = 'kaggle-environments 1.8.12, of the competition, ignores {"submission": [...]}'
        yield Finding(False, cause, "return the list itself, which every release plays")


def rejection_warnings(trials: Iterable[Trial]) -> dict[Finding, list[Setting]]:
    """Return a warning for each reason that commands were rejected, with its games."""
    warnings: dict[str, Finding] = {}
    games: dict[Finding, list[Setting]] = {}
    for trial in trials:
        firsts = {mistake.reason: mistake for mistake in reversed(_mistakes(trial))}
        for reason, mistake in firsts.items():
            warning = warnings.setdefault(reason, _rejection_warning(mistake))
            games.setdefault(warning, []).append(trial.setting)
    return games


def _rejection_warning(mistake: Rejection) -> Finding:
    cause = f"it sent rejected commands, such as {mistake.command[:60]!r} ({mistake.reason})"
    if mistake.reason == VERDICTS[UNREADABLE]:
        return Finding(
            False,
            cause,
            "the referee ignores them; correct their spelling, and send any logging to stderr",
        )
    return Finding(
        False, cause, "the referee ignores them; test that a move is legal before sending it"
    )


def _suits_old_python(file: Path) -> bool:
    try:
        ast.parse(file.read_bytes(), feature_version=(3, 7))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _last_error(trial: Trial) -> str:
    """Return the line of stderr that best explains a failure.

    A broken pipe only follows from the error of the program at its other end.
    """
    lines = trial.messages
    if lines and lines[-1].startswith("BrokenPipeError"):
        lines = [line for line in lines[:-1] if _ERROR_LINE.match(line)] or lines
    return lines[-1][:300] if lines else ""


def _failure(trial: Trial, stage: Stage) -> tuple[str, str] | None:
    if not trial.failure:
        return None
    words = _last_error(trial)
    cause = f"it {trial.failure}: {words}" if words else f"it {trial.failure}"
    cause = cause.replace(str(stage.for_kaggle.parent), KAGGLE_ROOT)
    if trial.setting.host == "cli":
        if trial.failure.status == "timeout":
            return cause, "answer with D_FINISH within 3 seconds, start-up included"
        if not words and trial.failure.turn == 0:
            entry = cli_entry_point(stage.for_cli).name
            return f"{entry} does not run as a program", _NO_PROGRAM_FIX
        return (
            cause,
            "Kaggle is not affected; fix the error above only if the bot must play under the CLI",
        )
    if trial.failure.status == "timeout":
        return cause, "keep to 3 seconds a turn and 60 more in all, start-up included"
    if (stage.for_cli / "main.py").read_bytes().startswith(codecs.BOM_UTF8):
        return "main.py starts with a byte-order mark", "save it as UTF-8 without one"
    if fault := start_fault(trial.stderr.replace(str(stage.for_kaggle.parent), KAGGLE_ROOT)):
        return f"it {fault[0]}", fault[1]
    return cause, _fix_on_kaggle(words, stage)


def _fix_on_kaggle(words: str, stage: Stage) -> str:
    if missing := re.search(r"No module named '(\w+)'", words):
        return _fix_for_import(missing[1], stage.for_cli)
    if KAGGLE_ROOT[1:] in words.replace(str(stage.for_kaggle.parent), ""):
        return f"{KAGGLE_ROOT} cannot be imitated here unless the code spells it out in one string"
    fixes = (fix for symptom, fix in _SYMPTOMS if re.search(symptom, words))
    return next(
        fixes,
        "correct that error in your code; luxkit match YOUR_BOT idle shows the whole traceback",
    )


def _fix_for_import(name: str, folder: Path) -> str:
    if (folder / name).is_dir() or (folder / f"{name}.py").is_file():
        return f"import {name} at the top of main.py: on Kaggle, later imports cannot find it"
    if name == "luxkit":
        return "luxkit is not installed on the host: use only luxkit.bot, which luxkit pack adds"
    if name in ON_IMAGE:
        return f"the competition's image has {name}, but this Python does not: install it to check"
    if name in NEWER_THAN_37:
        return f"the competition ran Python 3.7, which has no {name}: do without it"
    return f"the competition's image has no {name}: put {name} in the archive, or do without it"


def _network_fault(trial: Trial) -> tuple[str, str] | None:
    if trial.fallback_turns and not trial.network_turns and OTHER_SIZE not in trial.stderr:
        cause = f"the network never played: {_last_error(trial)}"
        return cause, "pack again from a policy that plays here"
    return None


def _mistakes(trial: Trial) -> list[Rejection]:
    rejections = trial.replay.rejections if trial.replay else []
    return [r for r in rejections if r.team == trial.setting.team and r.is_mistake]


def _command_fault(trial: Trial) -> tuple[str, str] | None:
    assert trial.replay
    sent = [text for turn in trial.replay.commands for by, text in turn if by == trial.setting.team]
    orders = sum(text.split(" ")[0] not in ANNOTATION_VERBS for text in sent)
    reasons = [mistake.reason for mistake in _mistakes(trial)]
    if 2 * (reasons.count(VERDICTS[NOT_OWN_UNIT]) + reasons.count(VERDICTS[NOT_OWN_TILE])) > orders:
        fix = 'take the team from observation.player: on Kaggle, updates[0] is "0" for both'
        return "it commands the other team's units", fix
    if len(reasons) == orders:
        words = _last_error(trial)
        cause = "it never sent a valid command" + f": {words}" * bool(words)
        return cause, "look for a swallowed exception, or a command that is misspelt"
    return None
