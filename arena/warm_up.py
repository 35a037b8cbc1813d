"""Compiles kernels side by side on first use, instead of one after another as they are met."""

import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

import numpy as np

from luxkit.arena import engine, maps
from luxkit.arena.engine import state_text
from luxkit.arena.env import boards, decisions
from luxkit.arena.jit.kernel import Kernel
from luxkit.arena.match.baselines import BASELINES, rules_kernel
from luxkit.arena.match.bots import Bot
from luxkit.bot.game.commands import new_commands
from luxkit.bot.game.record import records
from luxkit.bot.game.state import Game
from luxkit.bot.policy.choice import score_table

_SEATS = np.zeros(1, np.int64)


def warm_up(bots: Sequence[Bot] | None = None) -> None:
    """Compiles what a game between those bots needs or, with none named, what any game does."""
    needed = {
        "features": bots is None or any(each.kind == "policy" for each in bots),
        "rule bot": bots is None or any(each.name == "rules" for each in bots),
    }
    wanted = [name for name in _JOBS if needed.get(name, True)]
    cold = [name for name in wanted if _JOBS[name][0].awaits_caching()]
    if len(cold) > 1:
        _compile_side_by_side(cold)


def _compile_side_by_side(names: list[str]) -> None:
    """Compile each part in a process of its own.

    A job that fails is compiled again when it is needed, and shows its error then.
    """
    print(f"Compiling the game's main parts, only this once: {', '.join(names)}.", file=sys.stderr)
    command = [sys.executable, "-P", "-m", __name__]
    jobs = {name: subprocess.Popen([*command, name], stderr=subprocess.DEVNULL) for name in names}
    with ThreadPoolExecutor(len(jobs)) as pool:
        try:
            waits = {pool.submit(job.wait): name for name, job in jobs.items()}
            for count, finished in enumerate(as_completed(waits), start=1):
                print(f"  {count} of {len(jobs)}: {waits[finished]}", file=sys.stderr)
        finally:
            for job in jobs.values():
                job.kill()


def _engine(games: np.ndarray) -> None:
    engine.step(games, new_commands(0))
    state_text.format_state(games)


def _features(games: np.ndarray) -> None:
    seen = decisions.observe(games, _SEATS)
    actions, _ = decisions.choose(games, seen, score_table(seen.legal, seen.rows[:, 0]))
    decisions.to_moves(games, seen.seat, seen.actor, actions)
    games["height"] = games["width"] = 1
    boards.draw_games(games, _SEATS)


_JOBS: dict[str, tuple[Kernel, Callable[[np.ndarray], object]]] = {
    "features": (decisions.observe_kernel, _features),
    "engine": (engine.turns_kernel, _engine),
    "maps": (maps.map_kernel, lambda _: maps.new_game(0)),
    "rule bot": (rules_kernel, lambda games: BASELINES["rules"].act(games, _SEATS)),
}

if __name__ == "__main__":
    _JOBS[sys.argv[1]][1](records(Game, 1))
