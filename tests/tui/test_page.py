"""A game's web page, in a real Chromium."""

import os
import random
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from luxkit.arena.replay.record import Remark
from luxkit.arena.review.findings import main_causes
from luxkit.arena.review.page import Page, write_player
from luxkit.arena.review.recording import RecordedTurn, Recording
from luxkit.arena.review.review import Review
from luxkit.arena.review.viewable import ViewableReplay
from luxkit.bot.agent import FALLBACK_NOTICE
from luxkit.bot.game.state import x_of, y_of
from luxkit.tui.cli import run
from tests.conftest import unavailable
from tests.helpers import play, write
from tests.tui.helpers import forfeited, saved, short_tile

pytestmark = pytest.mark.slow
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    names = ("chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, map(shutil.which, names)), None) or unavailable("install Chromium")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page errs, or asks for anything else."""
    pages, trouble = [], []

    def visit(name, anchor="", **device):
        pages.append(page := browser.new_page(**device))
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("console", lambda said: trouble.append(said.text))
        page.on("request", lambda asked: is_own(asked) or trouble.append(asked.url))
        page.goto(Path(name).absolute().as_uri() + anchor)
        frame = page.frames[-1]
        frame.wait_for_selector("#score td")
        return frame

    yield visit
    for page in pages:
        page.close()
    assert not trouble


def is_own(request):
    return request.is_navigation_request() or "/our%20player/player." in request.url


def page_of(replay, name="game.html"):
    ViewableReplay.of(replay).page().save(name)
    return name


def on_board(frame, x, y):
    side = frame.locator("#board").bounding_box()["width"] / 12
    return {"x": (x + 0.5) * side, "y": (y + 0.5) * side}


def hover(frame, x, y):
    frame.hover("#board", position=on_board(frame, x, y))
    return frame.inner_text("#details")


def picture(frame):
    return frame.evaluate("document.getElementById('board').toDataURL()")


def turn_of(frame):
    return int(frame.input_value("#seek"))


def log_of(frame):
    frame.click("[data-panel=log]")
    return frame.inner_text("#log")


def test_the_page_plays_seeks_and_describes_each_cell(game, visit):
    assert run(["replay", saved(game), "--html", "game.html"]) == 0
    frame, state = visit("game.html", "#100"), game.states([100])[0]
    assert frame.inner_text("#turn").startswith("Turn 100/") and frame.is_hidden("#territory")
    assert frame.inner_text("#score tr:nth-child(3) td:nth-child(2)") == str(state.tile_count[1])
    cell = state.tile_cell[state.n_tiles - 1]
    city, text = state.city_at[cell], hover(frame, x_of(cell), y_of(cell))
    assert f"fuel {state.city_fuel[city]}, upkeep {state.city_upkeep[city]}" in text
    assert f"cooldown {state.tile_cooldown[cell]:g}" in text
    cell = state.deposit_cell[state.n_deposits - 1]
    assert f" {state.amount[cell]} " in hover(frame, x_of(cell), y_of(cell))
    before = picture(frame)
    frame.page.keyboard.press("ArrowUp")
    assert turn_of(frame) == 110 and picture(frame) != before
    frame.page.keyboard.press("ArrowDown")
    assert picture(frame) == before
    frame.click("#play")
    frame.wait_for_function("() => document.getElementById('seek').value > 101")
    frame.click("[data-panel=events]")
    frame.click("#events button:nth-child(2)")
    assert turn_of(frame) == Recording.of(game).events[1].turn
    assert frame.inner_text("#play") == "Play"
    frame.click("#theme")
    assert picture(frame) != before and frame.get_attribute("html", "data-theme") == "dark"


def test_every_unit_of_a_cell_is_listed_with_its_own_command(game, visit):
    replay = replace(game, commands=[[(0, "m u_1 n"), (0, "m u_9 s"), (0, "t u_3 u_4 coal 7")]])
    recording, first = Recording.of(replay), replay.states([0])[0]
    cell = first.unit_cell[0]
    for state in recording.states:
        state["n_units"], state["unit_id"][0, :9] = 9, range(1, 10)
        state["unit_cell"][0, 2:9] = cell
    recording.turns[0] = RecordedTurn([*replay.commands[0], (0, f"r {x_of(cell)} {y_of(cell)}")])
    Page.of(recording).save("game.html")
    text = hover(visit("game.html"), x_of(cell), y_of(cell))
    orders = {part.split(",")[0][-3:]: part.partition("→ ")[2] for part in text.split("\n\n")[1:]}
    assert {name: order.strip() for name, order in orders.items() if order} == {
        "c_1": "research",
        "u_1": "move north",
        "u_3": "give 7 coal to u_4",
        "u_9": "move south",
    }
    assert text.count("Worker") == 8


def test_the_last_frame_says_that_the_game_is_over(visit):
    game = play("rules", "rules", seed=3)
    frame, cell = visit(page_of(game), "#360"), short_tile(game.states([360])[0])
    text = hover(frame, x_of(cell), y_of(cell))
    assert "Game over: rules (team 1) wins" in frame.inner_text("#turn")
    assert "upkeep" in text and "night" not in text
    frame.evaluate("location.hash = '#40'")
    frame.wait_for_selector("#turn:has-text('night in 30')")
    cell = short_tile(game.states([40])[0])
    assert "short tonight" in hover(frame, x_of(cell), y_of(cell))


def test_keys_work_after_any_control_and_never_trap_the_focus(game, visit):
    frame = visit(page_of(game))
    press = frame.page.keyboard.press
    for control in ("#speed", "#zoom", "#seek", "#findings button"):
        frame.click(control)
        before = turn_of(frame)
        press("ArrowRight")
        assert turn_of(frame) == before + 1, control
        for label in ("Pause", "Play"):
            press("Space")
            assert frame.inner_text("#play") == label, control
    press("Tab")
    press("Enter")
    assert turn_of(frame) == main_causes(Recording.of(game))[1 - game.result.winner][1].turn
    frame.evaluate(
        "addEventListener('keydown', (e) => { window.cancelled ||= e.defaultPrevented })"
    )
    press("Control+f")
    press("F2")
    assert frame.evaluate("window.cancelled") is False
    for key in ("Escape", "Shift+ArrowLeft", "?"):
        press(key)
    assert "(5, 6)" in frame.inner_text("#details") and "blue cart" in frame.inner_text("#help")


def test_the_address_follows_the_turn_and_the_turn_the_address(game, visit):
    frame = visit(page_of(game))
    frame.page.keyboard.press("ArrowUp")
    frame.page.wait_for_url("**/game.html#10")
    frame.evaluate("location.hash = '#120'")
    frame.wait_for_selector("#turn:has-text('Turn 120/')")


def test_a_phone_can_step_keep_details_and_scroll_over_a_graph(game, visit):
    phone = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
    frame = visit(page_of(replace(game, names=("a" * 70, "b"))), "#100", **phone)
    frame.tap("#board", position=on_board(frame, 3, 4))
    frame.tap("#forward")
    assert turn_of(frame) == 101 and "(3, 4)" in frame.inner_text("#details")
    assert frame.evaluate("document.documentElement.scrollWidth") == 390
    cut = "(cells) => cells.filter((cell) => cell.scrollWidth > cell.clientWidth).length"
    assert frame.eval_on_selector_all("#score td:not(:first-child)", cut) == 0
    graph = frame.locator("#overview canvas")
    graph.tap()
    assert (middle := turn_of(frame)) == pytest.approx(game.result.turns / 2, abs=2)
    box, screen = graph.bounding_box(), frame.page.context.new_cdp_session(frame.page)
    top = frame.evaluate("scrollY")
    for step, kind in enumerate(["touchStart", *["touchMove"] * 8, "touchEnd"]):
        finger = {"x": box["x"] + 250 + step, "y": box["y"] + 40 - 12 * step}
        points = [] if kind == "touchEnd" else [finger]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    frame.wait_for_function(f"() => scrollY > {top}")
    assert turn_of(frame) == middle


def test_the_review_is_there_when_it_is_asked_for(visit):
    replay = forfeited(play("rules", "idle", seed=2))
    run(["replay", saved(replay), "--html", "game.html", "--review"])
    frame, review = visit("game.html"), Review(Recording.of(replay)).whole()
    frame.click("#findings button:last-of-type")
    swing, text = review.swings[-1], frame.inner_text("#findings")
    assert turn_of(frame) == swing.turn and swing.what in text and swing.advice in text
    assert "rules failed with 20 turns to go" in frame.inner_text("#findings button")
    shown = frame.inner_text("#score tr:nth-child(2) td:nth-child(2)")
    assert int(shown[:-1]) == pytest.approx(100 * review.chances[swing.turn], abs=0.6)
    before = picture(frame)
    frame.click("#territory")
    assert picture(frame) != before


def test_the_log_keeps_stderr_beside_many_labels_and_says_what_it_cuts(game, visit):
    labels = [(0, f"dt {at % 12} {at // 12 % 12} 'label {at}' 9") for at in range(1100)]
    remarks = [Remark(0, 0, f"\x1b[1;31mred\x1b[0m alert\n{'x' * 900}\n{'y' * 4010}\n")]
    replay = replace(game, commands=[labels, *game.commands[1:3]], remarks=remarks)
    log = log_of(visit(page_of(replay)))
    assert "\nred alert\n" in log and "x" * 900 in log and "y… (10 more characters)" in log


def test_in_a_notebook_text_stays_text_and_folders_stay_private(game, visit):
    nasty = "</script></title>\"'><img src=x onerror=alert(1)>$game&amp;"
    commands = [[(0, f"dt 1 1 '{nasty}' 9"), (1, nasty)], *game.commands[1:9]]
    remarks = [Remark(0, 1, f"{nasty} in {os.getcwd()}/bot.py\n")]
    names = nasty, os.path.abspath("mine/main.py")
    hostile = replace(game, names=names, commands=commands, remarks=remarks)
    frame = visit(
        write("notebook.html", "<meta charset=utf-8>" + ViewableReplay.of(hostile)._repr_html_())
    )
    assert frame.parent_frame and not frame.query_selector("img")
    assert nasty in hover(frame, 1, 1) and nasty in frame.inner_text("#score")
    assert nasty in log_of(frame) and "malformed" in frame.text_content("#events")
    assert os.getcwd() not in frame.content() and "mine/main.py" in frame.inner_text("#score")
    before = picture(frame)
    frame.click("#annotated")
    assert picture(frame) != before


def test_a_large_game_of_talkative_bots_stays_under_2_mb(visit):
    replay, noise = play("rules", "rules", size=32), random.Random(0)
    lines = ("\n".join(noise.randbytes(60).hex() for _ in range(90)) for _ in range(360))
    replay.remarks = [Remark(turn, 0, text) for turn, text in enumerate(lines)]
    ViewableReplay.of(replay).page().save("game.html")
    assert replay.result.turns == 360 and Path("game.html").stat().st_size < 2_000_000
    log = log_of(visit("game.html", "#200"))
    assert replay.remarks[200].text[:120] in log and "did not fit" in log
    assert replay.remarks[200].text[-120:] in log


def test_a_page_is_one_game_and_replaces_only_a_page(game, capsys):
    notes = write("notes.html", "mine")
    assert run(["replay", saved(game), "--html", "notes.html"]) == 1
    assert run(["replay", "game.json", "game.json", "--html", "two.html"]) == 1
    assert "several" in capsys.readouterr().err
    assert notes.read_text() == "mine" and not Path("two.html").exists()


def test_pages_can_share_one_player_and_leave_out_stderr(game, visit):
    recording = Recording.of(replace(game, remarks=[Remark(0, 1, f"secret {FALLBACK_NOTICE}")]))
    write_player(Path("site/our player"))
    for name, stderr in (("loud", True), ("quiet", False)):
        page = Page.of(recording, player="../our player", stderr=stderr)
        page.save(f"site/games/{name}.html")
        assert "addEventListener" not in page.html
        frame = visit(f"site/games/{name}.html")
        assert ("secret" in log_of(frame)) == ("secret" in frame.text_content("#events")) == stderr
        assert frame.evaluate("getComputedStyle(document.body).margin") == "0px"
