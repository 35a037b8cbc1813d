"""The review: what it finds, and the viewer's keys for it."""

import itertools
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from luxkit.arena.engine.result import Failure
from luxkit.arena.errors import LuxkitError
from luxkit.arena.match import bots
from luxkit.arena.match.bots import find_bot
from luxkit.arena.match.time_control import TimeControl
from luxkit.arena.replay import read_replay
from luxkit.arena.review import critic
from luxkit.arena.review.advisers import Adviser
from luxkit.arena.review.chance import calibrated
from luxkit.arena.review.insight import Insight
from luxkit.arena.review.recording import Recording
from luxkit.arena.review.review import Review
from luxkit.arena.review.swings import Shift, explain, find_shifts
from luxkit.bot.game.state import x_of, y_of
from luxkit.tui.cli import run
from luxkit.tui.watch.live import LiveGame
from luxkit.tui.watch.review_panel import ReviewPanel
from tests.helpers import pipe_bot, play
from tests.tui.helpers import forfeited, piloted, saved, shown, until, watching


@pytest.fixture(scope="module")
def rout():
    """Team 1 never acts."""
    return play("rules", "idle", seed=2)


@pytest.fixture
def undecided(monkeypatch):
    """A critic with no opinion, so that the only swing is the result."""

    def forecast(_, states):
        return np.full(len(states), 0.5), np.zeros((len(states), 12, 12))

    monkeypatch.setattr("luxkit.arena.review.review.forecast", forecast)


def reviewed(replay):
    return Review(Recording.of(replay)).whole()


def test_a_lasting_change_is_a_shift_and_a_flicker_is_not():
    chances = np.repeat([0.5, 0.8, 0.3], 40)
    chances[20] = 0.6
    assert find_shifts(chances) == [
        (39, 1, pytest.approx(0.5), pytest.approx(0.2)),
        (79, 0, pytest.approx(0.8), pytest.approx(0.3)),
    ]


def explained(recording, shift, leads=None):
    leads = np.zeros((recording.last_turn + 1, 12, 12)) if leads is None else leads
    return explain(shift, recording, leads, None)


def test_a_later_death_is_blamed_only_if_the_critic_gave_those_cells_up():
    commands = [[(0, "m u_1 n")], *[[]] * 30]
    recording = Recording.of(replace(play("idle", "idle"), commands=commands))
    death = next(event for event in recording.events if event.text == "lost a city, 1 tile")
    leads, early = np.zeros((32, 12, 12)), Shift(death.turn - 10, death.team, 0.6, 0.2)
    swing = explained(recording, early)
    assert (swing.cell, swing.what) == (None, "idle (team 0) fell behind, with no single cause")
    leads[: early.turn, y_of(death.cell), x_of(death.cell)] = 1
    swing = explained(recording, early, leads)
    assert (swing.turn, swing.cell) == (early.turn, death.cell)
    assert swing.what.endswith("(team 0) was doomed: on turn 30 it lost 1 tile, 230 fuel short")


def test_every_swing_shows_the_thing_that_it_names(game):
    recording, seen = Recording.of(game), set()
    leads = np.zeros((recording.last_turn + 1, 12, 12))
    for turn, team in itertools.product(range(recording.last_turn), range(2)):
        swing = explained(recording, Shift(turn, team, 0.6, 0.4), leads)
        state, cell = recording.states[swing.turn][0], swing.cell
        kind = re.search("lost a city|starve|built|researched|fell behind", swing.what)[0]
        seen.add(kind)
        if kind in ("lost a city", "built"):
            assert state.owner[cell] == (team if kind == "lost a city" else 1 - team)
        elif kind == "starve":
            assert (
                cell in state.unit_cell[: state.n_units][state.unit_team[: state.n_units] == team]
            )
        else:
            assert cell is None
    assert seen >= {"lost a city", "starve", "built", "fell behind"}


