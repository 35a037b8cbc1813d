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
CODE = hashlib.sha256(ascii(sorted(_SOURCES.items())).encode()).hexdigest()[:12]


def zipped_sources() -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, source in _SOURCES.items():
            archive.writestr(name, source)
    return content.getvalue()
