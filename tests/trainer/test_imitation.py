"""Learning from recorded games, and from a teacher."""

import math
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from luxkit.arena.engine.state_text import format_state
from luxkit.arena.env.boards import draw_games
from luxkit.arena.env.decisions import choose, observe, to_moves
from luxkit.arena.env.imitation import recognise
from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.bots import find_bot
from luxkit.bot.policy.choice import score_table
from luxkit.trainer import dqn
from luxkit.trainer.imitation import cloning, recorded, teacher
from luxkit.trainer.imitation.batches import ImitationBatch, imitation_loss
from luxkit.trainer.imitation.library import Demonstration
from luxkit.trainer.imitation.offline import RecordedPlay
from luxkit.trainer.learner import Learner
from luxkit.trainer.run.schedule import Schedule
from luxkit.trainer.run.worker import Worker
from luxkit.trainer.selfplay import SelfPlay
from tests.helpers import pipe_bot
from tests.trainer.helpers import BOARD, TINY, on_both_networks, same, spy, tiny_run

pytestmark = pytest.mark.usefixtures("challenges")


@pytest.fixture(autouse=True)
def small_loads(monkeypatch):
    monkeypatch.setattr(recorded, "_GAMES_PER_BATCH", 8)


def first_batch(game, team, settings):
    games, network = [Demonstration(game, [team])] * 8, Learner(settings).online
    return next(recorded.batches_from(games, network, settings, np.random.default_rng(0)))


def test_the_networks_own_commands_are_recognised_as_its_actions(game):
    games = game.states(range(0, game.result.turns, 5))
    seen = observe(games, np.arange(2 * len(games)))
    table = score_table(seen.legal, np.random.default_rng(0).random(len(seen.rows)))
    actions, _ = choose(games, seen, table)
    assert len(set(actions.tolist())) >= 12
    recognised, _ = recognise(games, seen, to_moves(games, seen.seat, seen.actor, actions))
    assert recognised.tolist() == actions.tolist()


@pytest.mark.parametrize("team", [0, 1])
def test_only_the_teachers_decisions_are_imitated(game, team):
    frame, policy, _ = first_batch(game, team, TINY)
    assert set((frame.actors.seat % 2).tolist()) == {team} and policy.argmax(1).max() > 0


def test_the_board_network_is_taught_how_a_recorded_game_ended(game):
    frame, _, values = first_batch(game, 1, BOARD)
    now = frame.planes.reshape(8, 144, -1)[..., [0, 24]].sum(1) / 120
    gained = values[:, 2:].reshape(8, 144, 2).sum(1) * torch.tensor([1, -1])
    assert (now + gained).tolist() == [list(game.result.tiles)] * 8
    verdict = 2 * game.result.score(0) - 1
    assert values[:, :2].tolist() == [[BOARD.win_bonus * verdict, verdict]] * 8


def test_the_imitation_loss_is_the_cross_entropy_of_the_softmax():
    frame = SimpleNamespace(table=lambda _: torch.tensor([[0, 0.5 * math.log(3), -math.inf]]))
    batch = ImitationBatch(frame, np.array([[0.5, 0.5, 0]], np.float32), None)
    loss = imitation_loss(Mock(device=torch.device("cpu")), batch, 0.5)
    assert loss.item() == pytest.approx((math.log(4) + math.log(4 / 3)) / 2)


def test_the_schedule_clones_then_fits_v_then_learns_with_fading_imitation():
    settings = replace(TINY, demos="d", clone_share=0.2, demo_weight=1, final_demo_weight=0.2)
    steps = [Schedule(settings).step(done) for done in (0.1, 0.2, 0.26, 0.6)]
    assert [step.phase for step in steps] == ["cloning", "warming up", "learning", "learning"]
    assert (steps[1].demo_weight, steps[3].demo_weight) == pytest.approx((1, 0.6))
    brief = Schedule(replace(settings, demo_share=0.5))
    assert [brief.step(done).demo_weight for done in (0.4, 0.61)] == pytest.approx([0.6, 0])


@pytest.mark.slow
def test_cloning_raises_the_agreement_on_held_out_games_and_leaves_v_alone(demos):
    settings = replace(TINY, steps=4, demos=demos, teams=("Rules",), hidden=(32,))
    untaught = tiny_run("untaught", settings, clone_share=0.0, learning_rate=1e-12, steps=1)
    state, first = tiny_run("run", settings, clone_share=1.0), Learner(settings).online
    before, after = (run["counters"]["history"][0]["agreement"] for run in (untaught, state))
    assert after > before + 0.1 and state["counters"]["turns"] == 0
    assert state["online"]["critic.worth.weight"].equal(first.critic.worth.weight)
    assert state["target"]["advantage.head.weight"].equal(state["online"]["advantage.head.weight"])
    assert demos not in Path("run/policy.onnx").read_text("latin-1")


def test_q_learning_adds_the_imitation_loss_at_its_weight(demos, monkeypatch):
    td, imitation = (
        spy(monkeypatch, dqn, "td_loss"),
        spy(monkeypatch, cloning, "imitation_loss"),
    )
    total = spy(monkeypatch, Worker, "optimiser_step")
    tiny_run(demos=demos, clone_share=0.0, demo_weight=0.5, steps=1)
    assert total[0][1].item() == pytest.approx((td[0][-1].loss + 0.5 * imitation[0][-1]).item())