def test_research_is_a_reason_only_if_the_other_team_lacks_it():
    for opponent, is_reason in (("greedy", False), ("rules", True)):
        recording = Recording.of(play("greedy", opponent, seed=2))
        turn, team, *_ = next(e for e in recording.events if e.text == "researched coal")
        swing = explained(recording, Shift(turn, 1 - team, 0.6, 0.4))
        assert ("researched coal" in swing.what) == is_reason


def test_the_chance_doubts_a_sure_critic_and_is_the_same_from_either_side(game):
    states = game.states([40, 200])
    mirrored = states.copy()
    mirrored["city_team"] ^= 1
    for field in ("tile_count", "unit_count"):
        mirrored[field] = states[field][:, ::-1]
    raw = np.array([0.9999, 0.3])
    assert calibrated(states, raw) == pytest.approx(1 - calibrated(mirrored, 1 - raw))
    assert 0.5 < calibrated(states, raw)[0] < 0.99


def test_the_advice_names_a_move_that_the_policy_would_change(rout):
    recording = Recording.of(rout)
    insight = Insight(recording, [Adviser(find_bot("dqn-small"), "")] * 2)
    swing = explain(Shift(0, 1, 0.5, 0.4), recording, np.zeros((9, 12, 12)), insight)
    assert swing.advice.startswith("dqn-small would play '") and swing.advice.endswith(
        "0, not 'stay'"
    )


@pytest.mark.slow
def test_the_shipped_critic_sees_a_rout_coming_from_either_seat(rout):
    for team, replay in enumerate((rout, play("idle", "rules", seed=2))):
        review = reviewed(replay)
        chances = abs(team - np.array(review.chances))
        assert len(chances) == replay.result.turns + 1 and chances[-1] == 1
        assert chances[0] == pytest.approx(0.5, abs=0.1) and chances[28] > 0.6
        assert (1 - 2 * team) * review.outlooks[28].sum() > 0


@pytest.mark.slow
def test_the_chances_outlast_a_change_to_the_features(rout, monkeypatch):
    before = reviewed(forfeited(rout))
    monkeypatch.setattr("luxkit.bot.features.rows.TURNS", 400)
    monkeypatch.setattr(bots, "_policy", bots._policy.__wrapped__)
    monkeypatch.setattr(critic, "_shipped", critic._shipped.__wrapped__)
    after = reviewed(forfeited(rout))
    assert after.chances == before.chances and "no policy" in after.swings[0].advice


def test_a_bot_that_fails_has_lost_from_then_on(game, undecided):
    review = reviewed(replace(game, failures=(Failure("timeout", 5, "ran out of time"), None)))
    assert review.chances[5] > 0.2 and set(review.chances[6:]) == {0}
    assert [swing[:2] + swing[4:6] for swing in review.swings] == [
        (5, 0, None, "rules (team 0) failed: ran out of time")
    ]


