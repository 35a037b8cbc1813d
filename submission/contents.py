"""Picks the files of a user's own folder that go into a submission."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from luxkit.arena.errors import LuxkitError
from luxkit.arena.programs.archives import MAX_ARCHIVE_BYTES, MAX_MEMBERS

Files = dict[str, bytes]
"""Contents by their path in the archive. An empty folder's path ends in a slash."""

_OUTPUT = {"__pycache__", "errorlogs", "replays", "evals", "runs"}
_VIRTUALENV_SIGNS = ("pyvenv.cfg", "conda-meta", "bin/activate", "Scripts/activate")
_VIRTUALENV_PARTS = {"bin", "include", "lib", "lib64", "scripts", "share", "pyvenv.cfg"}
_SECRET_NAME = re.compile(
    r"""
      kaggle.*\.json | _netrc | id_(rsa|dsa|ecdsa|ed25519).*
    | .*\.(env|envrc|key|pem|p8|p12|pfx|ppk|jks|keystore|kdbx|gpg|ovpn|token|secrets?)
      (\.(?!py$)\w+)?
    | env\.(local|dev|development|prod|production|bak)
    | (.*[-_. ])?
      (secrets?|credentials?|creds|passwords?|passwd|token|service.?account|client.?secret.*
       |(api|access|private|secret|ssh).?keys?)
      (\.(json|txt|ya?ml|toml|ini|cfg|conf|csv|xml|properties|sh|pickle|bak))?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_SECRET_TEXT = re.compile(
    rb"""
      PRIVATE\ KEY(\ BLOCK)?-----(\s|\\[rn]|[\w-]+:[^\n]{0,80})+[A-Za-z0-9+/]{20}
    | PuTTY-User-Key-File-\d:
    | "key"\s*:\s*"[0-9a-f]{32}"
    | login\(\s*(key\s*=\s*)?["'][0-9a-f]{40}["']
    | \b(AKIA[A-Z0-9]{16} | gh[opsu]_[A-Za-z0-9]{36} | github_pat_\w{50,} | hf_[A-Za-z0-9]{34}
         | KGAT_[0-9a-f]{32} | AIza[\w-]{35} | sk-(proj|ant)-[\w-]{40,} | xox[abp]-\d[\w-]{20,})\b
    | (?i:(api|access|secret|kaggle|wandb)_?(key|token) | _token | _secret | password)
      ["'\]\ ]*[:=]\ *["']?(?=[\w/+-]*\d{1,}[a-zA-Z]+\d)[\w/+-]{20,}={0,2}(["']|\s*$)
    """,
    re.VERBOSE | re.MULTILINE,
)
_BYTES_SEARCHED = 4 * 2**20


class Contents(NamedTuple):
    files: Files
    left_out: dict[str, str]
    """Why, by path. A folder's path ends in a slash."""


def read_folder(folder: Path) -> Contents:
    contents, total = Contents({}, {}), 0
    for path, reason in _walk(folder, folder.resolve(), ()):
        name = path.relative_to(folder).as_posix() + "/" * path.is_dir()
        if reason:
            contents.left_out[name] = reason
            continue
        total += path.stat().st_size
        if total > 4 * MAX_ARCHIVE_BYTES or len(contents.files) >= MAX_MEMBERS:
            raise LuxkitError(f"{folder} is too large to submit; give the bot a folder of its own")
        contents.files[name] = b"" if path.is_dir() else path.read_bytes()
    if reason := contents.left_out.get("main.py"):
        raise LuxkitError(f"{folder / 'main.py'} is {reason}, so it cannot be packed; change that")
    return contents


def _walk(folder: Path, home: Path, above: tuple[Path, ...]) -> Iterator[tuple[Path, str | None]]:
    """Yield each file or empty folder to pack, and each one to leave out with the reason."""
    above = (*above, folder.resolve())
    for path in sorted(folder.iterdir()):
        reason = _link_reason(path, home, above) if path.is_symlink() else None
        if (reason := reason or _reason(path)) or not path.is_dir():
            yield path, reason
        else:
            empty = True
            for below, reason in _walk(path, home, above):
                empty = empty and bool(reason)
                yield below, reason
            if empty:
                yield path, None


def _link_reason(link: Path, home: Path, above: tuple[Path, ...]) -> str | None:
    if not link.exists() or link.resolve() in above:
        return "a link that leads nowhere"
    target = link.resolve()
    if not target.is_relative_to(home):
        return "a link that leaves the folder"
    steps = [target, *target.parents][: len(target.relative_to(home).parts)]
    return "a link to something left out" if any(map(_reason, steps)) else None


def _reason(path: Path) -> str | None:
    if path.name.startswith("."):
        return "hidden"
    if path.name in _OUTPUT:
        return "logs, runs or caches"
    if _is_virtualenv(path):
        return "a virtualenv"
    if _SECRET_NAME.fullmatch(path.name) and not (path / "__init__.py").exists():
        return "named like a credential"
    if path.is_dir():
        return None
    if not path.is_file():
        return "not a plain file"
    if _is_submission(path):
        return "an archive of a bot"
    return _secret_in(path)


def _is_virtualenv(path: Path) -> bool:
    if path.name.lower() in _VIRTUALENV_PARTS and path.with_name("pyvenv.cfg").exists():
        return True
    return path.name == "venv" or any((path / sign).exists() for sign in _VIRTUALENV_SIGNS)


def _is_submission(file: Path) -> bool:
    """Whether the file is a packed bot. A zip may be a model, so only one with a main.py counts."""
    if file.name.endswith((".tar.gz", ".tgz")):
        return True
    try:
        with zipfile.ZipFile(file) as zipped:
            return any(name.rpartition("/")[2] == "main.py" for name in zipped.namelist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return False


def _secret_in(file: Path) -> str | None:
    with file.open("rb") as opened:
        text = opened.read(_BYTES_SEARCHED)
    if b"\0" in text or not (found := _SECRET_TEXT.search(text)):
        return None
    line = text.count(b"\n", 0, found.start()) + 1
    return f"text with a key or password on line {line}"
