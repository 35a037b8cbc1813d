"""Reads the TOML file that describes an ablation study."""

import difflib
import re
import tomllib
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from luxkit.arena.errors import LuxkitError
from luxkit.trainer.settings import PRESETS, Settings, validate

MAX_STUDY_BYTES = 2**20
_TOP_LEVEL: dict[str, Any] = {
    "seeds": tuple[int, ...],
    "maps": int,
    "preset": Literal[tuple(PRESETS)],
    "base": dict,
    "variants": dict,
}
_SETTINGS = {k: v for k, v in get_type_hints(Settings).items() if k not in ("seed", "threads")}
_SHARED = ("minutes", "steps", "opponent")
"""Variants are only comparable when these are equal."""


@dataclass(frozen=True)
class Study:
    variants: dict[str, Settings]
    seeds: tuple[int, ...]
    maps: int
    """For the final evaluation, each from both seats."""
    sizes: tuple[int, ...]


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
    except LuxkitError as error:
        raise LuxkitError(f"{path}: {error}") from error


def _interpret(document: dict[str, Any]) -> Study:
    top = _checked(document, _TOP_LEVEL, "at the top")
    seeds, maps = top.get("seeds", (0, 1, 2)), top.get("maps", 50)
    if not seeds or len(set(seeds)) < len(seeds) or min(seeds) < 0 or maps < 1:
        raise LuxkitError("give distinct seeds of 0 or more, and 1 or more maps")
    if not top.get("variants"):
        raise LuxkitError("there are no variants; add a [variants.NAME] table for each")
    shared = _checked(top.get("base", {}), _SETTINGS, "in [base]")
    base = replace(PRESETS[top.get("preset", "quick")], threads=1, **shared)
    variants = {name: _variant(base, name, table) for name, table in top["variants"].items()}
    return Study(variants, seeds, maps, tuple(sorted(set(base.sizes))))


def _variant(base: Settings, name: str, table: Any) -> Settings:
    if not isinstance(table, dict) or not re.fullmatch(r"\w[\w.=+ -]{0,60}", name):
        raise LuxkitError(f"{name!r} is not a variant; write [variants.NAME] with a plain name")
    changes = _checked(table, _SETTINGS, f"in [variants.{name}]")
    if unequal := [key for key in _SHARED if key in changes]:
        raise LuxkitError(f"{unequal[0]} must be equal for all variants; move it to [base]")
    settings = replace(base, **changes)
    validate(settings)
    return settings


def _checked(table: dict[str, Any], kinds: dict[str, Any], where: str) -> dict[str, Any]:
    """Names may be spelt with hyphens, as the flags are."""
    values = {}
    for written, value in table.items():
        name = written.replace("-", "_")
        if name not in kinds:
            raise LuxkitError(f"there is no setting {written!r} {where}; {_hint(name, kinds)}")
        values[name] = _converted(value, kinds[name], f"{written} {where}")
    return values


def _hint(name: str, kinds: Collection[str]) -> str:
    if name in _SETTINGS:
        return "move it under [base]"
    if name in _TOP_LEVEL or name == "seed":
        return f"put {'seeds' if name == 'seed' else name} at the top, above any [table]"
    return f"did you mean {_nearest(name, kinds)}?"


def _nearest(word: str, choices: Collection[str]) -> str:
    return difflib.get_close_matches(word.lower(), list(choices), n=1, cutoff=0)[0]


def _converted(value: Any, kind: Any, what: str) -> Any:
    if get_origin(kind) is tuple:
        items = value if isinstance(value, list) else [value]
        return tuple(_converted(item, get_args(kind)[0], what) for item in items)
    if get_origin(kind) is Literal:
        if value not in get_args(kind):
            nearest = _nearest(str(value), get_args(kind))
            raise LuxkitError(f"{what} cannot be {value!r}; did you mean {nearest!r}?")
        return value
    if type(value) is kind or (kind is float and type(value) is int):
        return kind(value)
    wanted = {int: "a whole number", float: "a number", bool: "true or false", dict: "a table"}
    raise LuxkitError(f"{what} is {value!r}; give {wanted.get(kind, 'text in quotes')}")