def test_a_team_that_is_in_no_game_is_refused_with_the_names_there_are(demos):
    with pytest.raises(LuxkitError, match="'rules', 'greedy'"):
        tiny_run(demos=demos, teams=("nobody",))
    assert not Path("run").exists()


def test_recorded_play_follows_the_recording_whatever_the_scores(game):
    library = SimpleNamespace(draw=lambda _: Demonstration(game, [0]))
    games, texts = RecordedPlay(library, 1, np.random.default_rng(0)), list(game.state_texts())
    network = Learner(TINY).online
    start, lead, outcome = texts.index(format_state(games._games)), 0, None
    while not (outcome and outcome.done[0]):
        outcome = games.step(games.choose(*games.observe(network), None).moves)
        lead += outcome.lead_gained[0]
    counts = game.states([start, game.result.turns])["tile_count"]
    assert lead == (counts[1] - counts[0]) @ [1, -1]
    assert format_state(games._games) == texts[0]


@on_both_networks
def test_offline_learning_plays_no_game_and_imitates_nobody(demos, monkeypatch, base):
    monkeypatch.delattr(SelfPlay, "step")
    monkeypatch.delattr(cloning, "imitation_loss")
    replayed, updates = (
        spy(monkeypatch, RecordedPlay, "step"),
        spy(monkeypatch, Learner, "optimiser_step"),
    )
    assert "Using 6 recorded games" in tiny_run(base=base, demos=demos, offline=True)["said"]
    assert (len(replayed), len(updates)) == (3 * TINY.chunk_turns, 3 * TINY.minibatches)


@pytest.mark.slow
def test_the_board_network_clones_and_q_learning_goes_on_from_it(demos, no_files):
    settings = replace(BOARD, demos=demos, teams=("rules",), hidden=(32,))
    untaught = tiny_run("untaught", settings, clone_share=0.0, steps=1, learning_rate=1e-12)
    state = tiny_run("run", settings, clone_share=0.7, steps=4)
    before, after = (run["counters"]["history"][0]["agreement"] for run in (untaught, state))
    assert after > before + 0.1 and state["progress"][-1].phase == "learning"


def test_a_raised_budget_does_not_go_back_to_cloning(demos, no_files):
    settings = replace(TINY, demos=demos, clone_share=0.5, demo_share=0.5)
    first, second = (tiny_run(base=settings, steps=steps)["progress"] for steps in (2, 8))
    assert first[0].phase == "cloning" and {each.phase for each in second} == {"learning"}
    assert Schedule(settings).step(0.3, reached=1.0).demo_weight == 0


def test_a_run_resumes_with_its_demos_moved_but_not_with_others(demos, no_files):
    tiny_run(demos=demos, clone_share=0.0, steps=1)
    shutil.copytree(demos, "moved")
    assert tiny_run(demos="moved", clone_share=0.0, steps=2)["counters"]["steps"] == 2
    Path("moved/0.json").unlink()
    with pytest.raises(LuxkitError, match="other --demos"):
        tiny_run(demos="moved", clone_share=0.0, steps=3)


@pytest.mark.slow
@on_both_networks
@pytest.mark.parametrize("name", ["dqn", "dqn-small", "rules"])
def test_a_new_network_comes_to_agree_with_any_teacher(no_files, base, name):
    settings = replace(base, games=2, teacher=name, clone_share=1.0, steps=5, hidden=(32,))
    learner, rng = Learner(settings), np.random.default_rng(1)
    with closing(teacher.teacher_batches(find_bot(name), learner.online, settings, rng)) as source:
        (unseen, *_), first = next(source), learner.online.critic.state_dict()
    first = {key: weights.clone() for key, weights in first.items()}
    before = imitation_loss(learner.online, unseen._replace(values=None), settings.temperature)
    learner.restore(tiny_run(base=settings))
    after = imitation_loss(learner.online, unseen._replace(values=None), settings.temperature)
    assert after < 0.96 * before and not same(first, learner.online.critic.state_dict())
    assert learner.counters.lineage[0] == f"It began as a copy of {name}."


@on_both_networks
def test_a_teachers_critic_is_the_target_of_v(game, base):
    games, file = game.states([50, 200]), find_bot("dqn").policy()
    _, forecast = teacher.scores_and_forecast(file, observe(games, np.arange(4)))
    network = Learner(base).online
    values = network.total(network.split_forecast(forecast, games))
    expected = file.value(draw_games(games, np.arange(2))) - games["tile_count"] @ [
        1,
        -1,
    ]
    np.testing.assert_allclose(values, expected, atol=1e-3)


@pytest.mark.slow
def test_a_program_is_a_teacher_too(no_files):
    bot = pipe_bot("open('turns', 'a').write(f'{team} ')", "mine/main.py").parent.absolute()
    state = tiny_run(teacher=str(bot), games=1, steps=2, clone_share=0.5)
    assert [each.phase for each in state["progress"]] == ["cloning", "learning"]
    assert set((bot / "turns").read_text().split()) == {"0", "1"}
    assert state["counters"]["lineage"] == ["It began as a copy of mine."]
