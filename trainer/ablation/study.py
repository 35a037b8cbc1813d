"""Reads the TOML file that describes an ablation study."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from luxkit.arena.errors import LuxkitError
from luxkit.trainer.presets import Preset, idle_settings, refuse_idle, settings_for
from luxkit.trainer.run.origin import settings_of_source
from luxkit.trainer.run.plan import defaults_for, differing
from luxkit.trainer.settings import Settings
from luxkit.trainer.validation import SETTING_TYPES, typed, validate

MAX_STUDY_BYTES = 2**20
MAX_RUNS = MAX_MAPS = 10_000
_TOP_LEVEL: dict[str, Any] = {
    "seeds": tuple[int, ...],
    "maps": int,
    "preset": Preset,
    "base": dict,
    "variants": dict,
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
        raise LuxkitError(f"{path} has too long a number, or nests too deeply; mend it") from error
    except LuxkitError as error:
        raise LuxkitError(f"{path}: {error}") from error


def _interpret(document: dict[str, Any]) -> Study:
    top = _checked(document, _TOP_LEVEL, "at the top")
    seeds, maps = top.get("seeds", (0, 1, 2)), top.get("maps", 50)
    if not seeds or len(set(seeds)) < len(seeds) or not all(0 <= seed < 2**64 for seed in seeds):
        raise LuxkitError("give distinct seeds from 0 to 2^64 - 1")
    if not 1 <= maps <= MAX_MAPS or len(seeds) * len(top.get("variants", ())) > MAX_RUNS:
        raise LuxkitError(f"give 1 to {MAX_MAPS:,} maps, and at most {MAX_RUNS:,} runs in all")
    if not top.get("variants"):
        raise LuxkitError("there are no variants; add a [variants.NAME] table for each")
    shared = _checked(top.get("base", {}), _SETTINGS, "in [base]")
    preset = top.get("preset", "quick")
    variants = {name: _variant(preset, shared, name, it) for name, it in top["variants"].items()}
    base = defaults_for(preset, shared, settings_of_source(shared))
    idle_in_all = set(differing(base, shared)).intersection(*map(idle_settings, variants.values()))
    refuse_idle(next(iter(variants.values())), idle_in_all)
    return Study(variants, seeds, maps, tuple(sorted(set(shared.get("sizes", base.sizes)))))


def _variant(preset: str, shared: dict[str, Any], name: str, table: Any) -> Settings:
    """Its own changes, over those of [base], over the defaults that both together call for."""
    if not isinstance(table, dict) or not re.fullmatch(r"\w[\w.=+ -]{0,60}", name):
        raise LuxkitError(f"{name!r} is not a variant; write [variants.NAME] with a plain name")
    changes = _checked(table, _SETTINGS, f"in [variants.{name}]")
    if unequal := [key for key in _SHARED if key in changes]:
        raise LuxkitError(f"{unequal[0]} must be equal for all variants; move it to [base]")
    asked = {"threads": 1, **shared, **changes}
    of_source = settings_of_source(asked)
    settings = settings_for(preset, asked, of_source)
    validate(settings)
    try:
        refuse_idle(settings, differing(defaults_for(preset, asked, of_source), changes))
    except LuxkitError as error:
        raise LuxkitError(f"in [variants.{name}], {error}") from error
    return settings


def _checked(table: dict[str, Any], kinds: dict[str, Any], where: str) -> dict[str, Any]:
    for written in table:
        name = written.replace("-", "_")
        if name in kinds:
            continue
        if name in _SETTINGS:
            raise LuxkitError(f"{written} cannot stand {where}; move it under [base]")
        if name in _TOP_LEVEL or name == "seed":
            plural = "seeds" if name == "seed" else name
            raise LuxkitError(f"{written} cannot stand {where}; put {plural} above any [table]")
    return typed(table, kinds, where)
