from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.wrappers import vector as wrappers

import luxkit
from luxkit.arena.env.boards import draw_games
from luxkit.arena.env.parallel import LuxEnv
from luxkit.bot.features.cells import team_view
from tests.helpers import is_running, pipe_bot, recorded_pid


def make(**options):
    return gymnasium.make("luxkit:Lux-v0", **options)


def make_vec(count, **options):
    return gymnasium.make_vec("luxkit:Lux-v0", count, **options)


def idle(env):
    return np.zeros(env.action_space.shape, int)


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
    vector = make_vec(3, opponent="rules", team=1, autoreset_mode="SameStep")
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
    env.reset()
    env.step(idle(env))
    first = recorded_pid(bot.with_name("pid"))
    env.reset()
    for _ in range(3):
        env.step(idle(env))
    assert not is_running(first)
    with pytest.raises(luxkit.LuxkitError, match=r"exited with code 1.*ZeroDivisionError"):
        env.step(idle(env))
    env.close()


def test_the_vector_form_is_gymnasiums_own_vector_of_single_ones():
    def one_a_turn(outcome, team):
        return np.ones(len(outcome.done))

    options = {"opponent": "idle", "reward": one_a_turn, "render_mode": "ansi"}
    ours, theirs = make_vec(2, **options), make_vec(2, vectorization_mode="sync", **options)
    assert np.array_equal(ours.reset(seed=[5, 9])[0], theirs.reset(seed=[5, 9])[0])
    rng, ends = np.random.default_rng(0), 0
    for turn in range(400):
        if turn == 7:
            first, second = (
                env.reset(options={"reset_mask": np.array([False, True]), "map": 3})[0]
                for env in (ours, theirs)
            )
            assert np.array_equal(first, second)
        actions = legal_actions(ours.action_masks(), rng)
        (*first, info), (*second, expected) = ours.step(actions), theirs.step(actions)
        assert all(map(np.array_equal, first, second))
        assert all(np.array_equal(info[key], expected[key]) for key in expected)
        for game in np.flatnonzero(first[2]):
            assert np.array_equal(info["final_obs"][game], first[0][game])
            ends += 1
        if ends >= 2 and not first[2].any():
            break
    assert ends >= 2 and ours.render() == theirs.render()


def test_the_vector_form_takes_a_map_for_each_game():
    planes, _ = make_vec(2, render_mode=None).reset(options={"map": [3, 4]})
    assert np.array_equal(planes, [make().reset(options={"map": seed})[0] for seed in (3, 4)])


def test_stock_wrappers_fit_the_vector_form_and_count_its_episodes():
    env = wrappers.FlattenObservation(make_vec(1, opponent="idle"))
    env = wrappers.RecordEpisodeStatistics(wrappers.NormalizeObservation(env))
    env.reset(seed=0)
    lengths = []
    while len(lengths) < 2:
        if env.step(legal_actions(env.unwrapped.action_masks(), np.random.default_rng(0)))[2]:
            lengths.append(env.unwrapped._games["turn"][0])
    assert list(env.length_queue) == lengths


@pytest.mark.slow
def test_a_program_is_not_asked_about_a_game_that_is_over():
    env = make_vec(1, opponent=pipe_bot("open('asked', 'a').write('.')"))
    env.reset(seed=0)
    turns = 1
    while not env.step(legal_actions(env.action_masks(), np.random.default_rng(0)))[2]:
        turns += 1
    assert env.step(idle(env))[0][0, luxkit.PLANES.index("turn")].max() == 0
    env.close()
    assert len(next(Path().rglob("asked")).read_text()) == turns


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seed": [1, 2, 3]}, "seed has 3 values; give one, or 2"),
        ({"options": {"map": 1.5}}, "map is 1.5; give a whole number"),
        ({"options": {"reset_mask": [1, 0]}}, "give 2 booleans"),
        ({"options": {"reset_mask": [True, False]}}, "no game has begun"),
    ],
)
def test_a_reset_that_does_not_fit_is_refused(options, message):
    with pytest.raises(luxkit.LuxkitError, match=message):
        make_vec(2).reset(**options)


@pytest.mark.parametrize("form", [make, lambda: make_vec(2)])
@pytest.mark.parametrize(("index", "value"), [(0, 99), (0, -1), (1, 4), (2, 0.5), (2, np.nan)])
def test_an_action_outside_the_space_is_refused(form, index, value):
    env = form()
    env.reset(seed=0)
    action = idle(env).astype(type(value))
    action[..., index] = value
    with pytest.raises(luxkit.LuxkitError, match=f"action {value} at index {index} is outside"):
        env.step(action)
    with pytest.raises(luxkit.LuxkitError, match="has 3 values"):
        env.step([0, 0, 0])


@pytest.mark.parametrize("form", [make, lambda: make_vec(1, autoreset_mode="Disabled")])
def test_a_game_that_is_over_takes_no_more_steps(form):
    env = form()
    env.reset(seed=0)
    while not env.step(legal_actions(env.unwrapped.action_masks(), np.random.default_rng(0)))[2]:
        pass
    with pytest.raises(luxkit.LuxkitError, match="call reset"):
        env.step(idle(env))


def test_pettingzoo_refuses_a_step_with_no_game_or_an_unknown_action():
    env = LuxEnv()
    with pytest.raises(luxkit.LuxkitError, match="call reset"):
        env.step({})
    env.reset(seed=0)
    with pytest.raises(luxkit.LuxkitError, match="action 99"):
        env.step({"team_0": np.full(env.slots, 99)})
