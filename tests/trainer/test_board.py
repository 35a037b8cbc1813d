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
from luxkit.arena.maps import new_games
from luxkit.arena.match.players import NetworkPlayer
from luxkit.bot.agent import Agent
from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.features.planes import TEAM_PLANES
from luxkit.bot.game.commands import format_commands, new_commands
from luxkit.bot.game.state import x_of, y_of
from luxkit.bot.policy.file import Policy
from luxkit.bot.policy.reading import OtherFeatures
from luxkit.submission.check import check_archive
from luxkit.trainer.frames import Frame
from luxkit.trainer.learner import Learner
from luxkit.trainer.networks.board_value import FIRST_CELL, OTHER, VERDICT, local_credit
from luxkit.trainer.networks.muon import Muon
from luxkit.trainer.networks.table_grid import table_grid
from luxkit.trainer.reward import reward
from luxkit.trainer.run.export import export_policy
from luxkit.trainer.targets import td_targets
from tests.helpers import luxkit
from tests.trainer.helpers import BOARD, buffer_of_play, same, spy, tiny_run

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


def test_the_critic_knows_the_slope_of_its_bonus_in_the_lead(network):
    grid, whole = table_grid(((12, 12),), CPU), torch.ones(1, 16)
    cells = torch.zeros(144, 8)
    before = network.critic(cells, whole, grid)
    cells[0, 0] = 2
    after = network.critic(cells, whole, grid)
    lead = (after.owners.sigmoid() @ tensor([1.0, -1])).sum().item()
    gained = 6 * (after.bonus - before.bonus).item()
    assert abs(lead) > 1e-3 and gained / lead == pytest.approx(before.bonus_slope.item(), rel=0.02)


@pytest.mark.parametrize("use_onnxruntime", [True, False])
def test_the_file_gives_the_networks_advantages_and_forecasts(
    network, policy_file, use_onnxruntime
):
    policy = Policy(policy_file, use_onnxruntime)
    seen = observe(new_games([1, 2, 3], [24, 12, 24]), np.arange(6))
    output = network.predict(Frame.of(seen, with_planes=True, precision=torch.float32))
    np.testing.assert_allclose(NetworkPlayer.of(policy).score(seen), output.scores, atol=1e-6)
    planes, values = draw_games(seen.games, np.array([0, 2])), output.values[::2]
    win, owners = policy.forecast(planes)
    np.testing.assert_allclose(2 * win - 1, values[:, VERDICT], atol=1e-4)
    gains = (owners - planes[..., [0, 24]] / 120) * [1, -1]
    np.testing.assert_allclose(gains.reshape(2, -1), values[:, FIRST_CELL:], atol=1e-5)
    np.testing.assert_allclose(policy.value(planes), values.sum(1) - values[:, VERDICT], atol=1e-3)
    assert policy.card["format"] == 2


def test_the_plain_bot_plays_the_compiled_bots_moves(policy_file, game):
    agent, compiled = (
        Agent(policy_file, turn_seconds=1e6),
        NetworkPlayer.of(Policy(policy_file)),
    )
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


def test_at_lambda_1_the_target_of_a_game_that_ends_is_its_result():
    settings = replace(BOARD, trace_decay=1.0, temperature=0.0)  # No action has an advantage.
    learner, buffer, (chunk,) = buffer_of_play(settings, 1)
    chunk.reward[2, 1, :FIRST_CELL] = tensor([-8.0, -1])
    sample = buffer.sample(learner.online.discounts(0.5), np.random.default_rng(0))
    targets = td_targets(sample, learner.online, learner.target, settings)
    assert chunk.done[:, 1].tolist().index(True) == 2
    assert targets[0, 1, :FIRST_CELL].tolist() == pytest.approx([-2, -1], abs=1e-4)