@pytest.mark.slow
@piloted
async def test_keys_show_the_swings_and_the_territory(rout, undecided, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with watching(saved(rout)) as pilot:
        head = pilot.app.screen.playhead
        await until(pilot, lambda: head.review and head.review.is_whole)
        assert (await shown(pilot)).count("50%") == 2
        await pilot.press("end", "W")
        (swing,) = head.review.swings
        assert (head.turn, head.cursor) == (swing.turn, swing.cell)
        text = await shown(pilot)
        assert all(part in text for part in (swing.odds, "would", "█", "│"))
        panel, visited = pilot.app.screen.query_one(ReviewPanel), []
        for _ in head.moments:
            visited.append(head.finding)
            await pilot.press("W")
        assert visited[::-1] == head.moments and len({each.turn for each in visited}) < len(visited)
        row = next(at for at, line in enumerate(text.splitlines()) if "█" in line)
        await pilot.click(ReviewPanel, offset=(panel.size.width // 2, row - panel.region.y))
        assert head.turn == pytest.approx(rout.result.turns / 2, abs=1)
        head.review.outlooks[head.turn] = np.repeat([4, 1, -3], [5, 100, 39]).reshape(12, 12)
        await pilot.press("t")
        board = "".join(line[:34] for line in (await shown(pilot)).splitlines()[1:-2])
        assert (board.count("0"), board.count("1")) == (5, 39)


@pytest.mark.slow
@piloted
async def test_the_whole_review_is_a_list_that_seeks(rout, undecided):
    async with watching(saved(rout)) as pilot:
        head = pilot.app.screen.playhead
        await until(pilot, lambda: head.review and head.review.is_whole)
        await pilot.press("5")
        assert "idle left workers idle" in await shown(pilot)
        await pilot.press("r")
        assert "Give each worker a job" in await shown(pilot)
        await pilot.press("down", "enter")
        await until(pilot, lambda: head.finding)
        worst = head.recording.diagnosis.causes[1][1].worst
        assert (head.turn, head.cursor) == (worst.turn, worst.cell)


def test_replay_prints_the_review(rout, undecided, capsys):
    assert run(["replay", saved(rout), "--review"]) == 0
    _, _, heading, first, *rest = capsys.readouterr().out.splitlines()
    assert heading == "What cost each team most" and "idle left workers idle" in first
    assert "Costliest single mistakes" in rest and "Swings in the chance to win" in rest


@pytest.mark.slow
@piloted
async def test_playing_on_keeps_the_past_and_changes_the_ending(rout):
    async with watching(saved(rout), turn=6) as pilot:
        first = pilot.app.screen
        await until(pilot, lambda: first.playhead.turn == 6)
        await pilot.press("p", *"idle", "tab", *"rules", "enter")
        await until(
            pilot,
            lambda: pilot.app.screen not in (first, None) and hasattr(pilot.app.screen, "playhead"),
        )
        head = pilot.app.screen.playhead
        assert head.turn >= 6
        await until(pilot, lambda: head.recording.result)
        await pilot.press("s", *"other.json", "enter")
        await until(pilot, Path("other.json").exists)
        await pilot.press("o")
        assert pilot.app.screen is first
    other = read_replay("other.json")
    assert other.names == ("rules, then idle", "idle, then rules") and other.policies is None
    assert other.commands[:6] == rout.commands[:6] and other.result == head.recording.result
    assert {team for turn in other.commands[6:] for team, _ in turn} == {1}


@pytest.mark.slow
def test_a_program_that_takes_over_knows_the_turn(rout):
    players = [find_bot("idle"), find_bot(str(pipe_bot("print(f'dst {turn}')")))]
    live = LiveGame.from_turn(Recording.of(rout), 9, players, TimeControl())
    live._play()
    played = live.recording.turns
    assert list(played[9].commands) == [(1, "dst 9")] and played[8].commands == rout.commands[8]


def test_a_game_that_our_engine_cannot_reach_is_not_played_on(rout):
    recording, players = Recording.of(rout), [find_bot("idle")] * 2
    for seed in (None, 3):
        with pytest.raises(LuxkitError, match="with its seed"):
            LiveGame.from_turn(replace(recording, seed=seed), 9, players, TimeControl())


@pytest.mark.slow
@pytest.mark.parametrize(("size", "terminal"), [(12, (80, 24)), (32, (80, 24)), (12, (130, 40))])
@piloted
async def test_a_label_is_whole_on_the_board_in_the_inspector_and_in_the_log(size, terminal):
    replay = play("idle", "idle", size=size)
    replay.commands[0] = [(0, "dt 0 0 'go to coal' 9"), (1, f"dt {size - 1} 4 9 'at the edge'")]
    async with watching(saved(replay), size=terminal) as pilot:
        pilot.app.screen.playhead.point_at(35)
        await pilot.press("1")
        assert (await shown(pilot)).count("go to coal") == 2 and "at the edge" in await shown(pilot)
        await pilot.press("a", "4")
        assert (await shown(pilot)).count("go to coal") == 1
        assert "(0, 0) go to coal" in await shown(pilot)
