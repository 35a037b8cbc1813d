"""Checks settings, whether they come from flags, a study, or a run's `config.json`."""

import difflib
from collections.abc import Collection, Mapping
from dataclasses import fields
from typing import Literal, get_args, get_origin, get_type_hints

import psutil

from luxkit.arena.errors import LuxkitError
from luxkit.bot.game.constants import MAP_SIZES
from luxkit.trainer.settings import Changes, Settings

SETTING_TYPES = get_type_hints(Settings)
_MAX_LAYERS, _MAX_TURNS_PER_CHUNK = 16, 500_000
_WANTED: dict[object, str] = {
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    dict: "a table",
}


def validate(settings: Settings) -> None:
    """Refuse values that cannot train, before any work is done."""
    for field in fields(settings):
        if limits := field.metadata.get("limits"):
            _check_range(field.name, getattr(settings, field.name), *limits)
    if not settings.sizes or not set(settings.sizes) <= set(MAP_SIZES):
        raise LuxkitError(f"sizes is {list(settings.sizes)}; choose from 12, 16, 24 and 32")
    if not all(0 < len(w) <= _MAX_LAYERS for w in (settings.hidden, settings.critic_hidden)):
        raise LuxkitError(f"hidden and critic_hidden each need 1 to {_MAX_LAYERS} widths")
    if settings.games * settings.chunk_turns > _MAX_TURNS_PER_CHUNK:
        raise LuxkitError(f"games times chunk_turns is over {_MAX_TURNS_PER_CHUNK:,}; lower one")
    if settings.replay_megabytes > (memory := psutil.virtual_memory().total >> 20):
        raise LuxkitError(f"replay_megabytes is over this machine's {memory:,} MB; lower it")
    if settings.league_share + settings.rivals_share * bool(settings.rivals) > 1:
        raise LuxkitError("league_share and rivals_share add up to more than 1; lower one")
    if settings.offline and settings.rivals:
        raise LuxkitError("an offline run plays no games; leave out --rivals")
    if settings.teacher and (settings.init or settings.demos):
        raise LuxkitError("--teacher cannot be combined with --init or --demos; leave one out")
    if (settings.offline or settings.teams) and not settings.demos:
        raise LuxkitError("offline and teams need recorded games; add --demos FOLDER")
    if settings.n_step > settings.chunk_turns:
        raise LuxkitError(f"n_step is over chunk_turns ({settings.chunk_turns}); raise chunk_turns")
    if settings.priority and not (settings.n_step and settings.replay_chunks > 1):
        raise LuxkitError(
            "prioritised replay needs a replay buffer; add --n-step 1 --replay-chunks 12"
        )


def _check_range(name: str, value: float | tuple[float, ...], least: float, most: float) -> None:
    for number in value if isinstance(value, tuple) else [value]:
        if not least <= number <= most:
            raise LuxkitError(f"{name} is {number!s:.30}; use a number from {least:,} to {most:,}")


def typed(table: Mapping[str, object], kinds: Mapping[str, object], where: str) -> Changes:
    """A table from JSON or TOML as those kinds. Names may have hyphens, as the flags do."""
    values = {}
    for written, value in table.items():
        name = written.replace("-", "_")
        if name not in kinds:
            nearest = _nearest(name, kinds)
            raise LuxkitError(f"there is no setting {written!r} {where}; did you mean {nearest}?")
        values[name] = _converted(value, kinds[name], f"{written} {where}")
    return values


def _nearest(word: str, choices: Collection[str]) -> str:
    return difflib.get_close_matches(word.lower()[:100], list(choices), n=1, cutoff=0)[0]


def _converted(value: object, kind: object, what: str) -> object:
    if get_origin(kind) is tuple:
        items = value if isinstance(value, list) else [value]
        return tuple(_converted(item, get_args(kind)[0], what) for item in items)
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            nearest = _nearest(str(value), get_args(kind))
            raise LuxkitError(f"{what} cannot be {value!r:.60}; did you mean {nearest!r}?")
        return value
    if kind is float and type(value) is int and abs(value) < 2**63:
        return float(value)
    if type(value) is kind:
        return value
    raise LuxkitError(f"{what} is {value!r:.60}; give {_WANTED.get(kind, 'text in quotes')}")
