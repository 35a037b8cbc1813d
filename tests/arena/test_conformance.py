"""Our engine against the official one."""

import json
import random
import tarfile
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from luxkit.arena.engine import step, still_playing
from luxkit.arena.engine.command_text import parse_commands
from luxkit.arena.engine.state_text import format_state
from luxkit.arena.maps import new_game, restart
from luxkit.arena.match.baselines import BASELINES
from luxkit.arena.match.official import ask_engine
from luxkit.arena.replay import read_replay, write_replay
from luxkit.arena.replay.cli_format import read_cli
from luxkit.bot.engine.units import spawn_unit
from luxkit.bot.game.commands import format_commands
from luxkit.bot.game.constants import WOOD, WORKER
from luxkit.bot.game.record import to_plain
from luxkit.bot.game.state import Game, cell_at, is_city, x_of, y_of
from tests.helpers import play

ODD_WORDS = [
    "",
    "-1",
    "-0",
    "0x3",
    "0x",
    "2.9",
    "1e1",
    "+4",
    "\t3",
    "3x",
    "٣",
    "NaN",
    "9" * 30,
    "u_01",
    "u_",
    "N",
]


def random_command(rng, game):
    def unit():
        return f"u_{game.unit_id[rng.randrange(max(game.n_units, 1))]}"

    tile = game.tile_cell[rng.randrange(max(game.n_tiles, 1))]
    return rng.choice(
        [
            f"m {unit()} {rng.choice('neswc')}",
            f"{rng.choice(['bcity', 'p'])} {unit()}",
            f"t {unit()} {unit()} {rng.choice(['wood', 'coal', 'uranium'])} {rng.randrange(150)}",
            f"{rng.choice(['bw', 'bc', 'r'])} {x_of(tile)} {y_of(tile)}",
            rng.choice(["dc 1 2", "dst 'hi'", "dance", "", " ", "D_FINISH"]),
        ]
    )


def mangled(rng, text):
    words = text.split(" ")
    at = rng.randrange(len(words) + 1)
    words[at : at + rng.randrange(2)] = [rng.choice(ODD_WORDS)] * rng.randrange(2)
    return " ".join(words)


def abusive_commands(rng, games, game):
    """The rule bot keeps an economy going, under noise that grows and fades."""
    rows = BASELINES["rules"].act(games, np.arange(2)).moves.commands
    commands = list(zip(rows[:, 0].tolist(), format_commands(rows), strict=True))
    commands = [(team, t.replace("bw", "bc") if rng.random() < 0.15 else t) for team, t in commands]
    noise = rng.choice([0, 0, 1, 3]) * game.n_units // 2
    commands += [(rng.randrange(2), random_command(rng, game)) for _ in range(2 + noise)]
    cells = game.unit_cell[: game.n_units]
    stacked = [
        u for u, cell in enumerate(cells) if cells.count(cell) > 1 and not is_city(game, cell)
    ]
    rng.shuffle(commands)
    commands[:0] = [(game.unit_team[u], f"bcity u_{game.unit_id[u]}") for u in stacked]
    return [(team, mangled(rng, t) if rng.random() < 0.1 else t) for team, t in commands], stacked


def add_guests(rng, game):
    """Now and then, a few workers appear on top of another.

    Play alone did not give us a stack outside a city: units in a dying one have no cargo, and die.
    """
    if rng.random() > 0.03:
        return []
    cell = int(game.unit_cell[rng.randrange(game.n_units)]) if game.n_units else cell_at(0, 0)
    guests = [(rng.randrange(2), x_of(cell), y_of(cell), rng.choice([30, 100])) for _ in range(2)]
    for team, _, _, wood in guests:
        spawn_unit(game, team, WORKER, cell)
        game.cargo[WOOD][game.n_units - 1] = wood
    return guests


def abusive_game(seed, size, reached):
    rng, games = random.Random(seed), new_game(seed, size)
    states, turns, guests = [format_state(games)], [], []
    while still_playing(games)[0]:
        guests.append(add_guests(rng, games[0]) if seed % 2 else [])
        before = to_plain(Game, games[0])
        commands, stacked = abusive_commands(rng, games, before)
        step(games, parse_commands(commands))
        after = to_plain(Game, games[0])
        turns.append([{"agentID": team, "command": text} for team, text in commands])
        states.append(format_state(games))
        reached["stacks outside cities"] += bool(stacked)
        reached["carts"] += any(after.unit_kind[: after.n_units])
        reached["merges"] += after.n_cities < before.n_cities and after.n_tiles > before.n_tiles
        reached["tiles built twice"] += len(set(after.tile_cell[: after.n_tiles])) < after.n_tiles
        reached["uranium"] += any(after.cargo[2][: after.n_units])
    return {
        "seed": seed,
        "width": size,
        "height": size,
        "allCommands": turns,
        "guests": guests,
    }, states


@pytest.mark.slow
def test_abuse_gives_the_official_engines_lines(official):
    reached = Counter()
    played = [abusive_game(seed, (12, 12, 16, 24)[seed // 2 % 4], reached) for seed in range(24)]
    for (job, ours), theirs in zip(played, ask_engine([job for job, _ in played]), strict=True):
        # The official engine itself crashes when a city dies that shares a twice-built tile.
        assert theirs["error"] is None or "Cannot read properties of null" in theirs["error"]
        compared = len(theirs["states"]) if theirs["error"] else None
        for turn, pair in enumerate(zip(ours[:compared], theirs["states"], strict=True)):
            assert pair[0] == pair[1], f"seed {job['seed']}, turn {turn}"
    assert min(reached.values()) > 0, reached


@pytest.mark.slow
def test_maps_equal_the_official_ones(official):
    shapes = [(None, None)] * 4 + [(12, 12), (32, 32), (16, 24), (32, 16), (13, 13)]
    cases = [(seed, *shapes[seed % len(shapes)]) for seed in [*range(-5, 175), 2**40 + 1]]
    jobs = [
        {"seed": seed, "allCommands": [], **({"width": width, "height": height} if width else {})}
        for seed, width, height in cases
    ]
    games = new_game(0)
    for case, answer in zip(cases, ask_engine(jobs), strict=True):
        restart(games, 0, *case)
        assert [format_state(games)] == answer["states"], case


@pytest.mark.slow
def test_a_written_replay_re_simulates_in_the_official_engine(official):
    write_replay(Path("game.json"), play("dqn", "random", seed=3, size=None))
    (answer,) = ask_engine([json.loads(Path("game.json").read_text())])
    assert answer["states"] == list(read_replay(Path("game.json")).state_texts())


@pytest.mark.slow
@pytest.mark.parametrize(("size", "count"), [(12, 384), (16, 379), (24, 365), (32, 332)])
def test_every_state_of_the_ladder_games_matches_its_checksum(shared, size, count):
    checked = 0
    with tarfile.open(shared / "episodes" / f"ladder-{size}.tar.bz2") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            document = json.load(archive.extractfile(member))
            sums = [zlib.crc32(text.encode()) for text in read_cli(document).state_texts()]
            assert sums == document["stateCrc32"], member.name
            checked += 1
    assert checked == count
