"""Compiles the kernels side by side on first use, instead of one after another as they are met."""

import subprocess
import sys
from collections.abc import Callable

import numpy as np

from luxkit.arena import engine, maps
from luxkit.arena.engine import state_text
from luxkit.arena.env import decisions, imitation
from luxkit.arena.env.copies import copy_of
from luxkit.arena.jit.kernel import Kernel
from luxkit.arena.match.baselines import BASELINES, rules_kernel
from luxkit.bot.game.commands import new_commands
from luxkit.bot.game.record import records
from luxkit.bot.game.state import Game
from luxkit.bot.policy.choice import score_table

_SEATS = np.zeros(1, np.int64)


def warm_up() -> None:
    cold = [name for name, (kernel, _) in _JOBS.items() if kernel.awaits_caching()]
    if len(cold) < 2:
        return
    print("Compiling the game for this machine (once, under a minute)...", file=sys.stderr)
    commands = ([sys.executable, "-P", "-m", __name__, name] for name in cold)
    # A job that fails is compiled again when it is needed, and shows its error then.
    jobs = [subprocess.Popen(c, stderr=subprocess.DEVNULL) for c in commands]
    try:
        for job in jobs:
            job.wait()
    finally:
        for job in jobs:
            job.kill()


def _engine(games: np.ndarray) -> None:
    engine.step(games, new_commands(0))
    copy_of(games)
    state_text.format_state(games)
    imitation.recognise(games, _nothing_seen(), decisions.Moves(new_commands(0), _SEATS[:0]))


def _network(games: np.ndarray) -> None:
    seen = decisions.observe(games, _SEATS)
    actions, _ = decisions.choose(games, seen, score_table(seen.legal, seen.rows[:, 0]))
    decisions.to_moves(games, seen.seat, seen.actor, actions)


def _nothing_seen() -> decisions.Observation:
    empty = np.zeros(0, np.int32)
    pieces = decisions.Pieces(empty, empty, empty)
    return decisions.Observation(empty, empty, empty, empty, pieces, empty)


_JOBS: dict[str, tuple[Kernel, Callable[[np.ndarray], object]]] = {
    "network": (decisions.observe_kernel, _network),
    "engine": (engine.turns_kernel, _engine),
    "maps": (maps.map_kernel, lambda _: maps.new_game(0)),
    "rules": (rules_kernel, lambda games: BASELINES["rules"].act(games, _SEATS)),
}

if __name__ == "__main__":
    _JOBS[sys.argv[1]][1](records(Game, 1))
