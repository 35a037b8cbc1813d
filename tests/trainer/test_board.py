"""The board network, and how it is trained."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import tensor

from luxkit.arena.engine.state_text import format_state
from luxkit.arena.env.batch import BatchEnv
from luxkit.arena.env.boards import draw_boards, draw_games
from luxkit.arena.env.decisions import Moves, observe
from luxkit.arena.errors import LuxkitError
from luxkit.arena.maps import new_games
from luxkit.arena.match.players import NetworkPlayer
from luxkit.bot.agent import Agent
from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.features.planes import TEAM_PLANES
from luxkit.bot.game.commands import format_commands, new_commands
from luxkit.bot.policy.choice import legal_mask
from luxkit.bot.policy.file import OtherFeatures, Policy
from luxkit.submission.check import check_archive
from luxkit.trainer.board import lessons, loss, targets
from luxkit.trainer.board.frames import Forecast
from luxkit.trainer.demos.library import Demonstration
from luxkit.trainer.learner import Learner
from luxkit.trainer.networks.board import BoardNetwork
from luxkit.trainer.networks.grid import table_grid
from luxkit.trainer.networks.muon import Muon
from luxkit.trainer.reward import reward
from luxkit.trainer.run.export import export_policy
from luxkit.trainer.run.plan import plan_run
from luxkit.trainer.settings import PRESETS
from tests.helpers import luxkit
from tests.trainer.helpers import BOARD, chunks_of_play, same, spy, tiny_run

CPU = torch.device("cpu")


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


def on_board(network, seen, change):
    """The network's outputs, with `change` applied to each input as [game, y, x, team, ...]."""
    ((*_, (planes, here, there, _)),), half = draw_boards(seen), len(TEAM_PLANES)
    own = change(planes[..., : 2 * half].reshape(*planes.shape[:3], 2, half))
    shared = change(np.stack([planes[..., 2 * half :]] * 2, axis=3))[..., 0, :]
    changed = np.concatenate([own.reshape(*planes.shape[:3], -1), shared], axis=3)
    moved = np.argsort(change(np.arange(own[..., 0].size).reshape(own.shape[:4])), axis=None)
    return network(*map(tensor, (seen.rows, changed, moved[here], moved[there])))


def test_swapping_the_teams_swaps_what_the_network_says(network, seen):
    ours = on_board(network, seen, lambda x: x)
    advantage, owners, bonus, win = on_board(network, seen, lambda x: np.flip(x, 3))
    assert win.abs().min() > 1e-3
    torch.testing.assert_close(
        ours, (advantage, owners.flip(-1), -bonus, -win), atol=1e-5, rtol=1e-3
    )


@pytest.mark.parametrize("turn", [lambda x: np.flip(x, 1), lambda x: np.rot90(x, axes=(1, 2))])
def test_turning_the_board_changes_no_advantage(network, seen, turn):
    advantage, owners, *rest = on_board(network, seen, lambda x: x)
    expected = advantage, tensor(turn(owners.numpy()).copy()), *rest
    torch.testing.assert_close(on_board(network, seen, turn), expected, atol=1e-5, rtol=1e-3)


def test_the_stake_is_the_slope_of_the_bonus_in_the_lead(network):
    grid, whole = table_grid(((12, 12),), CPU), torch.ones(1, 16)
    cells = torch.zeros(144, 8)
    owners, before, _, stake = network.critic(cells, whole, grid)
    cells[0, 0] = 2
    nudged, after, _, _ = network.critic(cells, whole, grid)
    lead = Forecast(nudged.sigmoid(), None, None).lead().sum()
    assert lead.abs() > 1e-3 > Forecast(owners.sigmoid(), None, None).lead().sum().abs()
    assert 6 * (after - before).item() / lead.item() == pytest.approx(stake.item(), rel=0.02)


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
    win, owners = policy.forecast(draw_games(seen.games, np.array([0, 2])))
    np.testing.assert_allclose(win, judgement.forecast.win[1:], atol=1e-4)
    np.testing.assert_allclose(owners.reshape(-1, 2), judgement.forecast.owners[144:], atol=1e-5)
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
        targets.Transition(None, Forecast(*[tensor([error, error])] * 3), ended)
        for error, ended in ((1.0, None), (2.0, (tensor([1]), tensor([1]))), (4.0, None))
    ]
    assert targets.lambda_errors(turns, 0.5).win.tolist() == [3, 2]


def test_at_lambda_1_the_target_of_a_game_that_ends_is_its_result():
    settings = replace(BOARD, n_step=4, trace_decay=1.0, win_bonus=12.0)
    (_, chunks), delay = chunks_of_play(settings, 4), targets.Delay(settings, 1)
    outcome = chunks[2].outcomes[0]
    outcome.tiles_before[1], outcome.units[1] = outcome.tiles[1], (1, 5)  # No tie.
    chunks[2].rewards[0] = reward(outcome, settings)
    for chunk in chunks:
        assert delay.sample(None) is None
        delay.add(chunk)
    got = targets.td_targets(delay.sample(None), None, None, settings)
    assert got.frame is chunks[0].frames[0].frame and outcome.done.tolist()[:2] == [False, True]
    assert got.forecast.owners[144:288].sum(0).tolist() == pytest.approx(outcome.tiles[1], abs=1e-3)
    assert got.forecast.bonus[1].item() == pytest.approx(2 * outcome.verdict[1], abs=1e-4)
    assert got.forecast.win[1].item() == pytest.approx((outcome.verdict[1] + 1) / 2, abs=1e-5)
    torch.testing.assert_close(got.forecast.owners[:144], chunks[3].frames[1].forecast.owners[:144])


