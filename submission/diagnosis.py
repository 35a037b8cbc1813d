"""Says what is wrong with a submission, and how to fix it."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from luxkit.arena.engine.command_text import ANNOTATION_VERBS
from luxkit.arena.engine.orders import NOT_OWN_TILE, NOT_OWN_UNIT, VERDICTS
from luxkit.submission.trial import KIT_PACKAGES, NOT_ON_KAGGLE, Trial


class Finding(NamedTuple):
    fatal: bool
    cause: str
    fix: str


_SYMPTOMS = (
    (
        r"last callable is not a plain function",
        "Kaggle calls the last callable in main.py: define or import `agent` after everything else",
    ),
    (
        r"name '__file__' is not defined",
        'Kaggle sets no __file__ in main.py: use configuration["__raw_path__"] or a module\'s own',
    ),
    (r"must return a list of strings", "return the commands as a list of strings"),
    (
        r"FileNotFoundError|No such file|does not exist",
        "pack the file, and find it from a module's __file__: Kaggle runs from another folder",
    ),
    (
        r"SyntaxError|[Pp]ickle|bad magic|marshal|code\(\) |an integer is required",
        "it was written or saved for another Python: store weights as .npz, and keep to Python 3.7",
    ),
)


def layout_findings(folder: Path) -> Iterator[Finding]:
    if not (folder / "main.py").is_file():
        deeper = sorted(folder.rglob("main.py"), key=lambda path: len(path.parts))
        if deeper:
            place = deeper[0].parent.relative_to(folder).as_posix()
            fix = "pack the folder's contents, not the folder"
            yield Finding(True, f"main.py is inside {place}/, not at the top", fix)
        else:
            yield Finding(True, "there is no main.py", "name the entry point main.py, at the top")
    for file in sorted(folder.rglob("*.py")):
        if not file.name.startswith("._") and not _suits_old_python(file):
            cause = f"{file.relative_to(folder).as_posix()} does not parse as Python 3.7"
            yield Finding(False, cause, "the competition ran 3.7; check again with --python")


def trial_findings(trial: Trial, folder: Path) -> Iterator[Finding]:
    last_words = trial.messages[-1][:300] if trial.messages else ""
    if trial.failure:
        cause = f"{trial.failure}: {last_words}" if last_words else str(trial.failure)
        yield Finding(True, cause, _fix_for_failure(trial, folder))
        return
    if trial.fallback_turns:
        never = trial.network_turns == 0
        cause = "the network never played" if never else "some turns fell back to rules"
        yield Finding(never, f"{cause}: {last_words}", "pack again from a policy that plays here")
    yield from _command_findings(trial)


def _suits_old_python(file: Path) -> bool:
    try:
        ast.parse(file.read_bytes(), feature_version=(3, 7))
    except (SyntaxError, ValueError):
        return False
    return True


def _fix_for_failure(trial: Trial, folder: Path) -> str:
    assert trial.failure
    if missing := re.findall(r"No module named '(\w+)", trial.stderr):
        return _fix_for_import(missing[-1], folder)
    for symptom, fix in _SYMPTOMS:
        if re.search(symptom, "\n".join(trial.messages[-3:])):
            return fix
    if trial.failure.status == "timeout":
        return "answer with D_FINISH within 3 seconds, start-up included: load less, or later"
    if trial.setting.route != "kaggle" and not trial.messages:
        return "run as a program, main.py must read each turn from stdin and print its commands"
    if "cannot import name" in trial.stderr:
        return "an installed package may have your module's name, and wins on Kaggle: rename yours"
    return "mend that error; luxkit match shows the bot's whole stderr"


def _fix_for_import(name: str, folder: Path) -> str:
    if (folder / name).is_dir() or (folder / f"{name}.py").is_file():
        return f"import {name} at the top of main.py: on Kaggle, later imports cannot find it"
    if name in NOT_ON_KAGGLE:
        return f"the competition's image has no {name}: carry it, or evaluate the model with numpy"
    if name in KIT_PACKAGES:
        return f"luxkit is not installed on the host: copy the code you need from {name} into it"
    return f"put {name} in the archive, or do without it"


def _command_findings(trial: Trial) -> Iterator[Finding]:
    assert trial.replay
    team = trial.setting.team
    sent = [text for turn in trial.replay.commands for sender, text in turn if sender == team]
    orders = sum(text.split(" ")[0] not in ANNOTATION_VERBS for text in sent)
    refused = [r for r in trial.replay.rejections if r.team == team and r.is_mistake]
    reasons = Counter(rejection.reason for rejection in refused)
    if 2 * (reasons[VERDICTS[NOT_OWN_UNIT]] + reasons[VERDICTS[NOT_OWN_TILE]]) > orders:
        fix = 'take the team from observation.player: on Kaggle, updates[0] is "0" for both'
        yield Finding(True, "it commands the other team's units", fix)
    elif len(refused) == orders:
        fix = "look for a swallowed exception, and print commands alone on stdout"
        yield Finding(True, "it never sent a valid command", fix)
    elif refused:
        cause = (
            f"it sent rejected commands, such as {refused[0].command[:60]!r} ({refused[0].reason})"
        )
        yield Finding(False, cause, "they are ignored; send any logging to stderr")
