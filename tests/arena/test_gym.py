import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import luxkit
from luxkit.arena.env.boards import draw_games
from luxkit.arena.env.parallel import LuxEnv
from luxkit.bot.features.cells import team_view
from tests.helpers import is_running, pipe_bot, recorded_pid


def make(**options):
    return gymnasium.make("luxkit:Lux-v0", **options)


def legal_actions(masks, rng):
    scores = (rng.random(masks.shape) * masks).reshape(*masks.shape[:-1], -1, 15)
    picks = np.stack([scores[..., :11].argmax(-1), scores[..., 11:].argmax(-1)], axis=-1)
    return picks.reshape(*masks.shape[:-1], -1)


@pytest.mark.slow
@pytest.mark.filterwarnings("error::UserWarning")
def test_gymnasiums_own_check_passes():
    check_env(make().unwrapped)


@pytest.mark.parametrize("team", [0, 1])
def test_a_game_of_masked_actions_has_no_mistake_and_its_rewards_add_up(team):
    env, rng, total, done = make(opponent="greedy", team=team), np.random.default_rng(0), 0, False
    _, info = env.reset(seed=1)
    while not done:
        planes, reward, done, truncated, info = env.step(legal_actions(info["action_mask"], rng))
        total += reward
        assert env.observation_space.contains(planes) and not truncated
        drawn = draw_games(env.unwrapped._referee.games, np.arange(1))
        assert np.array_equal(planes, team_view(drawn, team)[0])
    env.unwrapped.replay().save("game.json")
    replay = luxkit.read_replay("game.json")
    result = replay.result
    assert replay.names[team] == "agent" and info["score"] == result.score(team)
    assert total == result.tiles[team] - result.tiles[1 - team] + 5 * (2 * info["score"] - 1)
    assert planes[luxkit.PLANES.index("their_tile")].sum() == result.tiles[1 - team] > 0
    assert not [each for each in replay.rejections if each.team == team and each.is_mistake]
    assert {text[0] for turn in replay.commands for by, text in turn if by == team} >= {"m", "r"}


def test_a_cells_unit_and_tile_act_in_one_turn_and_the_reward_is_the_users():
    def research(outcome, team):
        return outcome.after["research"][:, team] - outcome.before["research"][:, team]

    env = make(opponent="idle", reward=research)
    planes, info = env.reset(options={"map": 1})
    ((y, x),) = np.argwhere(planes[luxkit.PLANES.index("our_tile")]).tolist()
    action = np.zeros((12, 12, 2), int)
    action[y, x] = luxkit.UNIT_ACTIONS.index("south"), luxkit.TILE_ACTIONS.index("research")
    mask = info["action_mask"].reshape(12, 12, 15)
    assert mask[y, x, 11:].tolist() == [True, True, False, False] and mask.sum() == 2 * 144 + 5
    after, reward, *_ = env.step(action.ravel())
    assert reward == 1 == after[luxkit.PLANES.index("our_unit"), y + 1, x]
    assert env.step(action.ravel())[1] == 0  # The tile is cooling down, so nothing is sent.
    assert env.unwrapped.replay().commands == [[(0, "m u_1 s"), (0, f"r {x} {y}")], []]


def test_pettingzoo_shows_the_same_planes():
    seen, _ = LuxEnv(16).reset(seed=3)
    planes, _ = make(size=16, team=1).reset(options={"map": 3})
    assert np.array_equal(seen["team_1"]["observation"], planes)


def test_the_vector_form_plays_each_game_as_the_single_one_does():
    vector = gymnasium.make_vec("luxkit:Lux-v0", 3, opponent="rules", team=1)
    single, rng, done = make(opponent="rules", team=1), np.random.default_rng(0), False
    (planes, info), (expected, _) = vector.reset(seed=4), single.reset(seed=4)
    while not done:
        assert np.array_equal(planes[0], expected)
        actions = legal_actions(info["action_mask"], rng)
        planes, rewards, dones, _, info = vector.step(actions)
        expected, reward, done, _, last = single.step(actions[0])
        assert (rewards[0], dones[0]) == (reward, done)
    assert np.array_equal(info["final_obs"][0], expected)
    assert info["final_info"]["score"][0] == last["score"]
    assert planes[0, luxkit.PLANES.index("turn")].max() == 0


@pytest.mark.slow
@pytest.mark.parametrize("count", [None, 1])
def test_a_program_is_an_opponent_and_its_crash_is_an_error_not_a_win(count):
    bot = pipe_bot("open('pid', 'w').write(str(os.getpid())); 1 / (3 - turn)")
    env = gymnasium.make_vec("Lux-v0", count, opponent=bot) if count else make(opponent=bot)
    idle = np.zeros(env.action_space.shape, int)
    env.reset()
    env.step(idle)
    first = recorded_pid(bot.with_name("pid"))
    env.reset()
    for _ in range(3):
        env.step(idle)
    assert not is_running(first)
    with pytest.raises(luxkit.LuxkitError, match=r"exited with code 1.*ZeroDivisionError"):
        env.step(idle)
    env.close()
