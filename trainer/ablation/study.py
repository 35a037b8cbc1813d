"""Reads the TOML file that describes an ablation study."""

import itertools
import math
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from luxkit.arena.errors import LuxkitError
from luxkit.trainer.presets import Preset, refuse_unused, settings_for, unused_settings
from luxkit.trainer.run.origin import settings_of_source
from luxkit.trainer.run.plan import defaults_for, differing
from luxkit.trainer.settings import Changes, Settings
from luxkit.trainer.validation import SETTING_TYPES, typed, validate

MAX_STUDY_BYTES = 2**20
MAX_RUNS = MAX_MAPS = 10_000
_MAX_LABEL_LENGTH = 40
_TOP_LEVEL: dict[str, object] = {
    "seeds": tuple[int, ...],
    "maps": int,
    "preset": Preset,
    "base": dict,
    "variants": dict,
    "grid": dict,
}
_SETTINGS = {k: v for k, v in SETTING_TYPES.items() if k not in ("seed", "threads")}
_SHARED = ("minutes", "steps", "opponent")
"""Variants are only comparable when these are equal."""


@dataclass(frozen=True)
class Study:
    variants: dict[str, Settings]
    seeds: tuple[int, ...]
    maps: int
    """For the final evaluation, each from both seats."""
    sizes: tuple[int, ...]


class _GridValue(NamedTuple):
    label: str
    changes: Changes
    """Of one setting."""


def read_study(path: Path) -> Study:
    """Raises LuxkitError for anything that would go wrong later."""
    if path.stat().st_size > MAX_STUDY_BYTES:
        raise LuxkitError(f"{path} is over the limit of 1 MB; name a study's TOML file")
    try:
        return _interpret(tomllib.loads(path.read_text("utf-8-sig")))
    except UnicodeDecodeError as error:
        raise LuxkitError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise LuxkitError(f"{path} is not valid TOML: {error}") from error
    except (RecursionError, ValueError) as error:
        raise LuxkitError(
            f"{path} has too long a number, or nests too deeply; simplify it"
        ) from error
    except LuxkitError as error:
        raise LuxkitError(f"{path}: {error}") from error


def _interpret(document: dict[str, object]) -> Study:
    top = _checked(document, _TOP_LEVEL, "at the top")
    seeds, maps = top.get("seeds", (0, 1, 2)), top.get("maps", 50)
    if not seeds or len(set(seeds)) < len(seeds) or not all(0 <= seed < 2**64 for seed in seeds):
        raise LuxkitError("give distinct seeds from 0 to 2^64 - 1")
    named, axes = top.get("variants", {}), _axes(top.get("grid", {}))
    runs = len(seeds) * max(len(named), 1) * math.prod(map(len, axes))
    if not 1 <= maps <= MAX_MAPS or runs > MAX_RUNS:
        raise LuxkitError(f"give 1 to {MAX_MAPS:,} maps, and at most {MAX_RUNS:,} runs in all")
    if not (named or axes):
        raise LuxkitError("there are no variants; add a [variants.NAME] table each, or a [grid]")
    shared = _checked(top.get("base", {}), _SETTINGS, "in [base]")
    preset = top.get("preset", "quick")
    own = {name: _own_changes(name, table) for name, table in named.items()}
    variants = dict(_variants(preset, shared, own or {"": {}}, axes))
    base = defaults_for(preset, shared, settings_of_source(shared))
    changed = {*differing(base, shared), *(key for axis in axes for key in axis[0].changes)}
    idle_in_all = changed.intersection(*map(unused_settings, variants.values()))
    refuse_unused(next(iter(variants.values())), idle_in_all)
    return Study(variants, seeds, maps, tuple(sorted(set(shared.get("sizes", base.sizes)))))


def _axes(grid: dict[str, object]) -> list[list[_GridValue]]:
    """List the values of each setting in [grid]."""
    axes = []
    for key, values in grid.items():
        if not isinstance(values, list) or not values:
            raise LuxkitError(f"{key} in [grid] is not a list of values; write {key} = [A, B]")
        axis = [_GridValue(_label(key, it), _changes({key: it}, "in [grid]")) for it in values]
        if len({value.label.lower() for value in axis}) < len(axis):
            raise LuxkitError(f"{key} in [grid] lists a value twice; list each once")
        axes.append(axis)
    return axes


def _label(key: str, value: object) -> str:
    """Return `key=value` in characters that a folder's name can have."""
    text = "+".join(map(str, value)) if isinstance(value, list) else str(value)
    plain = re.sub(r"[^\w.+-]+", "_", text.lower() if isinstance(value, bool) else text)
    return f"{key}={plain[-_MAX_LABEL_LENGTH:].rstrip('.')}"


def _own_changes(name: str, table: object) -> Changes:
    if not isinstance(table, dict) or not re.fullmatch(r"\w[\w.=+ -]{0,60}", name):
        raise LuxkitError(f"{name!r} is not a variant; write [variants.NAME] with a plain name")
    return _changes(table, f"in [variants.{name}]")


def _changes(table: Mapping[str, object], where: str) -> Changes:
    changes = _checked(table, _SETTINGS, where)
    if unequal := [key for key in _SHARED if key in changes]:
        raise LuxkitError(f"{unequal[0]} must be equal for all variants; move it to [base]")
    return changes


def _variants(
    preset: str,
    shared: Changes,
    own: dict[str, Changes],
    axes: list[list[_GridValue]],
) -> Iterator[tuple[str, Settings]]:
    """Yield each named variant at each point of the grid."""
    for (name, changes), point in itertools.product(own.items(), itertools.product(*axes)):
        of_grid = {key: value for each in point for key, value in each.changes.items()}
        if twice := [key for key in of_grid if key in changes or key in shared]:
            other = f"variants.{name}" if twice[0] in changes else "base"
            raise LuxkitError(f"{twice[0]} is in both [grid] and [{other}]; keep one")
        label = " ".join([name, *(each.label for each in point)]).lstrip()
        yield label, _variant(preset, shared | of_grid, name, changes)


def _variant(preset: str, shared: Changes, name: str, changes: Changes) -> Settings:
    """Return a variant's settings: its own changes, over the shared ones, over their defaults."""
    asked = {"threads": 1, **shared, **changes}
    of_source = settings_of_source(asked)
    settings = settings_for(preset, asked, of_source)
    validate(settings)
    try:
        refuse_unused(settings, differing(defaults_for(preset, asked, of_source), changes))
    except LuxkitError as error:
        raise LuxkitError(f"in [variants.{name}], {error}") from error
    return settings


def _checked(table: Mapping[str, object], kinds: Mapping[str, object], where: str) -> Changes:
    for written in table:
        name = written.replace("-", "_")
        if name in kinds:
            continue
        if name in _SETTINGS:
            raise LuxkitError(f"{written} is not allowed {where}; move it under [base]")
        if name in _TOP_LEVEL or name == "seed":
            plural = "seeds" if name == "seed" else name
            raise LuxkitError(f"{written} is not allowed {where}; put {plural} above any [table]")
    return typed(table, kinds, where)
