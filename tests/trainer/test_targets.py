"""The targets on numbers worked by hand."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import tensor

from luxkit.trainer import targets
from luxkit.trainer.q_values import QValues
from tests.trainer.helpers import LECTURE, buffer_of_play, on_both_networks

INF = math.inf
REWARD, NEXT_VALUE = tensor([[1.0], [2.0], [4.0]]), tensor([[10.0], [20.0], [40.0]])
HALF = torch.full((3, 1), 0.5)


class OnePosition:
    """Our actor took action 0, and the enemy's action 2."""

    actors = SimpleNamespace(action=np.array([0, 2]))
    actor_positions, signs = np.array([0, 0]), np.array([1, -1], np.float32)

    def __len__(self):
        return 1


def one_position(value, scores, temperature=0):
    q = QValues(OnePosition(), temperature)
    q.value, q.scores = tensor([[value]]), tensor(scores)
    return q


def online(temperature=0):
    return one_position(100.0, [[1.0, 4.0, -INF], [3.0, 2.0, 0.0]], temperature)


def target(temperature=0):
    return one_position(200.0, [[6.0, 5.0, -INF], [7.0, 8.0, 11.0]], temperature)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("q", 100), ("target", 200), ("double", 200 - 1 + 4), ("inverse-double", 100 - 3 + 3)],
)
def test_the_four_bootstraps(name, expected):
    assert targets.BOOTSTRAPS[name](online(), target()).item() == expected


def test_the_inverse_double_bootstrap_is_the_double_one_with_the_networks_swapped():
    assert targets.inverse_double_bootstrap(target(), online()).item() == 203


def test_v_is_what_a_networks_own_policy_expects():
    for q in (online(), online(0.7)):
        assert q.expected(q.policy).item() == 100


def test_the_softmax_ignores_illegal_actions():
    # At this temperature the gap of 3 makes the odds 1 to 3.
    assert online(3 / math.log(3)).policy[0].tolist() == pytest.approx([0.25, 0.75, 0])


@pytest.mark.parametrize(("n", "reward", "discount"), [(1, 1, 1 / 2), (2, 2, 1 / 4), (3, 3, 1 / 8)])
def test_n_step_rewards(n, reward, discount):
    assert targets.n_step_rewards(REWARD[:n], HALF[:n]) == (reward, discount)


def test_no_return_crosses_the_end_of_a_game():
    discount = tensor([[0.5], [0.0], [0.5]])
    assert targets.n_step_rewards(REWARD, discount) == (2, 0)
    by_lambda = targets.lambda_returns(REWARD, discount, NEXT_VALUE, NEXT_VALUE, 1)
    assert by_lambda.flatten().tolist() == [2, 2, 24]


def test_lambda_returns_take_away_the_cost_of_exploring():
    returns = targets.lambda_returns(REWARD, HALF, NEXT_VALUE, tensor([[8.0], [16.0], [0.0]]), 0.5)
    # G_1 = 2 + (20 + (24 - 16) / 2) / 2 and G_0 = 1 + (10 + (14 - 8) / 2) / 2
    assert returns.flatten().tolist() == [7.5, 14, 24]


@on_both_networks
@pytest.mark.parametrize("bootstrap", targets.BOOTSTRAPS)
def test_td_targets_put_the_settings_together(base, bootstrap):
    """Lambda returns of the whole V, written out a turn at a time."""
    settings = replace(base, bootstrap=bootstrap, trace_decay=0.6)
    learner, buffer, (chunk,) = buffer_of_play(settings, 1)
    sample = buffer.sample(learner.online.discounts(0.9), np.random.default_rng(0))
    got, total = (
        targets.td_targets(sample, learner.online, learner.target, settings),
        learner.online.total,
    )
    later, frames = None, chunk.frame.split(4)
    for turn in reversed(range(settings.chunk_turns)):
        networks = None, learner.target  # The online network is the one that played.
        both = [QValues(frames[turn + 1], settings.temperature, each) for each in networks]
        picker, scorer = {"q": (0, 0), "target": (1, 1), "double": (0, 1)}.get(bootstrap, (1, 0))
        value = total(both[scorer].expected(both[picker].policy))
        if later is not None:
            value = value + 0.6 * (later - total(both[scorer].expected(both[scorer].played)))
        later = total(chunk.reward[turn]) + 0.9 * ~chunk.done[turn] * value
        torch.testing.assert_close(total(got[turn]), later, atol=1e-3, rtol=1e-3)
    assert chunk.done.any()


def test_the_lectures_target_is_the_reward_plus_the_target_networks_best_q():
    reward, discount = tensor([[[1.0], [2.0]]]), tensor([[[0.5], [0]]])
    known = {("target", "next"): SimpleNamespace(value=tensor([[10.0], [20.0]]))}
    sample = targets.Transitions("now", "next", reward, discount, 0, False, [0, 1], None, known)
    assert targets.td_targets(sample, "online", "target", LECTURE).flatten().tolist() == [6, 2]
