import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from luxkit import PLANES
from luxkit.arena.engine.state_text import format_state
from luxkit.arena.env.batch import BatchEnv
from luxkit.arena.env.copies import copy_of
from luxkit.arena.env.decisions import Moves
from luxkit.arena.env.parallel import LuxEnv
from luxkit.arena.maps import new_game, new_games
from luxkit.bot.game.commands import new_commands


@pytest.mark.slow
@pytest.mark.filterwarnings("error::UserWarning")
def test_pettingzoos_own_tests_pass():
    parallel_api_test(LuxEnv(), num_cycles=400)
    parallel_seed_test(LuxEnv)


def test_a_seed_gives_the_official_map_and_each_team_its_own_view():
    env = LuxEnv(16)
    seen, _ = env.reset(seed=3)
    assert env.render() == format_state(new_game(3, 16))
    ours, theirs = PLANES.index("our_tile"), PLANES.index("their_tile")
    np.testing.assert_array_equal(
        seen["team_0"]["observation"][ours], seen["team_1"]["observation"][theirs]
    )
    kind, x, y = seen["team_1"]["actors"][0, :3]
    assert kind == 1 and seen["team_1"]["observation"][ours, y, x] == 1


@pytest.mark.slow
def test_rewards_add_up_to_the_final_lead_and_the_bonus():
    env, total = LuxEnv(), 0
    seen, _ = env.reset(seed=1)
    env.action_space("team_0").seed(0)
    while env.agents:
        assert env.observation_space("team_0").contains(seen["team_0"])
        seen, rewards, *_ = env.step(
            {"team_0": env.action_space("team_0").sample(seen["team_0"]["action_mask"])}
        )
        assert rewards["team_0"] == -rewards["team_1"]
        total += rewards["team_0"]
    (ours, theirs), (our_units, their_units) = env.games[0].tile_count, env.games[0].unit_count
    assert total == ours - theirs + 5 * np.sign(ours - theirs or our_units - their_units) != 0


def test_a_batched_game_restarts_when_it_ends():
    env = BatchEnv([12, 16], np.random.default_rng(0))
    env.games["turn"][0] = 359
    outcome = env.step(Moves(new_commands(0), np.zeros(0, int)))
    assert outcome.done.tolist() == [True, False]
    assert env.games["turn"].tolist() == [0, 1]


def test_a_copy_is_the_same_game_whatever_its_memory_held(game):
    games = game.states([0, 90, game.result.turns])
    copies = copy_of(games, new_games([1, 2, 3], [32] * 3))
    assert [format_state(copies, at) for at in range(3)] == [
        format_state(games, at) for at in range(3)
    ]
    assert np.array_equal(copies["shared_edges"][:, :400], games["shared_edges"][:, :400])
