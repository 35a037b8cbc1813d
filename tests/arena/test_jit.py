"""Compiling kernels, and catching a student's mistakes before they are compiled."""

import os
import subprocess
import sys
from types import ModuleType
from unittest.mock import Mock

import pytest

from luxkit.arena.errors import LuxkitError
from luxkit.arena.jit import checked, kernel
from luxkit.arena.jit.dependencies import Dependencies
from luxkit.arena.match.bots import find_bot
from luxkit.arena.warm_up import warm_up
from luxkit.bot.features import observe, rows
from tests.helpers import write

KERNEL = """
import sys
from luxkit.arena.jit.kernel import Kernel
from luxkit.bot.game.record import member, records
from luxkit.bot.game.state import Game
def research(games, team):
    return member(games, 0).research[team]
{before}
print(Kernel(research, lambda: print("new"))(records(Game, 1), int(sys.argv[1])))
"""


def run_kernel(index, **variables):
    command = [sys.executable, "kernels.py", str(index)]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def digest(source, **scope):
    exec(source, scope)
    return kernel._cache_key(Dependencies(scope["entry"]))


def test_the_cache_key_follows_all_that_is_compiled(monkeypatch):
    source = "def helper(x, y=1): return x * 2 + LIMIT\ndef entry(x): return helper(x)"
    first = digest(source, LIMIT=3)
    assert first == digest("# A comment.\n" + source, LIMIT=3)
    edits = [source.replace(*edit) for edit in (("* 2", "* 4"), ("+", "-"), ("y=1", "y=2"))]
    assert len({first, digest(source, LIMIT=4), *(digest(edit, LIMIT=3) for edit in edits)}) == 5
    assert any(b"class Pointer" in source for source in kernel._COMPILER)
    monkeypatch.setattr(kernel, "_COMPILER", [b"edited"])
    assert digest(source, LIMIT=3) != first


PRELUDE = "import cmath, collections, enum, math, numba, numpy as np\nother.inner = inner\n"


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        ("other.N = @\ndef entry(): return other.N", 1, 2),
        ("inner.N = @\ndef entry(): return other.inner.N", 1, 2),
        ("other.f = lambda: @\ndef entry(): return other.f()", 1, 2),
        ("other.N = @\ndef read(m): return m.N\ndef entry(): return other, read(other)", 1, 2),
        ("N = @\ndef entry(): return [[N for _ in 'a'] for _ in 'b']", 1, 2),
        ("def f(): return @\ndef entry(): return (lambda: f())()", 1, 2),
        ("entry = (lambda n: lambda: n)(@)", 1, 2),
        ("def entry(*, n=@): return n", 1, 2),
        ("def entry(n): return n in {0, @}", 1, 2),
        ("N = @\ndef entry(): return N", 1, 1.0),
        ("N = @\ndef entry(): return N", b"a", b"b"),
        ("N = @\ndef entry(): return N", 1j, 2j),
        ("N = np.ones(2, '@')\ndef entry(): return N", "i1", "i8"),
        ("N = np.arange(9999) == @\ndef entry(): return N", 5000, 5001),
        ("N = np.dtype('@')\ndef entry(): return np.ones(2, N)", "i1", "i8"),
        ("f = @.sqrt\ndef entry(): return f(1)", "math", "cmath"),
        ("N = collections.namedtuple('T', '@')(1, 2)\ndef entry(): return N.a", "a b", "b a"),
        ("T = collections.namedtuple('T', 'a', defaults=[@])\ndef entry(): return T()", 1, 2),
        ("class E(enum.IntEnum): A = @\ndef entry(): return E.A", 1, 2),
        ("N = @\nf = numba.njit(lambda: N)\ndef entry(): return f()", 1, 2),
    ],
)
def test_the_cache_key_follows_a_value_however_it_is_read(source, old, new):
    def key(value):
        modules = {name: ModuleType(name) for name in ("other", "inner")}
        return digest(PRELUDE + source.replace("@", str(value)), __name__="mine", **modules)

    assert key(old) == key(old) != key(new)


TWO_KERNELS = """
import sys, numpy as np, limits
from luxkit.arena.jit.kernel import Kernel
first = Kernel(lambda: limits.limit())
second = Kernel(lambda: sum([limits.limit() for _ in np.ones(2)]))
if sys.argv[1] == "1":
    first()
    limits.LIMIT = 10
print(second())
"""


