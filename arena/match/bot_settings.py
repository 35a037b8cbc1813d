"""The settings that a BOT may carry, as in `mybot@RISK=2,DEPTH=3`."""

import os
import re

from luxkit.arena.errors import LuxkitError

BotSettings = tuple[tuple[str, str], ...]
"""Environment variables and their values, in order of name."""

_WITH_SETTINGS = re.compile(r"(.+)@([^@=]*=.*)", re.DOTALL)
_SETTING = re.compile(r"\s*([A-Za-z_][A-Za-z0-9_]*)\s*=([^\0]*)")
_OURS = re.compile(r"PATH|LUXKIT_\w*|ORT_DISABLE_TELEMETRY")


def split_settings(text: str) -> tuple[str, BotSettings]:
    """Split a BOT into its path or name, and its settings. A path that exists has none."""
    if os.path.exists(os.path.expanduser(text)) or not (parts := _WITH_SETTINGS.fullmatch(text)):
        return text, ()
    settings: dict[str, str] = {}
    for item in parts[2].split(","):
        if not (setting := _SETTING.fullmatch(item)):
            raise LuxkitError(f"{item!r} is not a setting; write {parts[1]}@RISK=2,DEPTH=3")
        if setting[1] in settings:
            raise LuxkitError(f"{text} sets {setting[1]} twice; leave one out")
        if _OURS.fullmatch(setting[1]):
            raise LuxkitError(f"luxkit itself sets {setting[1]}; give the setting another name")
        settings[setting[1]] = setting[2].strip()
    return parts[1], tuple(sorted(settings.items()))


def with_settings(place: str, settings: BotSettings) -> str:
    """Return the BOT that `split_settings` would split into these."""
    return f"{place}@{','.join(map('='.join, settings))}" if settings else place
