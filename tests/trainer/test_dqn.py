"""The loop as a whole: each setting must reach the place where it acts."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from luxkit.trainer import dqn
from luxkit.trainer.learner import Learner
from luxkit.trainer.loss import td_loss
from luxkit.trainer.networks.rows import RowNetwork
from luxkit.trainer.q_values import QValues
from luxkit.trainer.replay import ReplayBuffer
from luxkit.trainer.run.steps import Diverged
from luxkit.trainer.selfplay import SelfPlay
from tests.helpers import pipe_bot
from tests.trainer.helpers import BOARD, LECTURE, TINY, on_both_networks, same, spy, tiny_run

pytestmark = pytest.mark.usefixtures("no_files")

REPLAY = {"replay_chunks": 3, "n_step": 1}
SWITCHES = [
    ({}, {"replay_chunks": 3}),
    ({}, {"n_step": 1}),
    ({"n_step": 1}, {"n_step": 3}),
    ({}, {"trace_decay": 0.3}),
    ({"temperature": 0.0}, {"epsilon": 0.5}),
    ({}, {"gamma": 0.5}),
    ({"first_gamma": 0.0}, {"first_gamma": 0.5}),
    ({}, {"huber": 0.001}),
    (REPLAY, {"priority": 0.6}),
    ({}, {"bootstrap": "target"}),
    ({}, {"bootstrap": "inverse-double"}),
    ({"bootstrap": "target"}, {"bootstrap": "double"}),
    ({"bootstrap": "target"}, {"polyak": 0.9}),
    ({"bootstrap": "target"}, {"target_update": "periodic"}),
]


@on_both_networks
@pytest.mark.parametrize(("shared", "switch"), SWITCHES, ids=str)
def test_each_switch_of_the_course_changes_what_is_learnt(base, shared, switch):
    base = replace(base, **shared, steps=2)
    assert not same(tiny_run("off", base)["online"], tiny_run("on", base, **switch)["online"])


@on_both_networks
def test_with_no_switch_the_same_is_learnt(base):
    assert same(tiny_run("first", base)["online"], tiny_run("second", base)["online"])


@pytest.mark.parametrize("epsilon", [0.0, 0.5, 1.0])
def test_actors_stray_from_their_best_action_as_often_as_epsilon_says(monkeypatch, epsilon):
    turns = spy(monkeypatch, SelfPlay, "choose")
    tiny_run(base=LECTURE, epsilon=epsilon, games=64, steps=2)
    views = [QValues(call[-1].frame, 0.0) for call in turns]
    strayed = torch.cat([(q.policy != q.played).any(1) for q in views]).float()
    choices = np.concatenate([q.frame.actors.was_open.sum(1) for q in views])
    expected = epsilon * (1 - 1 / choices).mean()
    assert len(strayed) > 1000
    assert strayed.mean().item() == pytest.approx(expected, abs=3 * 0.5 / len(strayed) ** 0.5)


@on_both_networks
def test_every_turn_that_is_played_is_stored_with_its_reward(monkeypatch, base):
    outcomes, stored = spy(monkeypatch, SelfPlay, "step"), spy(monkeypatch, ReplayBuffer, "add")
    turns = spy(monkeypatch, SelfPlay, "choose")
    tiny_run(base=base, games=32, win_bonus=7.0, replay_chunks=3)
    chunks, outcomes = [call[-1] for call in stored], [call[-1] for call in outcomes]
    expected = [outcome.lead_gained + 7 * outcome.verdict for outcome in outcomes]
    assert len(outcomes) == 18 and np.abs(expected).max() >= 7
    rewards = Learner(base).online.total(torch.cat([chunk.reward for chunk in chunks]))
    assert np.array_equal(rewards, expected)
    assert np.array_equal(torch.cat([c.done for c in chunks]), [o.done for o in outcomes])
    rows = torch.cat([call[-1].frame.rows for call in turns[6:13]])
    assert chunks[1].frame.rows.equal(rows)


@pytest.mark.parametrize(
    ("last", "expected"), [(1e-5, [1e-2, 1e-3, 1e-4]), (0.0, [1e-2, 1e-2, 1e-2])]
)
def test_the_learning_rate_decays_geometrically_or_not_at_all(monkeypatch, last, expected):
    rates, real = [], torch.optim.Adam.step

    def step(optimiser):
        rates.append(optimiser.param_groups[0]["lr"])
        real(optimiser)

    monkeypatch.setattr(torch.optim.Adam, "step", step)
    tiny_run(learning_rate=1e-2, final_learning_rate=last)
    assert rates == pytest.approx(np.repeat(expected, TINY.minibatches))


def test_an_update_lowers_the_td_error_of_its_minibatch(monkeypatch):
    losses = spy(monkeypatch, dqn, "td_loss")
    tiny_run(base=LECTURE, steps=1, minibatches=1, games=16, learning_rate=1e-5)
    ((*arguments, before),) = losses
    assert td_loss(*arguments).td_error.square().sum() < before.td_error.square().sum()


@pytest.mark.parametrize(("steps", "copied"), [(2, False), (3, True), (4, False)])
def test_a_periodic_target_is_copied_on_its_step_alone(steps, copied):
    state = tiny_run(base=LECTURE, target_period=3, steps=steps)
    assert same(state["target"], state["online"]) == copied
    assert same(state["target"], Learner(LECTURE).online.state_dict()) == (steps < 3)


def test_a_polyak_target_moves_its_share_of_the_way():
    state, first = tiny_run(steps=1, polyak=0.25), Learner(TINY).online.state_dict()
    assert not same(state["online"], first)
    for name, start in first.items():
        torch.testing.assert_close(state["target"][name], start.lerp(state["online"][name], 0.25))


def test_targets_come_from_the_target_network(monkeypatch):
    calls = spy(monkeypatch, dqn, "td_targets")
    tiny_run(base=LECTURE, steps=2, target_period=9)
    (sample, *_, targets), unmoved = calls[-1], Learner(LECTURE).target
    values = unmoved.predict(sample.next_frame).values
    torch.testing.assert_close(targets, sample.reward + sample.discount * values)


def test_the_league_gains_an_earlier_self_at_each_milestone_and_it_plays(monkeypatch):
    calls, run = (
        spy(monkeypatch, RowNetwork, "predict"),
        spy(monkeypatch, Learner, "finish_step"),
    )
    tiny_run(steps=6, evaluations=3, league_share=0.5)
    league = run[0][0].league
    assert len(league) == 2 and not same(league[0].state_dict(), league[1].state_dict())
    assert sum(call[0] in league for call in calls) > TINY.chunk_turns


def test_another_seed_gives_another_policy():
    assert not same(tiny_run("a", seed=1)["best"], tiny_run("b", seed=2)["best"])


def test_the_horizon_grows_geometrically(monkeypatch):
    samples = spy(monkeypatch, ReplayBuffer, "sample")
    tiny_run(base=BOARD, first_gamma=0.9, gamma=0.9999)
    discounts = np.array([call[1][:3] for call in samples])
    np.testing.assert_allclose(discounts, [[g, 1, g] for g in (0.9, 0.99, 0.999)], 1e-6)


def test_a_resumed_run_plays_new_maps(monkeypatch):
    made = spy(monkeypatch, SelfPlay, "__init__")
    tiny_run(steps=1)
    tiny_run(steps=2)
    first, second = (call[0].env.games["resource"] for call in made)
    assert not np.array_equal(first, second)


def test_threads_share_the_games_and_the_turns(monkeypatch):
    turns, updates = spy(monkeypatch, SelfPlay, "step"), spy(monkeypatch, Learner, "optimiser_step")
    state = tiny_run(games=16, threads=2)
    assert len({call[0] for call in turns}) == 2 and len(updates) == 3 * TINY.minibatches
    assert sum(len(call[-1].done) for call in turns) == state["counters"]["turns"] == 3 * 16 * 6


def test_a_run_that_reaches_nan_stops_and_says_so(monkeypatch):
    monkeypatch.setattr(dqn, "reward", lambda outcome, _: np.full(len(outcome.done), np.nan))
    with pytest.raises(Diverged):
        tiny_run(games=16, threads=2)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
@on_both_networks
def test_training_on_cuda(demos, base):
    state = tiny_run(base=base, device="cuda", demos=demos, steps=8)
    assert all(weights.is_cuda and weights.isfinite().all() for weights in state["online"].values())


def test_an_update_follows_the_mean_of_the_threads_gradients(monkeypatch):
    own, updates = (
        spy(monkeypatch, torch.autograd, "grad"),
        spy(monkeypatch, Learner, "optimiser_step"),
    )
    tiny_run(games=16, threads=2, steps=1, minibatches=1)
    first, second = (torch.cat([part.flatten() for part in call[-1]]) for call in own)
    assert not first.equal(second)
    torch.testing.assert_close(updates[0][1], (first + second) / 2)


def test_map_sizes_are_played_in_their_proportions(monkeypatch):
    made = spy(monkeypatch, SelfPlay, "__init__")
    tiny_run(sizes=(12, 12, 16), games=6, steps=1)
    assert sorted(made[0][0].env.games["width"]) == [12] * 4 + [16] * 2


def test_a_run_reports_its_loss_and_largest_q(monkeypatch):
    calls = spy(monkeypatch, dqn, "td_loss")
    state, losses = tiny_run(huber=0.0), [call[-1] for call in calls]
    assert state["counters"]["largest_q"] == max(loss.q.abs().max().item() for loss in losses)
    errors = torch.cat([loss.td_error for loss in losses[:2]])
    assert state["progress"][0].loss == pytest.approx(errors.square().mean().item() / 2)


def test_epsilon_falls_in_a_straight_line_and_then_stays(monkeypatch):
    calls = spy(monkeypatch, dqn, "explore")
    tiny_run(steps=4, chunk_turns=1, first_epsilon=0.9, epsilon=0.1, epsilon_share=0.5)
    assert [call[1] for call in calls[1:]] == pytest.approx([0.9, 0.5, 0.1, 0.1])


def test_prioritised_replay_is_told_each_error(monkeypatch):
    calls, added = spy(monkeypatch, dqn, "td_loss"), spy(monkeypatch, ReplayBuffer, "add")
    tiny_run(base=LECTURE, priority=0.6)
    _, batch, _, loss = calls[-1]
    assert len(calls) == 6 and batch.weights.std() > 0
    errors = (loss.q - batch.targets[:, 0]).abs() + 0.01
    np.testing.assert_allclose(added[0][0]._errors[batch.drawn], errors, atol=1e-5)


def test_a_reward_sees_the_states_before_and_after_even_as_a_game_ends(monkeypatch):
    turns = []

    def reward(outcome, _):
        turns.append([outcome.before["turn"].copy(), outcome.after["turn"].copy(), outcome.done])
        return outcome.lead_gained

    monkeypatch.setattr(dqn, "reward", reward)
    tiny_run(games=32)
    before, after, done = np.concatenate(turns, axis=1)
    assert done.any() and np.array_equal(after, before + 1)


@pytest.mark.slow
def test_a_program_is_a_rival_and_the_opponent(monkeypatch, tmp_path):
    monkeypatch.undo()
    monkeypatch.chdir(tmp_path)
    bot = pipe_bot("open('turns', 'a').write(f'{team}{turn} ')", "mine/main.py").parent.absolute()
    state = tiny_run(rivals=(str(bot),), opponent=str(bot), steps=1)
    turns = (bot / "turns").read_text().split()
    assert turns[:7] == [f"1{turn}" for turn in range(7)] and "00" in turns
    assert state["counters"]["history"][0]["games"] == 2
    assert str(tmp_path) not in Path("run/policy.onnx").read_text("latin-1")
