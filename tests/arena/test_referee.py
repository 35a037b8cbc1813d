"""Seats, failures and the record of a game."""

import pytest

from luxkit.arena.match.baselines import BASELINES
from luxkit.arena.match.players import BotFailed, Player
from luxkit.arena.match.referee import Fixture, Referee, both_seats, mean_outcome

RULES, IDLE = BASELINES["rules"], BASELINES["idle"]


class FailsLate(Player):
    def act(self, games, seats):
        if games["turn"].max() == 100:
            raise BotFailed("error", "gave up")
        return RULES.act(games, seats)


def test_a_swapped_fixture_swaps_the_teams_and_their_names():
    referee = Referee([RULES, IDLE], both_seats([1], [12]))
    assert [result.winner for result in referee.play()] == [0, 1]
    replay = referee.replay(1, ["rules", "idle"])
    assert replay.names == ("idle", "rules")
    assert {team for turn in replay.commands for team, _ in turn} == {1}


def test_the_mean_outcome_is_the_first_players_from_either_seat():
    assert mean_outcome(RULES, IDLE, both_seats([1], [12]))[0] == 1
    score, tiles, lead = mean_outcome(IDLE, RULES, both_seats([1], [12]))
    assert score == tiles == 0 > lead


@pytest.mark.parametrize("team", [0, 1])
def test_a_failed_bot_loses_even_while_it_leads(team):
    referee = Referee([FailsLate(), IDLE], [Fixture(1, 12, bool(team))])
    for _ in range(101):
        referee.play_turn()
    result = referee.result(0)
    assert result.tiles[team] > result.tiles[1 - team]
    assert (result.winner, result.score(team), result.failures[team].turn) == (1 - team, 0, 100)


def test_when_both_fail_nobody_wins():
    (result,) = Referee([FailsLate(), FailsLate()], [Fixture(1, 12)]).play()
    assert (result.winner, result.score(0)) == (None, 0.5)
    assert result.as_json()["status"] == ["error", "error"]


def test_a_failure_in_one_game_leaves_the_others_of_its_batch_alone():
    class FailsOn16(Player):
        def act(self, games, seats):
            ours = games[seats // 2]
            if ((ours["width"] == 16) & (ours["turn"] == 5)).any():
                raise BotFailed("error", "returned NaN")
            return RULES.act(games, seats)

    fixtures = both_seats([1, 2], [12, 16])
    together = Referee([FailsOn16(), IDLE], fixtures)
    alone = [Referee([FailsOn16(), IDLE], [fixture]) for fixture in fixtures]
    assert together.play() == [referee.play()[0] for referee in alone]
    assert [together.result(at).winner for at in range(4)] == [0, 1, 1, 0]
    assert together.replay(1, "ab").commands == alone[1].replay(0, "ab").commands
