"""Learning from recorded games."""

import math
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from luxkit.arena.engine.state_text import format_state
from luxkit.arena.env.decisions import choose, observe, to_moves
from luxkit.arena.env.imitation import recognise
from luxkit.arena.errors import LuxkitError
from luxkit.bot.policy.choice import score_table
from luxkit.trainer.demos import cloning
from luxkit.trainer.demos.decisions import some_decisions
from luxkit.trainer.demos.library import Demonstration
from luxkit.trainer.demos.offline import RecordedPlay
from luxkit.trainer.frames import RowJudgement
from luxkit.trainer.learner import Learner
from luxkit.trainer.run.schedule import Schedule
from luxkit.trainer.run.worker import Worker
from luxkit.trainer.selfplay import SelfPlay
from tests.trainer.helpers import TINY, spy, spy_on_method, tiny_run

pytestmark = pytest.mark.usefixtures("challenges")


@pytest.fixture(autouse=True)
def small_loads(monkeypatch):
    monkeypatch.setattr(cloning, "_GAMES_A_LOAD", 4)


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
    frame = some_decisions(Demonstration(game, [team]), np.random.default_rng(0))
    assert set((frame.seat % 2).tolist()) == {team}


def test_the_imitation_loss_is_the_surprise_at_the_demonstrated_action():
    network = SimpleNamespace(table=lambda _: torch.tensor([[0, 0.5 * math.log(3)]]))
    frame = SimpleNamespace(action=torch.tensor([0]))
    assert cloning.imitation_loss(network, frame, 0.5).item() == pytest.approx(math.log(4))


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
        spy_on_method(monkeypatch, "td_loss"),
        spy(monkeypatch, cloning, "imitation_loss"),
    )
    total = spy(monkeypatch, Worker, "descend_together")
    tiny_run(demos=demos, clone_share=0.0, demo_weight=0.5, steps=1)
    assert total[0][1].item() == pytest.approx((td[0][-1] + 0.5 * imitation[0][-1]).item())


def test_a_team_that_is_in_no_game_is_refused_with_the_names_there_are(demos):
    with pytest.raises(LuxkitError, match="'rules', 'greedy'"):
        tiny_run(demos=demos, teams=("nobody",))
    assert not Path("run").exists()


def test_recorded_play_follows_the_recording_whatever_the_scores(game):
    library = SimpleNamespace(draw=lambda _: Demonstration(game, [0]))
    games, texts = RecordedPlay(library, 1, np.random.default_rng(0)), list(game.state_texts())
    start, lead, outcome = texts.index(format_state(games._games)), 0, None
    while not (outcome and outcome.done[0]):
        seen = games.observe()
        outcome = games.step(games.choose(seen, RowJudgement(seen.rows[:, 0]), None).moves)
        lead += outcome.lead_gained[0]
    counts = game.states([start, game.result.turns])["tile_count"]
    assert lead == (counts[1] - counts[0]) @ [1, -1]
    assert format_state(games._games) == texts[0]


def test_offline_learning_plays_no_game_and_imitates_nobody(demos, monkeypatch):
    monkeypatch.delattr(SelfPlay, "step")
    monkeypatch.delattr(cloning, "imitation_loss")
    recorded, updates = spy(monkeypatch, RecordedPlay, "step"), spy(monkeypatch, Learner, "descend")
    assert "Using 6 recorded games" in tiny_run(demos=demos, offline=True)["said"]
    assert (len(recorded), len(updates)) == (3 * TINY.chunk_turns, 3 * TINY.minibatches)
