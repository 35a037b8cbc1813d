import asyncio
import functools
from dataclasses import replace
from pathlib import Path

from luxkit.arena.engine.result import Failure
from luxkit.arena.replay import write_replay
from luxkit.bot.game.census import shortfall_tonight
from luxkit.tui.commands.watch import WatchFlags, build_viewer


def piloted(test):
    return functools.wraps(test)(lambda *args, **kwargs: asyncio.run(test(*args, **kwargs)))


def watching(*what, size=(80, 24), **flags):
    return build_viewer(WatchFlags(tuple(map(str, what)), **flags)).run_test(size=size)


def saved(replay, name="game.json"):
    write_replay(Path(name), replay)
    return name


def forfeited(replay):
    """The first 60 turns, in which team 0 fails: that is a swing, whatever the critic."""
    failures = Failure("timeout", 40, "ran out of time"), None
    return replace(replay, commands=replay.commands[:60], failures=failures)


def short_tile(state):
    """The cell of a city tile that could not pay for another night."""
    cells = state.tile_cell[: state.n_tiles]
    return next(cell for cell in cells if shortfall_tonight(state, state.city_at[cell]) > 0)


async def shown(pilot):
    await pilot.pause()
    return "\n".join(strip.text.rstrip() for strip in pilot.app.screen._compositor.render_strips())


async def until(pilot, condition):
    async with asyncio.timeout(60):
        while not condition():
            await pilot.pause(0.02)
