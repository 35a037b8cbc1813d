"""Builds a submission archive. The same bot always gives the same bytes."""

import hashlib
import re
from pathlib import Path

import numpy as np

from luxkit import bot
from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.bots import Bot
from luxkit.bot.policy.file import Policy
from luxkit.bot.policy.reading import PolicyError
from luxkit.submission.archive import archive_bytes
from luxkit.submission.contents import Contents, Files, read_folder

_TEMPLATE = Path(__file__).with_name("main_template.py")
_OUR_CODE = Path(bot.__file__).parent
_IMPORTS_OUR_CODE = re.compile(rb"^\s*(from|import) luxkit\b", re.MULTILINE)


def build_archive(found: Bot, name: str) -> bytes:
    """Return the bot as an archive. `name` is the archive's file name, which picks the format."""
    return archive_bytes(gather(found).files, name)


def gather(found: Bot) -> Contents:
    if found.settings:
        raise LuxkitError(
            f"Kaggle would not pass on the settings of {found.name}; make them the defaults in "
            "its code, and pack it without them"
        )
    if found.kind == "policy":
        _check_numpy_agrees(found)
        return _kit_bot(_OUR_CODE, found.path)
    if found.kind == "saved run":
        return _kit_bot(found.path / "bot", found.path / "policy.onnx")
    if found.kind == "baseline" and found.name == "rules":
        return _kit_bot(_OUR_CODE, None)
    if found.kind == "program" and found.path.with_name("main.py").is_file():
        return _own_bot(found.path.parent)
    raise LuxkitError(
        f"{found.name} cannot be packed; name dqn, rules, a policy, a run or a main.py"
    )


def _check_numpy_agrees(found: Bot) -> None:
    """Refuse a policy that numpy scores differently, as Kaggle's image has no onnxruntime."""
    try:
        by_numpy = Policy(found.path, use_onnxruntime=False)
    except PolicyError as error:
        raise LuxkitError(f"{found.name} {error}; add it there, or use other layers") from error
    if not np.allclose(
        by_numpy.network.trial_scores(), found.policy().network.trial_scores(), rtol=1e-3, atol=1e-4
    ):
        raise LuxkitError(f"numpy and onnxruntime disagree on {found.name}; use other layers")


def _kit_bot(code: Path, policy: Path | None) -> Contents:
    files = _sources(code)
    if policy:
        files["policy.onnx"] = policy.read_bytes()
    package = "luxkit_" + hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:10]
    main = _source(_TEMPLATE).replace(b"@PACKAGE@", package.encode())
    main = main.replace(b"@POLICY@", b"policy.onnx" if policy else b"")
    packaged = {f"{package}/{name}": content for name, content in files.items()}
    return Contents({"main.py": main, **packaged}, {})


def _sources(code: Path) -> Files:
    return {file.relative_to(code).as_posix(): _source(file) for file in code.rglob("*.py")}


def _source(file: Path) -> bytes:
    return file.read_text("utf-8-sig").encode()


def _own_bot(folder: Path) -> Contents:
    """Return the files of a user's folder, with `luxkit.bot` if its code imports that."""
    files, left_out = read_folder(folder)
    has_own = any(name.startswith("luxkit/") and name.endswith(".py") for name in files)
    if not has_own and any(_IMPORTS_OUR_CODE.search(files[n]) for n in files if n.endswith(".py")):
        files["luxkit/__init__.py"] = b""
        files |= {f"luxkit/bot/{name}": source for name, source in _sources(_OUR_CODE).items()}
    return Contents(files, left_out)
