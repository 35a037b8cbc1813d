import ast
import re
import subprocess
import sys
from collections import Counter
from importlib.util import resolve_name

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

LAYERS = {
    "bot": """
        game clock
        engine features pipe
        policy rules
        agent
        hosts
    """,
    "arena": """
        cores errors text
        files jit
        engine maps
        env replay programs
        match
        evaluation review debugging warm_up
        env.gym env.parallel
    """,
    "trainer": """
        settings stopwatch figures progress
        devices
        frames reward exploration validation
        networks
        presets q_values shards
        targets selfplay
        replay loss slope learner
        training
        imitation
        dqn
        run
        own_models lab ablation
    """,
    "submission": """
        contents entries image main_template
        archive
        pack stage
        trial
        diagnosis
        check
        tournament
    """,
    "tui": """
        flags garbage_collector output
        report watch
        bench
        commands
        cli
    """,
}
"""Each folder or module may import only from the lines above its own."""


def modules_of(package):
    """Yield each file's dotted name inside the package, and its syntax tree."""
    for file in (ROOT / package).rglob("*.py"):
        parts = file.relative_to(ROOT / package).with_suffix("").parts
        yield ".".join(parts), ast.parse(file.read_bytes())


def imports_in(tree):
    """Yield the dotted name of each import, at any depth. A relative one keeps its dots."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield "." * node.level + ".".join(filter(None, (node.module, alias.name)))


def absolute_imports(package):
    return [name for _, tree in modules_of(package) for name in imports_in(tree) if name[0] != "."]


@pytest.mark.parametrize("package", LAYERS)
def test_imports_point_one_way_inside_each_package(package):
    lines = enumerate(LAYERS[package].splitlines())
    depth = {part: number for number, line in lines for part in line.split()}

    def part_of(module):
        parts = [part for part in depth if f"{module}.".startswith(f"{part}.")]
        assert parts, f"{package}.{module} is in no layer"
        return max(parts, key=len)

    prefix, upward = f"luxkit.{package}.", []
    for module, tree in modules_of(package):
        for name in imports_in(tree):
            name = resolve_name(name, (prefix + module).rpartition(".")[0])
            if name.startswith(prefix):
                ours, theirs = part_of(module), part_of(name.removeprefix(prefix))
                if ours != theirs and depth[theirs] >= depth[ours]:
                    upward.append(f"{module} imports {name}")
    assert not upward


def test_no_two_types_share_a_name():
    names = Counter(
        node.name if isinstance(node, ast.ClassDef) else ast.unparse(node.targets[0])
        for package in MAY_IMPORT
        for _, tree in modules_of(package)
        for node in tree.body
        if isinstance(node, ast.ClassDef | ast.Assign)
    )
    types = [name for name in names if re.fullmatch(r"_?[A-Z][a-z]\w*", name)]
    assert [name for name in types if names[name] > 1] == []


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
