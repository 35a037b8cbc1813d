"""The review: what it finds, and the viewer's keys for it."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from luxkit.arena.errors import LuxkitError
from luxkit.arena.match import bots
from luxkit.arena.match.bots import find_bot
from luxkit.arena.match.results import Failure
from luxkit.arena.programs.player import TimeControl
from luxkit.arena.replay import read_replay
from luxkit.arena.review import critic
from luxkit.arena.review.insight import Insight
from luxkit.arena.review.judges import Judge
from luxkit.arena.review.recording import Recording
from luxkit.arena.review.review import Review
from luxkit.arena.review.swings import Shift, explain, find_shifts
from luxkit.bot.game.state import x_of, y_of
from luxkit.tui.watch.live import LiveGame
from luxkit.tui.watch.review_panel import ReviewPanel
from tests.helpers import pipe_bot, play
from tests.tui.helpers import piloted, saved, shown, until, watching


@pytest.fixture(scope="module")
def rout():
    """Team 1 never acts, and is gone after the first night."""
    return play("rules", "idle", seed=2)


def reviewed(replay):
    return Review(Recording.of(replay)).whole()


def test_a_lasting_change_is_a_shift_and_a_flicker_is_not():
    chances = np.repeat([0.5, 0.8, 0.3], 40)
    chances[20] = 0.6
    assert find_shifts(chances) == [
        (39, 1, pytest.approx(0.5), pytest.approx(0.2)),
        (79, 0, pytest.approx(0.8), pytest.approx(0.3)),
    ]


def test_a_later_death_is_blamed_only_if_the_critic_gave_those_cells_up():
    replay = play("idle", "idle", seed=2)
    replay.commands[0] = [(1, "m u_2 n"), (0, "m u_1 n")]
    recording = Recording.of(replace(replay, commands=replay.commands[:40]))
    death = next(event for event in recording.events if event.text == "lost a city, 1 tile")
    silent = SimpleNamespace(judges=[Judge(find_bot("dqn"), "")] * 2, disputes=lambda *_: [])
    leads, early = np.zeros((41, 12, 12)), Shift(death.turn - 10, death.team, 0.6, 0.2)
    assert "city" not in explain(early, recording, leads, silent).what
    leads[: early.turn, y_of(death.cell), x_of(death.cell)] = 1 - 2 * death.team
    swing = explain(early, recording, leads, silent)
    assert swing.what == f"a 1-tile city was doomed: on turn {death.turn} it died, 230 fuel short"
    assert (swing.cell, swing.advice) == (death.cell, "dqn would have played the same")


def test_the_advice_names_a_move_that_the_policy_would_change(rout):
    recording = Recording.of(rout)
    insight = Insight(recording, [Judge(find_bot("dqn"), "")] * 2)
    swing = explain(Shift(0, 1, 0.5, 0.4), recording, np.zeros((9, 12, 12)), insight)
    assert swing.advice.startswith("dqn would play '") and swing.advice.endswith("0, not 'stay'")


@pytest.mark.slow
def test_the_shipped_critic_sees_a_rout_coming_from_either_seat(rout):
    for team, replay in enumerate((rout, play("idle", "rules", seed=2))):
        review = reviewed(replay)
        chances = abs(team - np.array(review.chances))
        assert len(chances) == replay.result.turns + 1 and chances[-1] == 1
        assert chances[0] == pytest.approx(0.5, abs=0.02) and chances[28] > 0.8
        assert (1 - 2 * team) * review.outlooks[28].sum() > 0
        assert review.swings[0].team == 1 - team


@pytest.mark.slow
def test_the_chances_outlast_a_change_to_the_features(rout, monkeypatch):
    before = reviewed(rout)
    monkeypatch.setattr("luxkit.bot.features.rows.TURNS", 400)
    monkeypatch.setattr(bots, "_policy", bots._policy.__wrapped__)
    monkeypatch.setattr(critic, "_shipped", critic._shipped.__wrapped__)
    after = reviewed(rout)
    assert after.chances == before.chances and "no policy" in after.swings[0].advice


@pytest.mark.slow
def test_a_bot_that_fails_has_lost_from_then_on(game):
    review = reviewed(replace(game, failures=(Failure("timeout", 5, "ran out of time"), None)))
    assert review.chances[5] > 0.2 and set(review.chances[6:]) == {0}
    assert [swing[:2] + swing[5:6] for swing in review.swings] == [
        (5, 0, "the bot failed: ran out of time")
    ]


@pytest.mark.slow
@piloted
async def test_keys_show_the_swings_and_the_territory(rout, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with watching(saved(rout)) as pilot:
        head = pilot.app.screen.playhead
        await until(pilot, lambda: head.review and head.review.is_whole)
        assert (await shown(pilot)).count("50%") == 2
        await pilot.press("end", "W")
        swing = head.review.swings[-1 - (head.review.swings[-1].turn == rout.result.turns)]
        assert (head.turn, head.cursor) == (swing.turn, swing.cell)
        text = await shown(pilot)
        assert all(part in text for part in (swing.odds, "would", "█", "│"))
        await pilot.click(ReviewPanel, offset=(3, 1))
        assert head.turn == pytest.approx(25, abs=2)
        head.review.outlooks[head.turn] = np.repeat([4, 1, -3], [5, 100, 39]).reshape(12, 12)
        await pilot.press("t")
        board = "".join(line[:34] for line in (await shown(pilot)).splitlines()[1:-2])
        assert (board.count("0"), board.count("1")) == (5, 39)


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
