"""The loss, and the step that descends it."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import tensor
from torch.nn import functional

from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.trainer.learner import Learner
from luxkit.trainer.loss import minibatches, td_loss
from luxkit.trainer.networks.rows import Advantage
from tests.trainer.helpers import LECTURE, TINY, buffer_of_play, on_both_networks

GREEDY = {"temperature": 0.0, "epsilon": 0.5, "n_step": 1, "replay_chunks": 2}


def sampled(settings, count):
    learner, buffer, _ = buffer_of_play(settings, count)
    return learner.online, buffer.sample(learner.online.discounts(1), np.random.default_rng(0))


def q_by_hand(network, frame):
    """V, less what our actors gave away, plus what the enemy's did."""
    output = network.predict(frame)
    table, actors = frame.table(output.scores), frame.actors
    regret = table.amax(1) - table[np.arange(len(table)), actors.action]
    regret = torch.where(tensor(actors.seat % 2 == 0), -regret, regret)
    assert regret.min() < -0.01 and regret.max() > 0.01
    return network.total(output.values).index_add(0, tensor(actors.seat // 2), regret)


@pytest.mark.parametrize("huber", [0.0, 0.5])
def test_the_lectures_gradient_is_that_of_the_squared_error_and_huber_softens_it(huber):
    settings = replace(LECTURE, **GREEDY, minibatches=1, huber=huber)
    (online, sample), targets = sampled(settings, 2), torch.randn(1, 24, 1)
    sample.weights = np.linspace(0, 2, 24, dtype=np.float32)
    (batch,) = minibatches(sample, targets, online, settings, np.random.default_rng(0))
    q, delta = q_by_hand(online, sample.frame), huber or torch.inf
    errors = functional.huber_loss(q, targets.flatten(), reduction="none", delta=delta)
    losses = td_loss(online, batch, settings).loss, (tensor(sample.weights) * errors).mean()
    ours, expected = (torch.autograd.grad(loss, list(online.parameters())) for loss in losses)
    torch.testing.assert_close(ours, expected, rtol=1e-3, atol=1e-4)


@on_both_networks
@pytest.mark.parametrize("count", [1, 2])
def test_q_is_v_less_what_our_actors_gave_away_plus_what_the_enemys_did(base, count):
    """With one chunk in the buffer, the scores that it was played by are used again."""
    settings = replace(base, **GREEDY, minibatches=3)
    online, sample = sampled(settings, count)
    sample.drawn = np.arange(24)
    batches = list(minibatches(sample, sample.reward, online, settings, np.random.default_rng(0)))
    order = np.concatenate([batch.drawn for batch in batches]).tolist()
    assert len(batches) == 3 and order != sorted(order) == list(range(24))
    q = torch.cat([td_loss(online, batch, settings).q for batch in batches])
    torch.testing.assert_close(q, q_by_hand(online, sample.frame)[order], atol=0.004, rtol=0)


@on_both_networks
def test_where_q_meets_its_targets_there_is_no_gradient(base):
    settings = replace(base, **GREEDY, minibatches=1)
    online, sample = sampled(settings, 2)
    q = sample.q_values(online, sample.frame, is_online=True)

    def length(targets):
        (batch,) = minibatches(sample, targets[None], online, settings, np.random.default_rng(0))
        loss, weights = td_loss(online, batch, settings).loss, list(online.parameters())
        parts = torch.autograd.grad(loss, weights)  # It must reach every weight.
        return torch.cat([part.flatten() for part in parts]).norm()

    assert length(q.expected(q.played)) < 1e-3 * length(q.value)


@on_both_networks
def test_only_the_board_network_takes_an_actors_error_against_v_as_it_was_in_play(base):
    settings = replace(base, **GREEDY, minibatches=1)
    online, sample = sampled(settings, 1)
    (batch,) = minibatches(sample, sample.reward, online, settings, np.random.default_rng(0))
    weights = dict(online.named_parameters())
    head = weights.get("head", weights.get("advantage.head.weight"))
    before = torch.autograd.grad(td_loss(online, batch, settings).loss, head)[0]
    if base is TINY:
        online.critic.worth.weight.data += 1
    else:
        online.critic.verdict.data[3] += 1  # It moves V, and not the slope of the bonus.
    after = torch.autograd.grad(td_loss(online, batch, settings).loss, head)[0]
    assert before.any() and before.equal(after) == (base is not TINY)


def test_v_changes_sign_when_the_teams_are_swapped():
    learner, _, (chunk,) = buffer_of_play(TINY, 1)
    frame = chunk.frame
    values = learner.online.predict(frame).values
    swapped = learner.online.predict(replace(frame, piece_seats=frame.piece_seats ^ 1))
    assert values.abs().max() > 0.01
    torch.testing.assert_close(swapped.values, -values)


@pytest.mark.parametrize(("clip", "length"), [(0.0, 50), (2.0, 2), (80.0, 50)])
def test_a_long_gradient_is_clipped(clip, length):
    learner = Learner(replace(LECTURE, clip=clip))
    parameters = list(learner.online.parameters())
    count = sum(parameter.numel() for parameter in parameters)
    learner.optimiser_step(torch.full((count,), 50 / count**0.5), 1e-3, learner.online)
    assert torch.cat([p.grad.flatten() for p in parameters]).norm() == pytest.approx(length, 1e-3)


def test_the_average_forgets_the_first_weights_and_then_follows_slowly():
    learner, seen = Learner(replace(TINY, averaging=0.4)), []
    for weight in (10.0, 20.0, 40.0):
        torch.nn.init.constant_(learner.online.advantage.head.weight, weight)
        learner.finish_step()
        seen.append(learner.average.advantage.head.weight.mean().item())
    assert seen == pytest.approx([10, 15, 25])


def test_late_scale_shrinks_scores_as_the_game_goes_on():
    even, scaled = (Advantage(replace(TINY, late_scale=scale)) for scale in (1, 0.1))
    scaled.load_state_dict(even.state_dict())
    rows = torch.ones(2, len(FEATURE_NAMES))
    rows[:, FEATURE_NAMES.index("turn")] = tensor([0, 50 / 360])
    assert (scaled(rows) / even(rows)).tolist() == pytest.approx([1, 0.1 + 0.9 / 9])


@pytest.mark.parametrize(("name", "layer"), [("relu", torch.nn.ReLU), ("silu", torch.nn.SiLU)])
def test_the_activation_is_the_one_asked_for(name, layer):
    assert type(Advantage(replace(TINY, activation=name)).body[1]) is layer
