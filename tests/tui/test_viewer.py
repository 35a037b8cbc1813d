"""The viewer, driven by real key presses."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from luxkit.arena.engine.result import Failure
from luxkit.arena.replay import read_replay
from luxkit.arena.replay.record import Remark
from luxkit.bot.agent import FALLBACK_NOTICE
from luxkit.bot.game.state import cell_at, find_unit
from luxkit.bot.policy.reading import SHIPPED_POLICY
from luxkit.tui.cli import run
from luxkit.tui.watch.board import BoardView
from luxkit.tui.watch.browser import Browser
from luxkit.tui.watch.panels import Inspector
from luxkit.tui.watch.timeline import Timeline
from tests.helpers import is_running, pipe_bot, play, recorded_pid, write
from tests.tui.helpers import piloted, saved, short_tile, shown, until, watching

pytestmark = pytest.mark.slow


async def with_q_values(pilot):
    await until(
        pilot,
        lambda: pilot.app.screen.query(Inspector) and pilot.app.screen.query_one(Inspector).insight,
    )


@piloted
async def test_keys_move_through_time(game):
    async with watching(saved(game)) as pilot:
        head = pilot.app.screen.playhead
        journey = [
            ("right right left", 1),
            ("up", 11),
            ("n", 30),
            ("n", 70),
            ("N", 30),
            ("end", game.result.turns),
            ("home left", 0),
            ("g 4 2 enter", 42),
        ]
        for keys, turn in journey:
            await pilot.press(*keys.split())
            await pilot.pause()
            assert head.turn == turn, keys
        assert "night in 28" in await shown(pilot)
        await pilot.press("plus", "space")
        await until(pilot, lambda: head.turn > 45)
        await pilot.press("space")
        assert (head.playing, head.speed) == (False, 20)


@piloted
async def test_the_mouse_seeks_and_picks(game):
    async with watching(saved(game), size=(120, 40)) as pilot:
        screen = pilot.app.screen
        await pilot.click(Timeline, offset=(39, 0))
        assert screen.playhead.turn == round(game.result.turns / 3)
        board = screen.query_one(BoardView)
        left, top = (board.size.width - 72) // 2, (board.size.height - 36) // 2
        await pilot.click(BoardView, offset=(left + 6 * 5, top + 3 * 7))
        await pilot.press("l", "k")
        assert screen.playhead.cursor == cell_at(6, 6)
        assert "(6, 6)" in await shown(pilot)


@piloted
async def test_the_cursor_follows_a_unit(game):
    async with watching(saved(game)) as pilot:
        head = pilot.app.screen.playhead
        start = head.cursor
        await pilot.press("f", "up", "up")
        assert start != head.cursor == head.game.unit_cell[find_unit(head.game, 1)]


@piloted
async def test_choosing_an_event_seeks_to_it(game):
    async with watching(saved(game)) as pilot:
        head = pilot.app.screen.playhead
        await pilot.press("3", "down", "enter")
        event = head.recording.events[1]
        assert head.turn == event.turn > 0 and event.text in await shown(pilot)
        await pilot.press("home", "e")
        assert head.turn == head.recording.events[0].turn


@piloted
async def test_a_policy_agrees_with_its_own_game_and_disputes_anothers():
    async with watching(saved(play("dqn", "greedy"))) as pilot:
        await with_q_values(pilot)
        chosen = next(line for line in (await shown(pilot)).splitlines() if "▶" in line)
        assert "It is not known to have played" in await shown(pilot)
        assert "played" in chosen and "masked: " in await shown(pilot)
        insight = pilot.app.screen.query_one(Inspector).insight
        assert sum(dispute.regret for dispute in insight.disputes(0)) < 1e-3
        await pilot.press("u", "d")
        await pilot.app.workers.wait_for_complete()
        assert pilot.app.screen.playhead.turn == insight.disputes(1)[0].turn
        assert not any(
            "▶" in line and "played" in line for line in (await shown(pilot)).splitlines()
        )


@piloted
async def test_a_large_map_fits_a_small_terminal_and_grows_with_it():
    async with watching(saved(play("idle", "idle", size=32))) as pilot:
        assert [line.count("▀") for line in (await shown(pilot)).splitlines() if "▀" in line] == [
            32
        ] * 16
        for size, scale in (((200, 60), 1), ((200, 70), 2), ((30, 8), 0)):
            await pilot.resize_terminal(*size)
            await pilot.pause()
            assert pilot.app.screen.query_one(BoardView).scale == scale


@piloted
async def test_the_zoom_follows_the_cursor_and_takes_clicks():
    async with watching(saved(play("idle", "idle", size=32))) as pilot:
        head, board = pilot.app.screen.playhead, pilot.app.screen.query_one(BoardView)
        await pilot.press("z")
        lines = (await shown(pilot)).splitlines()
        assert "▀" not in "".join(lines) and any("●" in line[:34] for line in lines)
        head.point_at(cell_at(30, 31))
        await pilot.press("l")
        assert board.window == (range(15, 32), range(11, 32))
        await pilot.click(BoardView, offset=(4, 3))
        assert head.cursor == cell_at(17, 14)
        await pilot.press("z", "z")
        assert board.scale == 0


@piloted
async def test_the_last_frame_says_that_the_game_is_over_and_warns_of_no_night():
    async with watching(saved(play("rules", "rules", seed=3)), turn=40) as pilot:
        head = pilot.app.screen.playhead
        await until(pilot, lambda: head.turn == 40)
        head.point_at(short_tile(head.game))
        await pilot.press("1")
        assert "short tonight" in await shown(pilot)
        await pilot.press("end")
        head.point_at(short_tile(head.game))
        await pilot.press("1")
        text = await shown(pilot)
        assert "Game over: rules (team 1) wins" in text and "upkeep" in text
        assert not any(warning in text for warning in ("night", "dawn", "!", "▒"))


@piloted
async def test_text_from_bots_stays_text(game):
    nasty = "[red]x[/nope]\x1b[2J"
    commands = [
        [
            (0, f"dst '{nasty}'"),
            (0, f"dt 1 1 '{nasty}' 9"),
            (0, "dc 3 3"),
            (0, "dl 0 9 4 9"),
            (1, nasty),
        ],
        *game.commands,
    ]
    remarks = [Remark(0, 1, f"luxkit: {nasty}; {FALLBACK_NOTICE}\n")]
    hostile = replace(
        game,
        names=(nasty, "b"),
        commands=commands[:9],
        remarks=remarks,
        failures=(None, Failure("error", 0, nasty)),
    )
    async with watching(saved(hostile), size=(200, 60)) as pilot:
        text = await shown(pilot)
        assert "\x1b" not in text and text.count("[red]x[/nope]") >= 6
        assert all(part in text for part in ("○", "∙", "fell back", "failed", "malformed"))
        await pilot.press("a")
        assert "○" not in await shown(pilot)


@piloted
async def test_enter_starts_a_game_that_can_be_rewound_saved_and_left():
    async with watching() as pilot:
        await pilot.press("enter")
        await until(pilot, lambda: hasattr(pilot.app.screen, "playhead"))
        head = pilot.app.screen.playhead
        assert head.recording.names == ("dqn", "rules")
        await until(pilot, lambda: head.recording.result)
        await pilot.press("end", "left", "s", *"kept.json", "enter")
        await until(pilot, Path("kept.json").exists)
        assert read_replay(Path("kept.json")).result == head.recording.result
        assert head.turn == head.recording.result.turns - 1
        await pilot.press("o")
        assert "kept.json" in await shown(pilot)


@piloted
async def test_the_browser_opens_an_evaluations_game_and_survives_a_bad_file():
    run(["eval", "greedy", "rules", "--maps", "1", "--out", "results.jsonl"])
    Path("bad[b].json").write_text("{")
    async with watching() as pilot:
        await pilot.press("tab", "enter")
        assert "cut short" in next(iter(pilot.app._notifications)).message
        await pilot.press("down", "enter")
        assert "lost" in await shown(pilot)
        await pilot.press("enter")
        await until(
            pilot,
            lambda: (
                hasattr(pilot.app.screen, "playhead") and pilot.app.screen.playhead.recording.result
            ),
        )
        assert pilot.app.screen.playhead.recording.result == play("greedy", "rules", 0).result


@piloted
async def test_enter_opens_the_highlighted_game_of_a_results_file():
    run(["eval", "idle", "rules", "--maps", "1", "--out", "results.jsonl"])
    async with watching("results.jsonl") as pilot:
        await pilot.press("down", "enter")
        await until(pilot, lambda: hasattr(pilot.app.screen, "playhead"))
        assert pilot.app.screen.playhead.recording.names == ("rules", "idle")


@piloted
async def test_a_runs_games_are_told_apart_by_team_and_named_after_its_folder(run_folder):
    shutil.copytree(run_folder, "my-long-list-of-runs/first")
    bot = "my-long-list-of-runs/first/policy.onnx"
    run(["eval", bot, "idle", "--maps", "1", "--size", "12", "--out", "results.jsonl"])
    async with watching("results.jsonl") as pilot:
        listed = await shown(pilot)
        assert "team 0 first v idle" in listed and "team 1 first v idle" in listed
        await pilot.press("enter")
        await until(pilot, lambda: hasattr(pilot.app.screen, "playhead"))
        assert re.search(r"[●◆] first ", await shown(pilot))


@piloted
async def test_the_games_of_an_archive_are_listed_and_open(game):
    for name in ("one", "two"):
        saved(replace(game, names=(name, "b")), f"games/{name}.json")
    async with watching(shutil.make_archive("games", "gztar", "games")) as pilot:
        await until(pilot, lambda: pilot.app.screen.query_one(Browser).option_count == 3)
        await pilot.press("down", "enter")
        await until(pilot, lambda: hasattr(pilot.app.screen, "playhead"))
        recording = pilot.app.screen.playhead.recording
        assert (recording.names, recording.result) == (("two", "b"), game.result)


@piloted
async def test_a_save_that_fails_leaves_the_game_and_the_file_alone():
    notes = write("notes", "mine")
    async with watching("idle", "idle") as pilot:
        for name in ("~nobody-at-all/x", "notes", "notes/x", "n" * 300, "kept", "kept"):
            await pilot.press("s")
            await until(pilot, lambda: pilot.app.screen.query("Input"))
            pilot.app.screen.query_one("Input").value = name
            await pilot.press("enter")
            said = "Saved kept" if name == "kept" else "Not saved"
            assert said in await shown(pilot), name
    assert notes.read_text() == "mine" and read_replay(Path("kept")).names == ("idle", "idle")


@piloted
async def test_a_saved_game_shows_the_values_of_the_policy_that_played_it(run_folder, monkeypatch):
    shutil.copytree(run_folder, "runs/1")
    run(["match", str(Path("runs/1").absolute()), "idle", "--size", "12", "--out", "games/g.json"])
    monkeypatch.chdir("games")
    async with watching("g.json") as pilot:
        await with_q_values(pilot)
        insight = pilot.app.screen.query_one(Inspector).insight
        assert sum(dispute.regret for dispute in insight.disputes(0)) < 1e-3
        assert "by runs/1" in await shown(pilot) and "not play" not in await shown(pilot)
        await pilot.press("u")
        assert "It did not play this team" in await shown(pilot)
        await pilot.press("p")
        first, second = (field.value for field in pilot.app.screen.query("Input"))
        assert Path(first).samefile("../runs/1/policy.onnx") and second == "idle"
    shutil.copy(SHIPPED_POLICY, "../runs/1/policy.onnx")
    async with watching("g.json") as pilot:
        await with_q_values(pilot)
        assert "by dqn" in await shown(pilot) and "It did not play" in await shown(pilot)


@piloted
async def test_keys_respond_while_a_bot_thinks_and_quitting_ends_it():
    bot = pipe_bot("open('bot.pid', 'w').write(str(os.getpid())); time.sleep(600)")
    async with watching(bot, "idle") as pilot:
        await pilot.press("question_mark")
        assert "play or pause" in await shown(pilot)
        pid = recorded_pid(bot.with_name("bot.pid"))
        await pilot.press("escape", "q")
    assert not is_running(pid)


@pytest.mark.parametrize(
    ("size", "keys", "colour"),
    [((80, 24), "2", True), ((80, 24), "3", False), ((130, 30), "2", True)],
)
@piloted
async def test_snapshots(snapshot, monkeypatch, size, keys, colour):
    monkeypatch.delenv("NO_COLOR", raising=False) if colour else monkeypatch.setenv("NO_COLOR", "1")
    async with watching(saved(play("greedy", "greedy", 2)), size=size) as pilot:
        head = pilot.app.screen.playhead
        await until(pilot, lambda: head.review and head.review.is_whole)
        await pilot.press("n", "left", "left", keys)
        await pilot.wait_for_scheduled_animations()
        assert re.sub(r"[ \d]{3}%", "   %", await shown(pilot)) == snapshot  # Whatever the critic.
