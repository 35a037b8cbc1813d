"""The loss, and the step that descends it."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import tensor

from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.trainer.learner import Learner
from luxkit.trainer.loss import minibatches, td_loss
from luxkit.trainer.networks.rows import Advantage
from luxkit.trainer.replay import ReplayBuffer
from tests.trainer.helpers import LECTURE, TINY, chunks_of_play


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, (0.5 + 50) / 2),
        ({"huber": 2}, (0.5 + 18) / 2),
    ],
)
def test_the_lectures_loss_is_the_squared_error_and_huber_softens_it(changes, expected):
    batch = SimpleNamespace(targets=tensor([1.0, -10.0]), weights=torch.ones(2))
    assert td_loss(torch.zeros(2), batch, replace(LECTURE, **changes)).item() == expected


@pytest.mark.parametrize("count", [1, 2])
def test_q_is_v_less_what_our_actors_gave_away_plus_what_the_enemys_did(count):
    """With one chunk in the buffer, the scores that it was played by are used again."""
    settings, rng = replace(LECTURE, epsilon=0.5, minibatches=3), np.random.default_rng(0)
    (learner, chunks), buffer = chunks_of_play(settings, count), ReplayBuffer(settings, 1)
    for chunk in chunks:
        buffer.add(chunk)
    sample, online = buffer.sample(rng), learner.online
    frame = sample.frame
    table = frame.table(online.advantage.score(frame.rows))
    regret = table.amax(1) - table.gather(1, frame.action[:, None])[:, 0]
    regret = torch.where(frame.seat % 2 == 0, -regret, regret)
    expected = online.state_values(frame, 24).index_add(0, frame.seat // 2, regret)
    batches = minibatches(sample, torch.arange(24), online, settings, rng)
    order = torch.cat([batch.targets for batch in batches])
    assert len(batches) == 3 and order.tolist() != sorted(order.tolist()) == list(range(24))
    assert regret.min() < -0.02 and regret.max() > 0.02  # Either is over the tolerance below.
    q = torch.cat([online(batch) for batch in batches])
    torch.testing.assert_close(q, expected[order], atol=0.01, rtol=0)


def test_v_changes_sign_when_the_teams_are_swapped():
    learner, (chunk,) = chunks_of_play(TINY, 1)
    frame = chunk.frames[-1]
    values = learner.online.state_values(frame, 4)
    swapped = learner.online.state_values(replace(frame, piece_seat=frame.piece_seat ^ 1), 4)
    assert values.abs().max() > 0.01
    torch.testing.assert_close(swapped, -values)


@pytest.mark.parametrize(("clip", "length"), [(0.0, 50), (2.0, 2), (80.0, 50)])
def test_a_long_gradient_is_clipped(clip, length):
    learner = Learner(replace(LECTURE, clip=clip))
    parameters = list(learner.online.parameters())
    count = sum(parameter.numel() for parameter in parameters)
    learner.descend(torch.full((count,), 50 / count**0.5), 1e-3, learner.online)
    assert torch.cat([p.grad.flatten() for p in parameters]).norm() == pytest.approx(length, 1e-3)


def test_the_average_forgets_the_first_weights_and_then_follows_slowly():
    learner, seen = Learner(replace(TINY, averaging=0.4)), []
    for weight in (10.0, 20.0, 40.0):
        torch.nn.init.constant_(learner.online.advantage.head.weight, weight)
        learner.finish_step()
        seen.append(learner.average.head.weight.mean().item())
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
