"""The targets on numbers worked by hand."""

import math

import pytest
import torch
from torch import tensor

from luxkit.trainer import targets

INF = math.inf
ONLINE = tensor([[1.0, 4.0, -INF], [3.0, 2.0, 0.0]])
TARGET = tensor([[6.0, 5.0, -INF], [7.0, 8.0, 9.0]])
REWARD, NEXT_VALUE = tensor([[1.0], [2.0], [4.0]]), tensor([[10.0], [20.0], [40.0]])
HALF = torch.full((3, 1), 0.5)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("q", [4, 3]), ("target", [6, 9]), ("double", [5, 7]), ("inverse-double", [1, 0])],
)
def test_the_four_bootstraps(name, expected):
    assert targets.BOOTSTRAPS[name](ONLINE, TARGET).tolist() == expected


def test_a_softmax_bootstrap_ignores_illegal_actions():
    # At this temperature the gap of 3 makes the odds 1 to 3.
    value = targets.double_bootstrap(ONLINE[:1], TARGET[:1], temperature=3 / math.log(3))
    assert value.item() == pytest.approx(0.25 * 6 + 0.75 * 5)


@pytest.mark.parametrize(
    ("n", "expected"), [(1, [6, 12, 24]), (2, [7, 14, 24]), (3, [8, 14, 24]), (10, [8, 14, 24])]
)
def test_n_step_returns(n, expected):
    assert targets.n_step_returns(REWARD, HALF, NEXT_VALUE, n).flatten().tolist() == expected


def test_no_return_crosses_the_end_of_a_game():
    discount = tensor([[0.5], [0.0], [0.5]])
    assert targets.n_step_returns(REWARD, discount, NEXT_VALUE, 3).flatten().tolist() == [2, 2, 24]
    assert targets.lambda_returns(
        REWARD, discount, NEXT_VALUE, NEXT_VALUE, 1
    ).flatten().tolist() == [2, 2, 24]


def test_lambda_returns_take_away_the_cost_of_exploring():
    next_q = tensor([[8.0], [16.0], [0.0]])
    # G_1 = 2 + (20 + (24 - 16) / 2) / 2 and G_0 = 1 + (10 + (14 - 8) / 2) / 2
    assert targets.lambda_returns(REWARD, HALF, NEXT_VALUE, next_q, 0.5).flatten().tolist() == [
        7.5,
        14,
        24,
    ]


@pytest.mark.parametrize(("trace_decay", "n"), [(0, 1), (1, 3)])
def test_lambda_returns_meet_n_step_returns_at_both_ends(trace_decay, n):
    by_lambda = targets.lambda_returns(REWARD, HALF, NEXT_VALUE, NEXT_VALUE, trace_decay)
    assert by_lambda.tolist() == targets.n_step_returns(REWARD, HALF, NEXT_VALUE, n).tolist()


def test_a_polyak_update():
    slow, fast = torch.nn.Linear(1, 1, bias=False), torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.constant_(slow.weight, 2.0)
    torch.nn.init.constant_(fast.weight, 10.0)
    targets.blend(slow, fast, 0.25)
    assert (slow.weight.item(), fast.weight.item()) == (4, 10)