def test_a_cells_reward_is_the_tile_gained_or_lost_there():
    network = Learner(replace(BOARD, sizes=(12, 16))).online
    env = BatchEnv([16, 12, 16, 12], np.random.default_rng(0))
    env.games["turn"] = 359, 5, 5, 359
    for game, team in ((0, 0), (3, 1)):  # One team's city lasts the last night.
        env.games["city_fuel"][game, :2] = 99 * (env.games["city_team"][game, :2] == team)
        env.games["city_upkeep"][game, :2] = 50
    lost = [env.games["tile_cell"][game, 1 - team] for game, team in ((0, 0), (3, 1))]
    outcome = env.step(Moves(new_commands(0), np.zeros(0, int)))
    parts = network.split_reward(reward(outcome, BOARD), outcome)
    assert parts[:, VERDICT].tolist() == [1, 0, 0, -1]
    assert parts[:, OTHER].tolist() == (BOARD.win_bonus * parts[:, VERDICT]).tolist()
    expected = np.zeros((4, 16, 16, 2))
    expected[0, y_of(lost[0]), x_of(lost[0]), 1] = 1
    expected[3, y_of(lost[1]), x_of(lost[1]), 0] = -1
    assert np.array_equal(parts[:, FIRST_CELL:].reshape(expected.shape), expected)


def first_turn(size):
    """A worker and a tile of each team."""
    return Frame.of(observe(new_games([2], [size]), np.arange(2)), with_planes=True)


def test_a_unit_answers_for_what_is_near_it_and_a_tile_for_everything():
    frame, errors = first_turn(32), torch.zeros(1, FIRST_CELL + 2 * 32**2)
    y, x = frame.actors.y, frame.actors.x
    assert max(abs(y[0] - y[2]), abs(x[0] - x[2])) > 14

    def credit(other, bonus_slope):
        errors[0, OTHER], errors[0, VERDICT] = other, 100
        return local_credit(errors, frame, tensor([bonus_slope])).tolist()

    assert credit(32, 0.0) == pytest.approx([32] * 4)
    errors[0, FIRST_CELL + 2 * (32 * y[0] + x[0])] = 1
    assert credit(0, 0.0) == pytest.approx([1, 1, 0.25, 1], abs=1e-3)
    assert credit(1, 1.0) == pytest.approx([2, 2, 0.5, 2], abs=1e-3)  # It brings as much in bonus.


@pytest.mark.parametrize("part", [OTHER, VERDICT, FIRST_CELL, FIRST_CELL + 41])
def test_each_part_of_v_is_pulled_towards_its_target(part):
    network, frame = Learner(BOARD).online, first_turn(12)
    optimiser = torch.optim.Adam(network.parameters(), lr=1e-4)
    before = (output := network.predict(frame)).values
    output.value_loss(before + 0.05 * torch.eye(before.shape[1])[part], 0).sum().backward()
    optimiser.step()
    assert network.predict(frame).values[0, part] > before[0, part]


def test_muon_takes_an_even_step_in_every_direction_of_a_matrix():
    matrix, vector = torch.zeros(2, 3), torch.zeros(2)
    optimiser = Muon([matrix, vector], [matrix])
    matrix.grad, vector.grad = tensor([[50.0, 0, 0], [0, -1, 0]]), tensor([3.0, -0.01])
    optimiser.param_groups[0]["lr"] = 1
    optimiser.step()
    torch.testing.assert_close(matrix, tensor([[-1.0, 0, 0], [0, 1, 0]]), atol=0.35, rtol=0)
    assert vector.tolist() == pytest.approx([-0.1, 0.1], rel=1e-3)


@pytest.mark.slow
def test_it_trains_in_threads_with_a_league_and_resumes(no_files, monkeypatch):
    settings = replace(BOARD, games=16, threads=2, sizes=(12, 16), league_share=0.5)
    rivals = spy(monkeypatch, Learner, "league_opponent")
    before = tiny_run(base=settings, steps=4, evaluations=2)
    after = tiny_run(base=settings, steps=7, evaluations=2)
    assert rivals[-1][-1] and not same(before["online"], after["online"])
    assert (before["moments"][0]["step"], after["moments"][0]["step"]) == (8, 14)


@pytest.mark.slow
@pytest.mark.parametrize("init", ["old", "old/policy.onnx"])
def test_init_loses_no_weight(challenges, init):
    old = tiny_run("old", BOARD, steps=1)
    new = tiny_run(base=BOARD, init=init, seed=1, steps=1)
    assert same(new["league"][0], old["best"]) and new["progress"][0].phase == "learning"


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
