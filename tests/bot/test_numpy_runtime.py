"""The numpy runtime, held to the node tests that the onnx package carries."""

import re
import warnings

import numpy as np
import pytest
from onnx import helper
from onnx.numpy_helper import to_array

from luxkit.bot.policy.numpy_runtime import evaluate, folded, unknown_operators
from luxkit.bot.policy.onnx_file import TENSOR_TYPES, read_model
from luxkit.bot.policy.operators import OPERATORS

NEVER_EXPORTED = re.compile(
    "training_mode|batchwise|peepholes|with_argmax|tf_crop|antialias|not_(larger|smaller)|scatter.*mean"
)
"""Forms of known operators that an export does not hold. They must raise, or else be right."""


def applies(case):
    """Whether it is a single known operator, on tensors of known types."""
    graph = case.model.graph
    types = {value.type.tensor_type.elem_type for value in (*graph.input, *graph.output)}
    is_known = [node.op_type in (*OPERATORS, "If") and not node.domain for node in graph.node]
    return is_known == [True] and types <= set(TENSOR_TYPES) and "expanded" not in case.name


def as_array(value):
    return np.asarray(value if isinstance(value, np.ndarray | np.generic) else to_array(value))


def outcome(case):
    inputs, expected = ([as_array(value) for value in part] for part in case.data_sets[0])
    try:
        model = read_model(case.model.SerializeToString())
        outputs = evaluate(folded(model), dict(zip(model.inputs, inputs, strict=True)))
    except (TypeError, ValueError, KeyError):
        return "refused"
    for ours, theirs in zip(outputs, expected, strict=True):
        if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
            return "wrong"
        if not np.allclose(ours, theirs, case.rtol, max(case.atol, 1e-6), equal_nan=True):
            return "wrong"
    return "right"


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings(action="ignore"):
        from onnx.backend.test.case.node import collect_testcases

        return [case for case in collect_testcases(None) if applies(case)]


@pytest.mark.slow
def test_onnxs_node_tests_pass(cases):
    outcomes = {case.name: outcome(case) for case in cases}
    failed = {
        name: found
        for name, found in outcomes.items()
        if found == "wrong" or (found == "refused" and not NEVER_EXPORTED.search(name))
    }
    assert failed == {}
    passed = {case.model.graph.node[0].op_type for case in cases if outcomes[case.name] == "right"}
    assert passed == {*OPERATORS, "If"}


@pytest.mark.parametrize(
    ("pads", "mode", "expected"),
    [
        ([-1, 2], "constant", [2, 3, 4, 0, 0]),
        ([2, -5], "constant", [0]),
        ([2, -1], "reflect", [3, 2, 1, 2, 3]),
    ],
)
def test_a_negative_pad_cuts_off(pads, mode, expected):
    assert OPERATORS["Pad"](np.arange(1, 5), np.array(pads), mode=mode).tolist() == expected


def choice_between(then_operator, else_operator):
    """If `flag`, one operator on a value from outside the branch, and otherwise the other."""

    def branch(operator):
        node, output = (
            helper.make_node(operator, ["twice"], ["y"]),
            helper.make_empty_tensor_value_info("y"),
        )
        return helper.make_graph([node], operator, [], [output])

    nodes = [
        helper.make_node("Add", ["x", "x"], ["twice"]),
        helper.make_node("Neg", ["twice"], ["unused"]),
        helper.make_node(
            "If",
            ["flag"],
            ["z"],
            then_branch=branch(then_operator),
            else_branch=branch(else_operator),
        ),
    ]
    flag, x, z = map(helper.make_empty_tensor_value_info, ("flag", "x", "z"))
    return read_model(
        helper.make_model(helper.make_graph(nodes, "", [flag, x], [z])).SerializeToString()
    )


@pytest.mark.parametrize(("flag", "expected"), [(True, -16), (False, 4)])
def test_a_branch_reads_the_values_around_it(flag, expected):
    model = folded(choice_between("Neg", "Sqrt"))
    assert evaluate(model, {"flag": np.array(flag), "x": np.array(8.0)}) == [expected]


def test_an_unknown_operator_is_found_inside_a_branch():
    assert unknown_operators(choice_between("Neg", "Det")) == ["Det"]
