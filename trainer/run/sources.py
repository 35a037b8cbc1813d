"""The code that trains, as it was when it was imported: a later edit does not count for it."""

import hashlib
import io
import zipfile
from pathlib import Path

from luxkit import arena, bot, trainer

_SOURCES = {
    file.relative_to(folder.parent).as_posix(): file.read_bytes()
    for folder in (Path(package.__path__[0]) for package in (bot, arena, trainer))
    for file in sorted(folder.rglob("[!.]*.py"))
}
_NOT_TRAINING = (
    *("arena/review/", "arena/debugging/", "trainer/lab/", "trainer/own_models/"),
    *("trainer/figures.py", "trainer/ablation/report.py"),
)
_TRAINING = sorted(item for item in _SOURCES.items() if not item[0].startswith(_NOT_TRAINING))
CODE = hashlib.sha256(ascii(_TRAINING).encode()).hexdigest()[:12]
"""A digest of all code that can change what a run learns, or how it scores."""


def zipped_sources() -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, source in _SOURCES.items():
            archive.writestr(name, source)
    return content.getvalue()