def test_a_game_that_ends_is_settled_in_its_own_place_among_other_sizes(network):
    env = BatchEnv([16, 12, 16, 12], np.random.default_rng(0))
    env.games["turn"] = 359, 5, 5, 359
    for game, team in ((0, 0), (3, 1)):  # One team's city lasts the last night.
        env.games["city_fuel"][game, :2] = 99 * (env.games["city_team"][game, :2] == team)
        env.games["city_upkeep"][game, :2] = 50
    before = played_on(network, env.observe())
    outcome = env.step(Moves(new_commands(0), np.zeros(0, int)))
    after = played_on(network, env.observe())
    _, errors, _ = targets._transition(before, after.forecast, reward(outcome, BOARD), outcome)
    owners, _, win = map(torch.add, before.forecast, errors)
    assert before.frame.layout.games.tolist() == [1, 3, 0, 2]
    assert win[1:3].tolist() == pytest.approx([0, 1], abs=1e-6)
    held = before.frame.sight.grid.total(owners)[1:3]
    torch.testing.assert_close(held, tensor([[0.0, 1], [1, 0]]))


def played_on(network, seen):
    """Every actor stays, and every action is kept."""
    legal = legal_mask(seen.legal)
    return network.judge(seen)._replace(temperature=1).frame(seen, np.zeros(len(legal), int), legal)


def first_turn(network, size):
    """A worker and a tile of each team."""
    return played_on(network, observe(new_games([2], [size]), np.arange(2)))


def test_a_unit_answers_for_what_is_near_it_and_a_tile_for_everything(network):
    played = first_turn(network, 32)._replace(stake=torch.zeros(1))
    places, owners = played.frame.sight.here[played.frame.first_rows] // 2, torch.zeros(1024, 2)
    assert abs(np.subtract(*(divmod(int(place), 32) for place in places[::2]))).max() > 14

    def credit(played, bonus):
        return targets.local_credit(played, Forecast(owners, tensor([bonus]), None)).tolist()

    assert credit(played, 0.75) == pytest.approx([32, 32, -32, -32])
    owners[places[0], 0] = 1
    assert credit(played, 0.0) == pytest.approx([1, 1, -0.25, -1], abs=1e-3)
    staked = played._replace(stake=torch.ones(1))  # The tile brings as much again in bonus.
    assert credit(staked, 24 / 1024) == pytest.approx([2, 2, -0.5, -2], abs=1e-3)


def test_the_advantage_loss_is_least_where_the_centred_advantage_meets_its_target(network):
    frame = first_turn(network, 12).frame
    wanted = targets.Targets(frame, None, tensor([0.3, -0.2, 0.1, 0.0]), torch.ones(1))
    scores = frame.scores.clone().requires_grad_()
    optimiser = torch.optim.SGD([scores], lr=1e-3)
    for _ in range(100):
        optimiser.zero_grad()
        loss.advantage_loss(scores, wanted, 1e6).backward()
        optimiser.step()
    table = frame.table(scores.detach(), missing=torch.nan)
    torch.testing.assert_close(table[:, 0] - table.nanmean(1), wanted.advantages, atol=1e-3, rtol=0)


def test_the_critic_is_pulled_towards_each_of_its_targets(network):
    frame = first_turn(network, 12).frame
    q = network.estimate(frame.sight)
    q = q._make(part.clone().requires_grad_() for part in q)
    wanted = Forecast(torch.ones_like(q.owners), tensor([-5.0]), tensor([1.0]))
    batch = loss.Minibatch(targets.Targets(frame, wanted, torch.zeros(4), tensor([100.0])), 0.005)
    loss.td_loss(q, batch, BOARD).backward()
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
    games = [Demonstration(game, [1])] * 8
    frame, ending = next(lessons.lessons_from(games, BOARD, np.random.default_rng(0)))
    assert set((frame.sight.here % 2).tolist()) == {1} and frame.action.max() > 0
    assert frame.sight.grid.total(ending.owners).tolist() == [list(game.result.tiles)] * 8
    assert ending.win.tolist() == [game.result.score(0)] * 8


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
    assert (before["moments"][0]["step"], after["moments"][0]["step"]) == (3, 5)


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
    legal = legal_mask(seen.legal)
    scores = np.full(len(seen.rows), -1, np.float32)
    scores[[0, 1, -1]] = 0, -4 * BOARD.temperature, 0
    last = np.array([np.flatnonzero(actions)[-1] for actions in legal])
    frame, *_ = network.judge(seen)._replace(advantages=scores).frame(seen, last, legal)
    assert frame.scores.tolist() == pytest.approx([0, -0.02, -1])
    assert frame.actors == 2 and len(frame.sight.here) == 3
