import importlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import pytest

from luxkit.arena.errors import LuxkitError
from luxkit.tui.cli import COMMANDS
from luxkit.tui.flags import Positional, parse_flags


@dataclass(frozen=True)
class Dough:
    rest_hours: float = field(default=2.0, metadata={"group": "Time"})
    """100% of it in the cold."""
    flour: Literal["rye", "wheat"] = field(default="rye", metadata={"group": "Parts"})
    folds: tuple[int, ...] = (1, 2)
    proof: int = field(default=1, metadata={"group": "Time"})


@dataclass(frozen=True)
class Bake:
    """Make bread."""

    tins: Positional[tuple[Path, ...]]
    out: Path | None = None
    heat: tuple[float, float] = (0.0, 1.0)
    crust: bool = True
    seeds: bool = False
    dough: Dough = field(default_factory=Dough)


def test_flags_fill_the_dataclass_and_the_one_inside_it():
    args = "a --no-crust b --heat -5 9 --seeds --flour wheat --rest_hours=3 --folds 7".split()  # noqa: SIM905
    assert parse_flags(Bake, args) == Bake(
        (Path("a"), Path("b")), None, (-5, 9), False, True, Dough(3, "wheat", (7,))
    )


def test_flags_that_are_left_out_come_from_the_default():
    stored = Bake((), seeds=True, dough=Dough(9, "wheat"))
    assert parse_flags(Bake, ["--proof", "4"], stored).dough == Dough(9, "wheat", proof=4)
    assert not parse_flags(Bake, ["--no-seeds"], stored).seeds


def test_a_tilde_is_the_home_folder_in_every_path(monkeypatch):
    monkeypatch.setenv("HOME", "/home/ada")
    flags = parse_flags(Bake, ["~/tin", "--out=~/my_loaf"])
    assert (flags.tins, flags.out) == ((Path("/home/ada/tin"),), Path("/home/ada/my_loaf"))


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ("--out=~nobody-at-all/x", "names no home folder"),
        ("--flour oat", "not one of rye, wheat"),
        ("--proof 1.5", "--proof: invalid int"),
        ("--heat 1", "expected 2"),
        ("--see", "unrecognized arguments: --see"),
    ],
)
def test_a_bad_flag_is_one_line(args, cause, capsys):
    with pytest.raises(LuxkitError, match=cause) as caught:
        parse_flags(Bake, args.split())
    assert "\n" not in str(caught.value) and capsys.readouterr() == ("", "")


def test_help_leads_with_the_commands_own_flags_and_then_groups(capsys):
    with pytest.raises(SystemExit):
        parse_flags(Bake, ["--help"])
    text = " ".join(capsys.readouterr().out.split())
    parts = "Make bread.", "--seeds", "Time:", "100% of it", "--proof", "Parts:", "(default: 1 2)"
    assert sorted(parts, key=text.index) == list(parts) and text.count("Time:") == 1


@pytest.mark.slow
@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        importlib.import_module(f"luxkit.tui.commands.{name}").main(["--help"])
    assert capsys.readouterr().out.startswith(f"usage: luxkit {name} ")
