"""What the review says cost each team most."""

from dataclasses import replace

import pytest

from luxkit.arena.engine.result import Failure
from luxkit.arena.match.referee import Fixture, Referee
from luxkit.arena.review.findings import outline
from luxkit.arena.review.mistakes import MistakeKind, diagnose
from luxkit.arena.review.recording import Recording
from luxkit.bot.game.state import cell_at
from tests.flaws import FLAWS, Flawed
from tests.helpers import play


def causes_of(replay, team=0):
    found = diagnose(replay.states(), replay.rejections, replay.failures).causes[team]
    return {cause.flaw: cause for cause in found}


def scripted(*later):
    """Team 0's worker steps from its city at (2, 6) to bare ground, and then does only `later`."""
    turns = [[(0, text) for text in each] for each in (["m u_1 n"], *later)]
    return replace(play("idle", "idle", seed=1), commands=turns + [[]] * (31 - len(turns)))


def test_a_bot_that_stops_acting_idles_and_then_loses_its_city_and_its_worker():
    causes = causes_of(scripted())
    assert {flaw: (c.worst.turn, c.worst.cell, c.what) for flaw, c in causes.items()} == {
        MistakeKind.IDLE: (1, cell_at(2, 5), "left workers idle for 26 turns in all"),
        MistakeKind.NEGLECTED: (30, cell_at(2, 6), "lost 1 tile at night, with enough fuel nearby"),
        MistakeKind.STARVED: (30, cell_at(2, 5), "let 1 unit starve"),
    }
    assert causes[MistakeKind.NEGLECTED].worst.what.startswith(
        "lost a city of 1 tile, 230 fuel short"
    )


def test_a_rejected_command_counts_unless_it_came_during_a_cooldown():
    cause = causes_of(scripted(["m u_1 n"], ["bcity u_1"]))[MistakeKind.REJECTED]
    assert (cause.what, cause.worst.cell) == ("had 1 command rejected", cell_at(2, 5))
    assert cause.worst.what == "had 'bcity u_1' rejected: cargo is under 100"


def test_all_that_follows_a_failure_is_put_down_to_it():
    failed = replace(scripted(), failures=(Failure("timeout", 20, "ran out of time"), None))
    first, *others = causes_of(failed).values()
    assert (first.worst.turn, first.worst.cell, first.flaw) == (20, None, MistakeKind.FAILED)
    assert [cause.flaw for cause in others] == [MistakeKind.IDLE]


def test_a_lopsided_game_lists_the_losers_mistakes_to_its_end_and_names_the_teams():
    replay = play("rules", "greedy", seed=5, size=16)
    assert replay.result.tiles[1] == 0
    causes, mistakes = outline(Recording.of(replay), []).values()
    assert causes[0].team == 1 and causes[-1].team == 0
    assert max(each.turn for each in mistakes if each.team == 1) > replay.result.turns / 2
    assert all(each.text.startswith(replay.names[each.team]) for each in causes + mistakes)
    costs = [mistake.tiles for mistake in Recording.of(replay).diagnosis.mistakes]
    assert costs == sorted(costs, reverse=True)


def test_teams_of_one_name_are_told_apart(game):
    assert Recording.of(game).team_names == ("rules (team 0)", "rules (team 1)")
    assert Recording.of(replace(game, names=("0", ""))).team_names == ("team 0", "team 1")


@pytest.mark.slow
@pytest.mark.parametrize("flaw", FLAWS)
def test_a_planted_flaw_comes_first(flaw):
    fixtures = [Fixture(810_000 + seed, 24, swapped=seed == 6) for seed in (2, 6, 10)]
    referee = Referee([FLAWS[flaw](), Flawed()], fixtures)
    referee.play()
    games = [(referee.replay(at, "ab"), int(each.swapped)) for at, each in enumerate(fixtures)]
    assert [next(iter(causes_of(*game))) for game in games].count(flaw) >= 2
