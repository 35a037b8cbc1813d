"""The targets on numbers worked by hand."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import tensor

from luxkit.trainer import targets
from luxkit.trainer.frames import Frame
from luxkit.trainer.q_values import QValues, Sample
from luxkit.trainer.replay import ReplayBuffer
from tests.trainer.helpers import LECTURE, TINY, chunks_of_play

INF = math.inf
REWARD, NEXT_VALUE = tensor([[1.0], [2.0], [4.0]]), tensor([[10.0], [20.0], [40.0]])
HALF = torch.full((3, 1), 0.5)


def one_position(value, scores, temperature=0):
    """Our actor took action 0, and the enemy's action 2."""
    frame = Frame(tensor([0, 1]), None, tensor([0, 2]), *[None] * 5)
    q = QValues(None, frame, 1, temperature)
    q.value, q.scores = tensor([value]), tensor(scores)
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


@pytest.mark.parametrize(
    ("n", "rewards", "discounts"),
    [(1, [1, 2, 4], [4, 4, 4]), (2, [2, 4, 4], [2, 2, 4]), (10, [3, 4, 4], [1, 2, 4])],
)
def test_n_step_rewards(n, rewards, discounts):
    total, factor = targets.n_step_rewards(REWARD, HALF, n)
    assert (total.flatten().tolist(), (8 * factor).flatten().tolist()) == (rewards, discounts)


def test_no_return_crosses_the_end_of_a_game():
    discount = tensor([[0.5], [0.0], [0.5]])
    total, factor = targets.n_step_rewards(REWARD, discount, 3)
    by_lambda = targets.lambda_returns(REWARD, discount, NEXT_VALUE, NEXT_VALUE, 1)
    assert (total + 40 * factor).flatten().tolist() == by_lambda.flatten().tolist() == [2, 2, 24]


def test_lambda_returns_take_away_the_cost_of_exploring():
    returns = targets.lambda_returns(REWARD, HALF, NEXT_VALUE, tensor([[8.0], [16.0], [0.0]]), 0.5)
    # G_1 = 2 + (20 + (24 - 16) / 2) / 2 and G_0 = 1 + (10 + (14 - 8) / 2) / 2
    assert returns.flatten().tolist() == [7.5, 14, 24]


@pytest.mark.parametrize("bootstrap", targets.BOOTSTRAPS)
def test_td_targets_put_the_settings_together(bootstrap):
    """Lambda returns, written out from whole frames."""
    settings = replace(TINY, bootstrap=bootstrap, trace_decay=0.6, gamma=0.9)
    learner, (chunk,) = chunks_of_play(settings, 1)
    buffer = ReplayBuffer(settings, 1)
    buffer.add(chunk)
    got = targets.td_targets(
        buffer.sample(np.random.default_rng(0)), learner.online, learner.target, settings
    )
    later = None
    for turn in reversed(range(settings.chunk_turns)):
        both = [
            QValues(network, chunk.frames[turn + 1], 4, settings.temperature)
            for network in (learner.online, learner.target)
        ]
        picker, scorer = {"q": (0, 0), "target": (1, 1), "double": (0, 1)}.get(bootstrap, (1, 0))
        value = both[scorer].expected(both[picker].policy)
        if later is not None:
            value = value + 0.6 * (later - both[scorer].expected(both[scorer].played))
        later = tensor(chunk.rewards[turn]).float() + 0.9 * ~tensor(chunk.dones[turn]) * value
        torch.testing.assert_close(got[turn], later, atol=0.05, rtol=0.01)
    assert np.any(chunk.dones)


def test_the_lectures_target_is_the_reward_plus_the_target_networks_best_q():
    class Network:
        def state_values(self, frame, positions):
            return tensor(frame)

    sample = Sample((0.0, 0.0), (10.0, 20.0), tensor([[1.0, 2.0]]), tensor([[0.5, 0]]), 0, False)
    assert targets.td_targets(sample, None, Network(), LECTURE).tolist() == [[6, 2]]
