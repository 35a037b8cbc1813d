"""Builds a submission archive. The same bot always gives the same bytes."""

import gzip
import hashlib
import io
import re
import tarfile
import zipfile
from pathlib import Path

import numpy as np

from luxkit import bot
from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.bots import Bot
from luxkit.arena.programs.archives import MAX_ARCHIVE_BYTES
from luxkit.bot.policy.file import Policy, PolicyError, probe_rows

Files = dict[str, bytes]
"""Contents by their path in the archive."""

_TEMPLATE = Path(__file__).with_name("main_template.py")
_OUR_CODE = Path(bot.__file__).parent
_IMPORTS_OUR_CODE = re.compile(rb"^\s*(from|import) luxkit\b", re.MULTILINE)
_LEFT_OUT = {"__pycache__", "errorlogs", "replays", "evals", "runs", "venv"}
_SUFFIXES = (".zip", ".tar.gz", ".tgz")


def build_archive(found: Bot, name: str) -> bytes:
    """`name` is the archive's file name, which picks the format."""
    if not name.lower().endswith(_SUFFIXES):
        raise LuxkitError(
            f"cannot pack into {name}; give --out a name that ends in .zip or .tar.gz"
        )
    files = dict(sorted(_files(found).items()))
    return _zip(files) if name.lower().endswith(".zip") else _tar(files)


def _files(found: Bot) -> Files:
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
    """The competition's image has no onnxruntime, so numpy must give the same scores."""
    try:
        by_numpy = Policy(found.path, use_onnxruntime=False)
    except PolicyError as error:
        raise LuxkitError(f"{found.name} {error}; add it there, or use other layers") from error
    rows = probe_rows(by_numpy.card["probes"])
    if not np.allclose(by_numpy(rows), found.policy()(rows), rtol=1e-3, atol=1e-4):
        raise LuxkitError(f"numpy and onnxruntime disagree on {found.name}; use other layers")


def _kit_bot(code: Path, policy: Path | None) -> Files:
    files = _sources(code)
    if policy:
        files["policy.onnx"] = policy.read_bytes()
    package = "luxkit_" + hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:10]
    main = _source(_TEMPLATE).replace(b"@PACKAGE@", package.encode())
    main = main.replace(b"@POLICY@", b"policy.onnx" if policy else b"")
    return {"main.py": main, **{f"{package}/{name}": content for name, content in files.items()}}


def _sources(code: Path) -> Files:
    return {file.relative_to(code).as_posix(): _source(file) for file in code.rglob("*.py")}


def _source(file: Path) -> bytes:
    return file.read_text("utf-8-sig").encode()


def _own_bot(folder: Path) -> Files:
    """Everything in the folder but hidden files, logs, runs and earlier submissions.

    `luxkit.bot` goes in too, if the folder's code imports it.
    """
    files, total = {}, 0
    for file in folder.rglob("*"):
        parts = file.relative_to(folder).parts
        unwanted = any(part[0] == "." or part in _LEFT_OUT for part in parts)
        if unwanted or not file.is_file() or file.name.endswith(_SUFFIXES[1:]) or _is_packed(file):
            continue
        total += file.stat().st_size
        if total > 4 * MAX_ARCHIVE_BYTES:
            raise LuxkitError(f"{folder} is too large to submit; give the bot a folder of its own")
        files["/".join(parts)] = file.read_bytes()
    has_own = (folder / "luxkit").is_dir()
    if not has_own and any(_IMPORTS_OUR_CODE.search(files[n]) for n in files if n.endswith(".py")):
        files["luxkit/__init__.py"] = b""
        files |= {f"luxkit/bot/{name}": source for name, source in _sources(_OUR_CODE).items()}
    return files


def _is_packed(file: Path) -> bool:
    """A zip may be a model, so only one with a main.py counts."""
    if not zipfile.is_zipfile(file):
        return False
    with zipfile.ZipFile(file) as zipped:
        return "main.py" in zipped.namelist()


def _mode(content: bytes) -> int:
    return 0o755 if content.startswith((b"#!", b"\x7fELF")) else 0o644


def _zip(files: Files) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name, date_time=(2021, 1, 1, 0, 0, 0))
            entry.create_system, entry.external_attr = 3, (0o100000 | _mode(content)) << 16
            zipped.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return archive.getvalue()


def _tar(files: Files) -> bytes:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tarred:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode, entry.mtime = len(content), _mode(content), 1609459200
            tarred.addfile(entry, io.BytesIO(content))
    return gzip.compress(archive.getvalue(), mtime=0)
