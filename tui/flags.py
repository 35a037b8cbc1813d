"""Reads a subcommand's flags into its dataclass.

A field is a flag, and the string below it is its help. A field that is itself a dataclass adds its
own fields as flags, with no prefix. `field(default=..., metadata={"group": "Title"})` puts a
field, and the untitled ones after it, in that section of the help. Flags keep their order.
"""

import argparse
import ast
import dataclasses
import difflib
import functools
import inspect
import itertools
import textwrap
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, NoReturn, TypeVar, Union, get_args, get_origin

from luxkit.arena.errors import LuxkitError
from luxkit.arena.files import expand_path

T = TypeVar("T")
Positional = Annotated[T, "positional"]

_METAVARS = {int: "N", float: "X", str: "TEXT", Path: "PATH"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise LuxkitError(f"{message[:200]}; see {self.prog} --help")


def parse_flags(kind: type[T], args: Sequence[str], default: T | None = None) -> T:
    """Read the arguments into the dataclass `kind`.

    Flags that are left out take their values from `default`. Raises LuxkitError.
    """
    parser = _Parser(
        prog=f"luxkit {kind.__name__.removesuffix('Flags').lower()}",
        description=kind.__doc__,
        allow_abbrev=False,
    )
    wants_help = not {"-h", "--help"}.isdisjoint(args)
    section: argparse._ActionsContainer = parser
    titled = functools.cache(parser.add_argument_group)
    positionals = []
    for owner, field, value in _flags(kind, default):
        if "group" in field.metadata:
            section = titled(field.metadata["group"])
        about = _help(owner, field, value) if wants_help else None
        _add_flag(section, field, value, about)
        if get_origin(field.type) is Annotated:
            positionals.append(_usage(field))
    parser.usage = " ".join(["%(prog)s", *positionals, "[OPTIONS]"])
    values, unknown = parser.parse_known_intermixed_args(list(map(_hyphenated, args)))
    if unknown:
        names = [_hyphenated(f"--{field.name}") for _, field, _ in _flags(kind, default)]
        close = difflib.get_close_matches(unknown[0].partition("=")[0], names, n=1, cutoff=0.75)
        hint = f" (did you mean {close[0]}?)" if close else ""
        parser.error(f"unrecognized arguments: {' '.join(unknown)[:100]}{hint}")
    return _build(kind, vars(values))


def _flags(kind: Any, default: object) -> Iterator[tuple[type, dataclasses.Field[object], object]]:
    """Each flag's field, with the class that declares it and its default."""
    for field in dataclasses.fields(kind):
        value = field.default if default is None else getattr(default, field.name)
        if nested := _nested(field):
            yield from _flags(nested, None if value is dataclasses.MISSING else value)
        else:
            yield kind, field, value


def _build(kind: Any, values: dict[str, object]) -> Any:
    built = {}
    for field in dataclasses.fields(kind):
        nested = _nested(field)
        value = _build(nested, values) if nested else values[field.name]
        built[field.name] = tuple(value) if isinstance(value, list) else value
    return kind(**built)


def _nested(field: dataclasses.Field[object]) -> Any:
    return kind if dataclasses.is_dataclass(kind := _bare(field.type)) else None


def _bare(hint: Any) -> Any:
    """Return the type without `Positional` or `| None`."""
    wrapped = get_origin(hint) in (Annotated, Union, UnionType)
    return _bare(get_args(hint)[0]) if wrapped else hint


def _add_flag(
    section: argparse._ActionsContainer,
    field: dataclasses.Field[object],
    value: object,
    about: str | None,
) -> None:
    hint, name = _bare(field.type), field.name.replace("_", "-")
    options: dict[str, Any] = {"default": value, "help": about}
    if hint is bool:
        action = argparse.BooleanOptionalAction if value or field.default else "store_true"
        section.add_argument(f"--{name}", action=action, **options)
        return
    if get_origin(hint) is tuple:
        options["nargs"] = "*" if ... in get_args(hint) else len(get_args(hint))
        hint = get_args(hint)[0]
    options["type"] = _converter(hint)
    if get_origin(field.type) is not Annotated:
        metavar = _METAVARS.get(hint) or "|".join(map(str, get_args(hint)))
        section.add_argument(f"--{name}", metavar=metavar, **options)
    elif value is dataclasses.MISSING:
        options["default"] = ()
        section.add_argument(field.name, metavar=name.upper(), **options)
    else:
        options.setdefault("nargs", "?")
        section.add_argument(field.name, metavar=name.upper(), **options)


def _converter(hint: Any) -> Callable[[str], object]:
    if get_origin(hint) is not Literal:
        return expand_path if hint is Path else hint
    choices = {str(choice): choice for choice in get_args(hint)}

    def choose(text: str) -> object:
        if text not in choices:
            raise argparse.ArgumentTypeError(f"{text[:40]!r} is not one of {', '.join(choices)}")
        return choices[text]

    return choose


def _help(owner: type, field: dataclasses.Field[object], value: object) -> str:
    (declaration,) = ast.parse(textwrap.dedent(inspect.getsource(owner))).body
    assert isinstance(declaration, ast.ClassDef)
    text = ""
    for node, below in itertools.pairwise(declaration.body):
        named = isinstance(node, ast.AnnAssign) and ast.unparse(node.target) == field.name
        if named and isinstance(below, ast.Expr):
            text = ast.literal_eval(below.value)
    if not (value is dataclasses.MISSING or value in (None, "", ()) or isinstance(value, bool)):
        text += f" (default: {' '.join(map(str, value)) if isinstance(value, tuple) else value})"
    return text.replace("%", "%%")


def _usage(field: dataclasses.Field[object]) -> str:
    name = field.name.upper() + "..." * (get_origin(_bare(field.type)) is tuple)
    return name if field.default is dataclasses.MISSING else f"[{name}]"


def _hyphenated(arg: str) -> str:
    """Return a flag with hyphens in its name.

    Settings have underscores in files, and may be typed that way as flags.
    """
    name, equals, value = arg.partition("=")
    return name.replace("_", "-") + equals + value if arg.startswith("--") else arg
