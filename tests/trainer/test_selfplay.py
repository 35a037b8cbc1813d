"""Who plays which games, and how they explore."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from luxkit.arena.env.batch import Outcome
from luxkit.arena.match.baselines import BASELINES
from luxkit.arena.match.bots import find_bot
from luxkit.arena.match.opponents import Opponent
from luxkit.trainer.exploration import explore
from luxkit.trainer.learner import Learner
from luxkit.trainer.q_values import evaluated
from luxkit.trainer.reward import reward
from luxkit.trainer.selfplay import SelfPlay
from tests.trainer.helpers import LECTURE, TINY, spy


def ten_games(rival=None, **changes):
    return SelfPlay(
        replace(LECTURE, **changes),
        [12] * 10,
        lambda: rival,
        [find_bot(name) for name in changes.get("rivals", ())],
        np.random.default_rng(0),
    )


def first_turn(rival=None, **changes):
    """The learner scores each actor's first action, staying, the highest."""
    games = ten_games(rival, **changes)
    games.env.games["turn"] = 0
    seen, frame = games.observe(Learner(LECTURE).online)
    scores = np.concatenate([-np.arange(n, dtype=np.float32) for n in np.bitwise_count(seen.legal)])
    frame = replace(frame, scores=torch.from_numpy(scores))
    return games.env.games, games.choose(seen, frame, np.zeros_like(scores))


def test_the_leagues_rival_plays_team_1_in_its_share_of_the_games():
    def restless(frame):
        return SimpleNamespace(scores=torch.arange(float(len(frame.rows))))

    _, turn = first_turn(SimpleNamespace(predict=restless), league_share=0.3)
    assert set(turn.frame.actors.seat[turn.frame.actors.action > 0].tolist()) == {15, 17, 19}
    assert turn.frame.scores.max() == 0  # Learning needs the learner's scores, not the rival's.


def test_a_rival_plays_team_1_in_its_share_and_is_learnt_from():
    games, turn = first_turn(rivals=("rules",), rivals_share=0.2)
    expected = BASELINES["rules"].act(games, np.array([17, 19])).moves
    assert np.array_equal(turn.moves.commands, expected.commands)
    assert set(turn.frame.actors.seat[turn.frame.actors.action > 0].tolist()) == {17, 19}


def test_a_rival_is_asked_once_a_turn_and_its_games_are_never_given_up(monkeypatch):
    asked, network = spy(monkeypatch, Opponent, "moves"), Learner(LECTURE).online
    games = ten_games(rivals=("rules",), rivals_share=0.2, restart_chance=1.0)
    games.env.games["turn"] = 5

    def act():
        seen, frame = games.observe(network)
        return games.choose(seen, evaluated(frame, network), np.zeros(len(frame.rows), np.float32))

    act()
    assert games.restart_some() and games.env.games["turn"].tolist() == [0] * 8 + [5] * 2
    games.step(act().moves)
    assert len(asked) == 1
    act()
    assert len(asked) == 2


def test_exploring_samples_the_softmax():
    state = SimpleNamespace(legal=np.full(10_000, 0b11), rows=range(20_000))
    noise = explore(state, 0, 0.5, np.random.default_rng(0))
    picks = (noise.reshape(-1, 2) + np.array([0, 0.5 * math.log(3)])).argmax(axis=1)
    assert picks.mean() == pytest.approx(0.75, abs=0.015)


def test_the_reward_is_the_lead_gained_and_a_bonus_for_the_winner():
    tiles, units = np.array([[3, 1], [1, 4], [2, 2]]), np.array([[0, 9], [9, 0], [5, 4]])
    outcome = Outcome(
        None, np.ones((3, 2)), tiles, units, np.array([False, True, True]), None, None
    )
    assert reward(outcome, replace(TINY, win_bonus=10)).tolist() == [2, -13, 10]


def test_a_full_league_keeps_its_founder_and_every_member_gets_to_play():
    learner, rivals = Learner(TINY), set()
    for member in range(10):
        torch.nn.init.constant_(learner.average.advantage.head.weight, member)
        learner.join_league()
    for learner.counters.steps in range(0, 2000, 15):
        rivals.add(learner.league_opponent().advantage.head.weight.mean().item())
    assert rivals == {0, 3, 4, 5, 6, 7, 8, 9}
