"""The board network, and how it is trained."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import tensor

from luxkit.arena.engine.state_text import format_state
from luxkit.arena.env.boards import draw_boards
from luxkit.arena.env.decisions import observe
from luxkit.arena.errors import LuxkitError
from luxkit.arena.maps import new_games
from luxkit.arena.match.players import NetworkPlayer
from luxkit.bot.agent import Agent
from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.features.planes import TEAM_PLANES, Board
from luxkit.bot.game.commands import format_commands
from luxkit.bot.policy.file import OtherFeatures, Policy
from luxkit.submission.check import check_archive
from luxkit.trainer.board import lessons, loss, targets
from luxkit.trainer.board.frames import Forecast
from luxkit.trainer.demos.library import Demonstration
from luxkit.trainer.learner import Learner
from luxkit.trainer.networks.board import BoardNetwork
from luxkit.trainer.networks.muon import Muon
from luxkit.trainer.reward import reward
from luxkit.trainer.run.export import export_policy
from luxkit.trainer.run.plan import plan_run
from luxkit.trainer.settings import PRESETS
from tests.helpers import luxkit
from tests.trainer.helpers import BOARD, chunks_of_play, same, spy, tiny_run


@pytest.fixture(scope="module")
def network():
    return Learner(BOARD).online.requires_grad_(False)


@pytest.fixture(scope="module")
def seen(game):
    return observe(game.states([20, 100]), np.arange(4))


@pytest.fixture(scope="module")
def policy_file(network, tmp_path_factory):
    export_policy(network, file := tmp_path_factory.mktemp("board") / "policy.onnx", 0.002, {})
    return file


def test_swapping_the_teams_swaps_what_the_network_says(network, seen):
    ((*_, (planes, here, there, _)),), half = draw_boards(seen), len(TEAM_PLANES)
    swapped = planes[..., np.r_[half : 2 * half, :half, 2 * half : planes.shape[-1]]]
    ours, theirs = (
        network.estimate(torch.from_numpy(seen.rows), board)
        for board in (Board(planes, here, there, None), Board(swapped, here ^ 1, there ^ 1, None))
    )
    assert ours.win.abs().min() > 1e-5
    expected = theirs.advantage, theirs.owners.flip(-1), -theirs.bonus, -theirs.win
    torch.testing.assert_close(tuple(ours), expected, atol=1e-6, rtol=1e-4)


def test_under_a_symmetry_every_cell_comes_back_to_its_place(network, seen, monkeypatch):
    (group,), shown = draw_boards(seen), set()

    def trunk(planes):
        shown.add(planes.numpy().tobytes())
        return planes[..., [10, 34, 48, 51, 0, 24, 14, 38]] / 100

    monkeypatch.setattr(network, "_trunk", trunk)
    first, *rest = (network.estimate(tensor(seen.rows), group.board, turn) for turn in range(8))
    torch.testing.assert_close(rest, [first] * 7)
    assert len(shown) == 8


@pytest.mark.parametrize("use_onnxruntime", [True, False])
def test_the_file_gives_the_networks_advantages_and_forecasts(
    network, policy_file, use_onnxruntime
):
    policy = Policy(policy_file, use_onnxruntime)
    seen = observe(new_games([1, 2, 3], [24, 12, 24]), np.arange(6))
    judgement = network.judge(seen)
    np.testing.assert_allclose(
        NetworkPlayer.of(policy).score(seen), judgement.advantages, atol=1e-7
    )
    win, owners = policy.forecast(judgement.groups[1].board.planes)
    np.testing.assert_allclose(win, judgement.forecasts[1].win, atol=1e-5)
    np.testing.assert_allclose(owners, judgement.forecasts[1].owners, atol=1e-5)
    assert policy.card["format"] == 2 and owners.shape == (2, 24, 24, 2)


def test_the_plain_bot_plays_the_compiled_bots_moves(policy_file, game):
    agent, compiled = Agent(policy_file, turn_seconds=1e6), NetworkPlayer.of(Policy(policy_file))
    for turn, games in zip((0, 61, 150), game.walk([0, 61, 150]), strict=True):
        expected = format_commands(compiled.act(games, np.array([1])).moves.commands)
        lines = format_state(games).split("\n")
        assert agent.answer(lines, (12, 12), 1, turn, time.monotonic()) == expected != []


def test_a_policy_is_refused_once_a_plane_has_changed(policy_file, monkeypatch):
    monkeypatch.setattr("luxkit.bot.features.planes.TURNS", 400)
    with pytest.raises(OtherFeatures, match="turn"):
        Policy(policy_file)


@pytest.mark.slow
def test_it_packs_and_plays_under_the_competitions_python(policy_file, old_python):
    luxkit("pack", policy_file, "--no-check")
    report = check_archive(Path("submission.zip"), old_python, quick=True)
    assert report.trials and all(t.network_turns > 0 == t.fallback_turns for t in report.trials)


def test_lambda_errors_fade_and_stop_at_the_end_of_a_game():
    turns = [
        targets.Transition(None, Forecast(*[tensor([error, error])] * 3), tensor([False, done]))
        for error, done in ((1.0, False), (2.0, True), (4.0, False))
    ]
    assert targets.lambda_errors(turns, 0.5).win.tolist() == [3, 2]


def test_at_lambda_1_the_target_of_a_game_that_ends_is_its_result():
    settings = replace(BOARD, n_step=4, trace_decay=1.0, win_bonus=12.0)
    (_, chunks), delay = chunks_of_play(settings, 4), targets.Delay(settings, 1)
    outcome = chunks[2].outcomes[0]
    outcome.tiles_before[1], outcome.units[1] = outcome.tiles[1], (1, 5)  # No tie.
    chunks[2].rewards[0] = reward(outcome, settings)
    for chunk in chunks:
        assert delay.sample(None) == []
        delay.add(chunk)
    (got,) = targets.td_targets(delay.sample(None), None, None, settings)
    assert got.frame is chunks[0].frames[0][0] and outcome.done.tolist()[:2] == [False, True]
    assert got.forecast.owners[1].sum((0, 1)).tolist() == pytest.approx(outcome.tiles[1], abs=1e-3)
    assert got.forecast.bonus[1].item() == pytest.approx(2 * outcome.verdict[1], abs=1e-4)
    assert got.forecast.win[1].item() == pytest.approx((outcome.verdict[1] + 1) / 2, abs=1e-5)
    torch.testing.assert_close(got.forecast.owners[0], chunks[3].frames[1][0].forecast.owners[0])


def first_frame(network, size):
    seen = observe(new_games([2], [size]), np.arange(2))
    legal = seen.legal[:, None] >> np.arange(14) & 1 > 0
    (frame,) = (
        network.judge(seen)._replace(temperature=1).frame(seen, np.zeros(len(legal), int), legal)
    )
    return frame


def test_a_unit_answers_for_what_is_near_it_and_a_tile_for_everything(network):
    frame = first_frame(network, 32)
    places, owners = frame.places(), torch.zeros(1, 32, 32, 2)
    assert frame.decisions.seat.tolist() == [0, 0, 1, 1]  # A worker and a tile of each team.
    assert (
        max(abs(a - b) for a, b in zip(*(divmod(int(p), 32) for p in places[::2]), strict=True))
        > 14
    )
    owners.view(-1, 2)[places[0], 0] = 1
    credit = targets.local_credit(frame, Forecast(owners, torch.zeros(1), None))
    assert credit.tolist() == pytest.approx([1, 1, -0.25, -1], abs=1e-3)
    credit = targets.local_credit(frame, Forecast(0 * owners, tensor([0.75]), None))
    assert credit.tolist() == pytest.approx([32, 32, -32, -32])


def test_the_advantage_loss_is_least_where_the_centred_advantage_meets_its_target(network):
    frame = first_frame(network, 12)
    wanted = targets.Targets(frame, None, tensor([0.3, -0.2, 0.1, 0.0]), 1.0)
    scores = frame.decisions.scores.clone().requires_grad_()
    optimiser = torch.optim.SGD([scores], lr=1e-3)
    for _ in range(100):
        optimiser.zero_grad()
        loss.advantage_loss(scores, wanted, 1e6).backward()
        optimiser.step()
    table = frame.decisions.table(scores.detach())
    means = table.nan_to_num(neginf=0).sum(1) / frame.decisions.legal.sum(1)
    torch.testing.assert_close(table[:, 0] - means, wanted.advantages, atol=1e-3, rtol=0)


def test_the_critic_is_pulled_towards_each_of_its_targets(network):
    frame = first_frame(network, 12)
    q = network.estimate(frame.decisions.rows, frame.board)
    q = q._make(part.clone().requires_grad_() for part in q)
    wanted = Forecast(torch.ones_like(q.owners), tensor([-5.0]), tensor([1.0]))
    batch = loss.Minibatch([targets.Targets(frame, wanted, torch.zeros(4), 100.0)], 0.005)
    loss.td_loss([q], batch, BOARD).backward()
    assert q.owners.grad.max() < 0 and q.win.grad < 0 < q.bonus.grad


@pytest.mark.parametrize(("drift", "grows"), [(5.0, True), (1e-9, False)])
def test_the_step_size_is_steered_towards_the_drift(challenges, monkeypatch, drift, grows):
    updates = spy(monkeypatch, Learner, "descend")
    state = tiny_run(base=BOARD, steps=8, drift=drift, final_drift=drift, learning_rate=0.01)
    assert len(updates) == 7 and (updates[-1][2] > 0.01) == grows
    assert (state["counters"]["rate_scale"] > 1) == grows


def test_muon_takes_an_even_step_in_every_direction_of_a_matrix():
    matrix, vector = torch.zeros(2, 3), torch.zeros(2)
    optimiser = Muon([matrix, vector], [matrix])
    matrix.grad, vector.grad = tensor([[50.0, 0, 0], [0, -1, 0]]), tensor([3.0, -0.01])
    optimiser.param_groups[0]["lr"] = 1
    optimiser.step()
    torch.testing.assert_close(matrix, tensor([[-1.0, 0, 0], [0, 1, 0]]), atol=0.35, rtol=0)
    assert vector.tolist() == pytest.approx([-0.1, 0.1], rel=1e-3)


def test_a_lesson_has_the_teachers_moves_and_the_games_end(game):
    (frame,) = next(
        lessons.lessons_from([Demonstration(game, [1])] * 8, BOARD, np.random.default_rng(0))
    )
    assert set((frame.decisions.seat % 2).tolist()) == {1} and frame.action.max() > 0
    assert frame.forecast.owners.sum((1, 2)).tolist() == [list(game.result.tiles)] * 8
    assert frame.forecast.win.tolist() == [game.result.score(0)] * 8


@pytest.mark.slow
def test_cloning_raises_the_agreement_and_q_learning_goes_on_from_it(demos, challenges):
    settings = replace(BOARD, demos=demos, teams=("rules",), hidden=(32,), evaluations=1)
    untaught = tiny_run("untaught", settings, clone_share=0.0, steps=1)
    state = tiny_run("run", settings, clone_share=0.7, steps=12)
    before, after = (run["counters"]["history"][0]["agreement"] for run in (untaught, state))
    assert after > before + 0.1 and state["progress"][-1].phase == "learning"


@pytest.mark.slow
def test_it_trains_in_threads_with_a_league_and_resumes(challenges, monkeypatch):
    settings = replace(BOARD, games=16, threads=2, sizes=(12, 16), league_share=0.5)
    rivals = spy(monkeypatch, BoardNetwork, "score_observed")
    before = tiny_run(base=settings, steps=4, evaluations=2)
    after = tiny_run(base=settings, steps=7, evaluations=2)
    assert rivals and not same(before["online"], after["online"])
    assert (before["moments"][1]["step"], after["moments"][1]["step"]) == (3, 5)


@pytest.mark.slow
@pytest.mark.parametrize("init", ["old", "old/policy.onnx"])
@pytest.mark.parametrize("steps", [1, 4])
def test_init_loses_no_weight(challenges, init, steps):
    old = tiny_run("old", BOARD, steps=steps)
    new = tiny_run(base=BOARD, init=init, seed=1, steps=1)
    assert same(new["online"], old["best"]) and new["progress"][0].phase == "learning"


def test_a_run_resumes_with_the_same_scores_after_a_feature_is_added(challenges):
    state, column = tiny_run(base=BOARD), 7
    del state["features"][FEATURE_NAMES[column]]
    kept = np.delete(np.arange(len(FEATURE_NAMES) + 8), column)
    expected = state["online"]["body.0.weight"].index_fill(1, tensor(column), 0)
    for weights in (
        *(state[n] for n in ("online", "target", "average", "best")),
        *state["moments"].values(),
    ):
        weights |= {n: w[:, kept] for n, w in weights.items() if w.shape == expected.shape}
    torch.save(
        {k: v for k, v in state.items() if k not in ("progress", "said")}, "run/checkpoint.pt"
    )
    assert tiny_run(base=BOARD)["online"]["body.0.weight"].equal(expected)


def test_the_network_flag_brings_its_own_defaults_and_refuses_what_it_cannot_do():
    _, settings = plan_run(None, None, {"network": "board", "games": 32})
    assert (settings.gamma, settings.games, settings.minutes) == (1, 32, 10)
    assert plan_run(None, "strong", {"network": "rows"})[1].gamma == PRESETS["quick"].gamma
    for asked in ({"network": "board", "gamma": 0.9}, {"trunk_width": 8}):
        with pytest.raises(LuxkitError, match="--network"):
            plan_run(None, None, asked)


def test_a_frame_keeps_the_likely_actions_and_the_one_taken(network):
    seen = observe(new_games([4], [12]), np.arange(1))
    legal = seen.legal[:, None] >> np.arange(14) & 1 > 0
    scores = np.full(len(seen.rows), -1, np.float32)
    scores[[0, 1, -1]] = 0, -4 * BOARD.temperature, 0
    last = np.array([np.flatnonzero(actions)[-1] for actions in legal])
    (frame,) = network.judge(seen)._replace(advantages=scores).frame(seen, last, legal)
    assert frame.decisions.scores.tolist() == pytest.approx([0, -0.02, -1])
    assert frame.actors == 2 and len(frame.board.here) == 3
