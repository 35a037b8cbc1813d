"""Lets a command finish its files after the reader of its output, such as `head`, has gone."""

import errno
import io
import os
import sys
from typing import TextIO


class _Output(io.TextIOWrapper):
    """Discards what is written once the pipe has broken."""

    is_unread = False

    def write(self, text: str) -> int:
        try:
            return super().write(text)
        except OSError as error:
            self._discard_after(error)
            return len(text)

    def flush(self) -> None:
        try:
            super().flush()
        except OSError as error:
            self._discard_after(error)

    def _discard_after(self, error: OSError) -> None:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # The second is Windows's name for it.
            raise error
        self.is_unread = True
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), self.fileno())


def tolerant(stream: TextIO) -> TextIO:
    """Wrap a standard stream so that neither a broken pipe nor an odd character raises."""
    by_line = bool(stream.line_buffering)
    return _Output(stream.buffer, stream.encoding, "replace", None, by_line, write_through=True)


def reader_has_gone() -> bool:
    """Whether stdout is being discarded, so that a command which only prints can stop."""
    return isinstance(sys.stdout, _Output) and sys.stdout.is_unread
