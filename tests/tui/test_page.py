"""A game's web page, in a real Chromium."""

import os
import random
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from luxkit.arena.replay.record import Remark
from luxkit.arena.review.page import Page, write_player
from luxkit.arena.review.recording import Recording
from luxkit.arena.review.review import Review
from luxkit.bot.agent import FALLBACK_NOTICE
from luxkit.bot.game.state import x_of, y_of
from luxkit.tui.cli import run
from tests.conftest import unavailable
from tests.helpers import play, write
from tests.tui.helpers import saved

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
    page, trouble = browser.new_page(), []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda said: trouble.append(said.text))
    page.on("request", lambda asked: is_own(asked) or trouble.append(asked.url))

    def visit(name, anchor=""):
        page.goto(Path(name).absolute().as_uri() + anchor)
        frame = page.frames[-1]
        frame.wait_for_selector("#score td")
        return frame

    yield visit
    page.close()
    assert not trouble


def is_own(request):
    return request.is_navigation_request() or "/our%20player/player." in request.url


def hover(frame, x, y, size=12):
    side = frame.locator("#board").bounding_box()["width"] / size
    frame.hover("#board", position={"x": (x + 0.5) * side, "y": (y + 0.5) * side})
    return frame.inner_text("#tip")


def picture(frame):
    return frame.evaluate("document.getElementById('board').toDataURL()")


def test_the_page_plays_seeks_and_describes_each_cell(game, visit):
    assert run(["replay", saved(game), "--html", "game.html"]) == 0
    frame, state = visit("game.html", "#100"), game.states([100])[0]
    assert frame.inner_text("#turn").startswith("Turn 100/") and frame.is_hidden("#chance")
    assert frame.inner_text("#score tr:nth-child(3) td:nth-child(3)") == str(state.tile_count[1])
    cell = state.tile_cell[state.n_tiles - 1]
    city = state.city_at[cell]
    assert f"fuel {state.city_fuel[city]} " in hover(frame, x_of(cell), y_of(cell))
    cell = state.deposit_cell[state.n_deposits - 1]
    assert f" {state.amount[cell]} " in hover(frame, x_of(cell), y_of(cell))
    before = picture(frame)
    frame.page.keyboard.press("ArrowUp")
    assert frame.input_value("#seek") == "110" and picture(frame) != before
    frame.page.keyboard.press("ArrowDown")
    assert picture(frame) == before
    frame.click("#play")
    frame.wait_for_selector("#turn:has-text('Turn 11')")
    frame.click("#events li:nth-child(2)")
    assert frame.input_value("#seek") == str(Recording.of(game).events[1].turn)
    assert frame.inner_text("#play") == "Play"


def test_the_review_is_there_when_it_is_asked_for(visit):
    replay = play("rules", "idle", seed=2)
    run(["replay", saved(replay), "--html", "game.html", "--review"])
    frame, review = visit("game.html"), Review(Recording.of(replay)).whole()
    frame.click("#swings li")
    swing = review.swings[0]
    assert frame.input_value("#seek") == str(swing.turn)
    assert swing.what in frame.inner_text("#swings") and swing.advice in frame.inner_text("#swings")
    shown = frame.inner_text("#score tr:nth-child(2) td:nth-child(2)")
    assert int(shown[:-1]) == pytest.approx(100 * review.chances[swing.turn], abs=0.6)
    before = picture(frame)
    frame.check("#territory")
    assert picture(frame) != before


def test_in_a_notebook_text_stays_text_and_folders_stay_private(game, visit):
    nasty = "</script></title>\"'><img src=x onerror=alert(1)>$game&amp;"
    commands = [[(0, f"dt 1 1 '{nasty}' 9"), (1, nasty)], *game.commands[1:9]]
    remarks = [Remark(0, 1, f"{nasty} in {os.getcwd()}/bot.py\n")]
    names = nasty, os.path.abspath("mine/main.py")
    hostile = replace(game, names=names, commands=commands, remarks=remarks)
    frame = visit(write("notebook.html", "<meta charset=utf-8>" + hostile._repr_html_()))
    assert frame.parent_frame and not frame.query_selector("img")
    assert nasty in hover(frame, 1, 1) and nasty in frame.inner_text("#score")
    assert frame.inner_text("#log").count(nasty) == 2 and "malformed" in frame.inner_text("#events")
    assert os.getcwd() not in frame.content() and "mine/main.py" in frame.inner_text("#score")
    before = picture(frame)
    frame.uncheck("#annotated")
    assert picture(frame) != before


def test_a_large_game_of_talkative_bots_stays_under_2_mb(visit):
    replay, noise = play("rules", "rules", size=32), random.Random(0)
    lines = ("\n".join(noise.randbytes(60).hex() for _ in range(90)) for _ in range(360))
    replay.remarks = [Remark(turn, 0, text) for turn, text in enumerate(lines)]
    replay.page().save("game.html")
    assert replay.result.turns == 360 and Path("game.html").stat().st_size < 2_000_000
    log = visit("game.html", "#200").inner_text("#log")
    assert replay.remarks[200].text[:120] in log and "did not fit" in log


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
        assert ("secret" in frame.text_content("main")) == stderr
        assert frame.evaluate("getComputedStyle(document.body).margin") == "0px"
