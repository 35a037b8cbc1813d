"""The loop as a whole: each setting must reach the place where it acts."""

from pathlib import Path

import numpy as np
import pytest
import torch

from luxkit.trainer import dqn
from luxkit.trainer.learner import Learner
from luxkit.trainer.loss import td_loss
from luxkit.trainer.networks.rows import Advantage
from luxkit.trainer.replay import ReplayBuffer
from luxkit.trainer.run.worker import Diverged
from luxkit.trainer.selfplay import SelfPlay
from tests.helpers import pipe_bot
from tests.trainer.helpers import LECTURE, TINY, same, spy, spy_on_method, tiny_run

pytestmark = pytest.mark.usefixtures("challenges")


@pytest.mark.parametrize("epsilon", [0.0, 0.5, 1.0])
def test_actors_stray_from_their_best_action_as_often_as_epsilon_says(monkeypatch, epsilon):
    turns = spy(monkeypatch, SelfPlay, "choose")
    tiny_run(base=LECTURE, epsilon=epsilon, games=64, steps=2)
    frames = [call[-1].frame for call in turns]
    strayed = torch.cat([f.table(f.scores).argmax(1) != f.action for f in frames]).float()
    expected = epsilon * (1 - 1 / torch.cat([f.legal.sum(1) for f in frames])).mean().item()
    assert len(strayed) > 1000
    assert strayed.mean().item() == pytest.approx(expected, abs=3 * 0.5 / len(strayed) ** 0.5)


def test_every_turn_that_is_played_is_stored_with_its_reward(monkeypatch):
    outcomes, stored = spy(monkeypatch, SelfPlay, "step"), spy(monkeypatch, ReplayBuffer, "add")
    turns = spy(monkeypatch, SelfPlay, "choose")
    tiny_run(games=32, win_bonus=7.0)
    chunks, outcomes = [call[1] for call in stored], [call[-1] for call in outcomes]
    expected = [outcome.lead_gained + 7 * outcome.verdict for outcome in outcomes]
    assert len(outcomes) == 18 and np.abs(expected).max() >= 7
    assert np.array_equal([r for chunk in chunks for r in chunk.rewards], expected)
    assert np.array_equal([d for c in chunks for d in c.dones], [o.done for o in outcomes])
    assert chunks[1].frames == [call[-1].frame for call in turns[6:13]]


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


def test_an_update_lowers_the_loss_of_its_minibatch(monkeypatch):
    losses, run = spy_on_method(monkeypatch, "td_loss"), spy(monkeypatch, Learner, "finish_step")
    tiny_run(base=LECTURE, steps=1, minibatches=1, games=16, learning_rate=1e-5)
    ((_, batch, settings, before),) = losses
    assert td_loss(run[0][0].online(batch), batch, settings) < before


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
    calls = spy_on_method(monkeypatch, "td_targets")
    tiny_run(base=LECTURE, steps=2, target_period=9)
    (sample, *_, targets), unmoved = calls[-1], Learner(LECTURE).target
    values = unmoved.state_values(sample.next_frame, sample.positions)
    torch.testing.assert_close(targets, sample.reward + sample.discount * values)


def test_the_league_gains_an_earlier_self_at_each_milestone_and_it_plays(monkeypatch):
    calls, run = (
        spy(monkeypatch, Advantage, "score_array"),
        spy(monkeypatch, Learner, "finish_step"),
    )
    tiny_run(steps=6, evaluations=3, league_share=0.5)
    league = run[0][0].league
    assert len(league) == 2 and not same(league[0].state_dict(), league[1].state_dict())
    assert sum(call[0] in league and len(call[1]) > 0 for call in calls) > TINY.chunk_turns


def test_the_same_seed_and_steps_give_the_same_policy():
    for folder, seed in (("a", 1), ("b", 1), ("c", 2)):
        tiny_run(folder, seed=seed)
    a, b, c = (Path(folder, "policy.onnx").read_bytes() for folder in "abc")
    assert a == b != c


def test_a_resumed_run_plays_new_maps(monkeypatch):
    made = spy(monkeypatch, SelfPlay, "__init__")
    tiny_run(steps=1)
    tiny_run(steps=2)
    first, second = (call[0].env.games["resource"] for call in made)
    assert not np.array_equal(first, second)


def test_threads_share_the_games_and_the_turns(monkeypatch):
    turns, updates = spy(monkeypatch, SelfPlay, "step"), spy(monkeypatch, Learner, "descend")
    state = tiny_run(games=16, threads=2)
    assert len({call[0] for call in turns}) == 2 and len(updates) == 3 * TINY.minibatches
    assert sum(len(call[-1].done) for call in turns) == state["counters"]["turns"] == 3 * 16 * 6


def test_a_run_that_reaches_nan_stops_and_says_so(monkeypatch):
    monkeypatch.setattr(dqn, "reward", lambda outcome, _: np.full(len(outcome.done), np.nan))
    with pytest.raises(Diverged):
        tiny_run(games=16, threads=2)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_training_on_cuda(demos):
    state = tiny_run(device="cuda", demos=demos, steps=8)
    assert all(weights.is_cuda and weights.isfinite().all() for weights in state["online"].values())


def test_an_update_follows_the_mean_of_the_threads_gradients(monkeypatch):
    own, updates = spy(monkeypatch, torch.autograd, "grad"), spy(monkeypatch, Learner, "descend")
    tiny_run(games=16, threads=2, steps=1, minibatches=1)
    first, second = (torch.cat([part.flatten() for part in call[-1]]) for call in own)
    assert not first.equal(second)
    torch.testing.assert_close(updates[0][1], (first + second) / 2)


def test_map_sizes_are_played_in_their_proportions(monkeypatch):
    made = spy(monkeypatch, SelfPlay, "__init__")
    tiny_run(sizes=(12, 12, 16), games=6, steps=1)
    assert sorted(made[0][0].env.games["width"]) == [12] * 4 + [16] * 2


def test_a_run_reports_its_loss_and_largest_q(monkeypatch):
    losses = spy_on_method(monkeypatch, "td_loss")
    state = tiny_run()
    assert state["counters"]["largest_q"] == max(call[0].abs().max().item() for call in losses)
    assert state["progress"][0].loss == pytest.approx((losses[0][-1] + losses[1][-1]).item() / 2)


def test_epsilon_falls_in_a_straight_line_and_then_stays(monkeypatch):
    calls = spy(monkeypatch, dqn, "explore")
    tiny_run(steps=4, chunk_turns=1, first_epsilon=0.9, epsilon=0.1, epsilon_share=0.5)
    assert [call[1] for call in calls[1:]] == pytest.approx([0.9, 0.5, 0.1, 0.1])


def test_prioritised_replay_is_told_each_error(monkeypatch):
    calls = spy(monkeypatch, ReplayBuffer, "update_priorities")
    tiny_run(base=LECTURE, priority=0.6)
    buffer, q, batch, _ = calls[-1]
    assert len(calls) == 6 and batch.weights.std() > 0
    torch.testing.assert_close(buffer._errors[batch.drawn], (q - batch.targets).abs() + 0.01)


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
