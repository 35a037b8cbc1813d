"""Looking one turn ahead, as plain Python and compiled."""

import json
import time

import numpy as np
import onnx
import pytest

from luxkit.arena.engine import step
from luxkit.arena.engine.state_text import format_state
from luxkit.arena.env.boards import draw_games
from luxkit.arena.env.decisions import observe, to_moves
from luxkit.arena.match.players import NetworkPlayer
from luxkit.bot.agent import Agent
from luxkit.bot.game.commands import format_commands
from luxkit.bot.game.protocol import parse_state
from luxkit.bot.policy.decider import Decider
from luxkit.bot.policy.file import Policy
from luxkit.bot.policy.lookahead import best_plan, plans_to_try
from luxkit.bot.policy.reading import METADATA_KEY, SHIPPED_POLICY, PolicyError
from tests.helpers import play


@pytest.fixture(scope="module")
def positions():
    replay = play("dqn-small", "dqn-small", 11, 12)
    return [games.copy() for games in replay.walk(range(3, replay.result.turns, 17))]


@pytest.fixture(scope="module")
def policy():
    return Policy(SHIPPED_POLICY)


def parsed(games):
    return parse_state(format_state(games).split("\n"), 12, 12, int(games[0].turn))


def after(games, moves):
    games = games.copy()
    step(games, *moves)
    return draw_games(games, np.array([0]))


def test_the_plain_engine_leads_where_the_compiled_one_does(positions):
    decider = Decider()
    for games in positions:
        game, seen = parsed(games), observe(games, np.array([1]))
        options = decider.options(game, 1)
        # The lowest action but staying builds wherever it can, and the highest moves or transfers.
        moving = options.legal & ~1
        plans = np.log2([moving & -moving, moving]).astype(np.int32)
        expected = [after(games, to_moves(games, seen.seat, seen.actor, plan)) for plan in plans]
        assert np.array_equal(decider.planes_after(game, options, plans), np.concatenate(expected))
        assert game == parsed(games)


def test_each_team_takes_the_plan_that_is_best_for_it_and_tries_none_twice():
    plans, tried = np.array([[2, 2], [1, 0], [2, 2], [5, 4], [1, 0]]), []

    def values(some):
        tried.append(some.tolist())
        return some.sum(axis=1)

    assert [best_plan(plans, team, values) for team in range(2)] == [3, 1]
    assert best_plan(plans[[0, 2]], 0, values) == 0
    assert tried == [[[2, 2], [1, 0], [5, 4]]] * 2


@pytest.mark.parametrize("team", [0, 1])
def test_looking_ahead_only_ever_raises_the_critics_value(positions, policy, team):
    ahead = NetworkPlayer.of(policy)
    players, gains = (ahead, NetworkPlayer(ahead.score, ahead.temperature)), []
    for games in positions:
        planes = [after(games, player.act(games, np.array([team])).moves) for player in players]
        gains.append(policy.value(np.concatenate(planes)) @ [1, -1] * (1 - 2 * team))
    assert min(gains) > -1e-3 and max(gains) > 0.05


def test_the_plain_bot_plays_each_seat_as_a_whole_batch_is_played(positions, policy):
    games, agent = np.concatenate(positions, dtype=positions[0].dtype), Agent(SHIPPED_POLICY, 1e6)
    seats = 2 * np.arange(len(games)) + np.arange(len(games)) % 2
    commands, game_of = NetworkPlayer.of(policy).act(games, seats).moves
    for at, position in enumerate(positions):
        lines, turn = format_state(position).split("\n"), int(position[0].turn)
        answer = agent.answer(lines, (12, 12), at % 2, turn, time.monotonic())
        assert answer == format_commands(commands[game_of == at])


@pytest.mark.parametrize(
    ("plans", "expected"),
    [
        (3, [3, 3, 3, 3, 3, 2, 1, 1]),
        (6, [6, 6, 5, 4, 3, 2, 1, 1]),
        (16, [16, 16, 13, 10, 8, 5, 2, 1]),
        (64, [64, 64, 53, 42, 32, 21, 10, 1]),
    ],
)
def test_every_plan_is_tried_until_the_board_is_crowded(plans, expected):
    assert [
        plans_to_try(plans, units) for units in (2, 60, 61, 100, 120, 140, 141, 161)
    ] == expected


@pytest.mark.parametrize("plans", [0, 10**9, "6"])
def test_a_file_that_asks_for_a_wild_number_of_plans_is_refused(tmp_path, policy, plans):
    model = onnx.load(SHIPPED_POLICY)
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(policy.card | {"plans": plans})})
    onnx.save(model, tmp_path / "policy.onnx")
    with pytest.raises(PolicyError, match="corrupt"):
        Policy(tmp_path / "policy.onnx")