@pytest.mark.slow
def test_a_constant_tried_in_a_notebook_and_then_in_its_file_takes_effect():
    source = "LIMIT = {}\ndef limit(): return LIMIT"
    write("kernels.py", TWO_KERNELS)
    write("limits.py", source.format(3))
    assert run_kernel(1).returncode == 0
    write("limits.py", source.format(10))
    assert run_kernel(0).stdout == "20\n"


def test_numba_without_its_compiler_gets_one_line(monkeypatch):
    monkeypatch.setattr("numba.config.DISABLE_JIT", 1)
    with pytest.raises(LuxkitError, match="unset NUMBA_DISABLE_JIT"):
        kernel.Kernel(lambda: 0)()


@pytest.mark.slow
def test_new_code_is_checked_once_and_checked_mode_catches_a_bad_index():
    write("kernels.py", KERNEL.format(before=""))
    assert [run_kernel(2).stdout for _ in range(2)] == ["new\n0\n", "0\n"]
    assert run_kernel(1, LUXKIT_CHECKED="1").stdout == "new\n0\n"
    for index in (2, -1):
        assert "IndexError" in run_kernel(index, LUXKIT_CHECKED="1").stderr


@pytest.mark.slow
def test_kernels_run_where_no_cache_can_be_written():
    """A file in a folder's place stops root too, which permissions would not."""
    write("kernels.py", KERNEL.format(before="assert not Kernel(research).awaits_caching()"))
    home = str(write("__pycache__", "").absolute())
    assert run_kernel(0, HOME=home, XDG_CACHE_HOME=home).stdout == "new\n0\n"


def with_mistake(monkeypatch, line):
    """As if `line` were the whole of a new function in rows.py, which is called."""
    scope, file = {}, rows.__file__
    exec(compile(f"def more(row, game):\n    {line}", file, "exec"), scope)

    def describe(row, view):
        rows.describe_clock(row, view)
        scope["more"](row, view.game)

    monkeypatch.setattr(observe, "describe_clock", describe)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("row.turn = game.research[2]", r"bot/features/rows.py, line 2: index 2 is outside"),
        ("row.turn = game.cargo[0][-1]", "index -1 is outside"),
        ("row.turn = game.owner[game.unit_cell[1] + 2 * 34]", "is outside"),
        ("row.turn = 1 / game.turn", "line 2: division by zero"),
        ("row.turn = float('nan')", "turn is nan"),
        ("row.novel = 1", "novel is not listed"),
    ],
)
def test_a_mistake_in_a_feature_is_named(monkeypatch, line, message):
    with_mistake(monkeypatch, line)
    with pytest.raises(LuxkitError, match=message):
        checked.check_features()


@pytest.mark.slow
@pytest.mark.parametrize("line", ["pass", "row.turn = 0\n    if game.turn: row.novel = 1"])
def test_a_listed_feature_must_be_assigned_every_time(monkeypatch, line):
    with_mistake(monkeypatch, line)
    monkeypatch.setattr(checked, "FEATURE_NAMES", (*checked.FEATURE_NAMES, "novel"))
    monkeypatch.setattr(observe, "store", lambda *_: None)
    with pytest.raises(LuxkitError, match="novel is not always assigned"):
        checked.check_features()


@pytest.mark.parametrize(
    ("bots", "parts"),
    [
        (["greedy", "idle"], {"engine", "maps"}),
        (["dqn-small", "idle"], {"engine", "maps", "features"}),
        (["idle", "rules"], {"engine", "maps", "rule bot"}),
    ],
)
def test_only_what_a_game_needs_is_compiled_and_each_part_is_announced(
    monkeypatch, capsys, bots, parts
):
    monkeypatch.setattr(kernel.Kernel, "awaits_caching", lambda _: True)
    monkeypatch.setattr(subprocess, "Popen", started := Mock())
    warm_up(list(map(find_bot, bots)))
    assert {call.args[0][-1] for call in started.call_args_list} == parts
    _, *progress = capsys.readouterr().err.splitlines()
    assert {line.partition(": ")[2] for line in progress} == parts
