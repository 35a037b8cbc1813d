import ast
import subprocess
import sys

import pytest

from tests.helpers import ROOT

MAY_IMPORT = {
    "bot": set(),
    "arena": {"bot", "arena"},
    "trainer": {"bot", "arena", "trainer"},
    "submission": {"bot", "arena", "submission"},
    "tui": {"bot", "arena", "trainer", "submission", "tui", "api"},
    "src/luxkit/api": {"bot", "arena", "trainer", "submission", "api"},
}


def absolute_imports(package):
    for file in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level == 0:
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_point_one_way(package):
    names = [name.split(".") for name in absolute_imports(package)]
    assert {name[1] for name in names if name[0] == "luxkit"} <= MAY_IMPORT[package]
    assert not {name[0] for name in names} & set(MAY_IMPORT)


def test_the_bot_needs_only_numpy_and_onnxruntime():
    packages = {name.split(".")[0] for name in absolute_imports("bot")}
    assert packages - sys.stdlib_module_names == {"numpy", "onnxruntime"}


@pytest.mark.slow
def test_only_training_imports_torch():
    script = """
import importlib, sys
from luxkit.tui.cli import COMMANDS, run
for name in COMMANDS:
    importlib.import_module("luxkit.tui.commands." + name)
assert run("match dqn rules --size 12".split()) == run(["pack", "--no-check"]) == 0
print("torch" in sys.modules, "onnx" in sys.modules)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout.splitlines()[-1] == "False False"
