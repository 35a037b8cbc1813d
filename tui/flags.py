"""Reads a subcommand's flags into its dataclass."""

import contextlib
import io
import re
from collections.abc import Sequence
from typing import Any, TypeVar

import tyro

from luxkit.arena.errors import LuxkitError

T = TypeVar("T")


def parse_flags(kind: type[T], args: Sequence[str], default: T | None = None) -> T:
    """Raises LuxkitError with one line, where tyro would draw a panel."""
    name, panel = f"luxkit {kind.__name__.lower()}", io.StringIO()
    options: dict[str, Any] = {"config": (tyro.conf.FlagCreatePairsOff,), "default": default}
    if default is None:
        del options["default"]
    try:
        with contextlib.redirect_stderr(panel):
            return tyro.cli(kind, args=list(args), prog=name, **options)
    except SystemExit as stop:
        if not stop.code:
            raise
    lines = re.sub(r"\x1b\[[0-9;]*m", "", panel.getvalue()).splitlines()
    words = " ".join(line.strip("│| ") for line in lines if line.startswith(("│", "|")))
    cause = re.sub(r"[\s─]+", " ", words.partition("For full helptext")[0]).strip()
    raise LuxkitError(f"{cause[:200] or 'bad arguments'}; see {name} --help")
