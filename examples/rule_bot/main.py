"""A small rule bot with three settings, which plays on Kaggle and under the official CLI.

    luxkit match examples/rule_bot@DUSK=8,WORKER_SHARE=0.5 greedy

Workers mine the nearest resource, and then fuel a city or build a city tile.
"""

import os
import sys

# A worker that is full takes its cargo to a city in this many turns before night.
DUSK = float(os.environ.get("DUSK", 6))
# Tiles build workers until there are this many for each tile, and otherwise research.
WORKER_SHARE = float(os.environ.get("WORKER_SHARE", 1))
# How many steps further a worker goes to build beside a resource, where the tile can fuel itself.
SITE_BONUS = float(os.environ.get("SITE_BONUS", 0))

STEPS = {"n": (0, -1), "e": (1, 0), "s": (0, 1), "w": (-1, 0)}
RESEARCH_NEEDED = {"wood": 0, "coal": 50, "uranium": 200}


def distance(a, b):
    return abs(a[0] - b[0]) + abs(a[1] - b[1])


def neighbours(cell):
    return {name: (cell[0] + x, cell[1] + y) for name, (x, y) in STEPS.items()}


def play(lines, team, size, turn):
    """Return the commands for one turn's lines."""
    words = [line.split() for line in lines]
    research = next(int(w[2]) for w in words if w[:2] == ["rp", team])
    resources = {(int(w[2]), int(w[3])): w[1] for w in words if w[0] == "r"}
    mines = {cell for cell, kind in resources.items() if research >= RESEARCH_NEEDED[kind]}
    tiles = {(int(w[3]), int(w[4])): w for w in words if w[0] == "ct"}
    ours = [cell for cell, w in tiles.items() if w[1] == team]
    workers = [w for w in words if w[0] == "u" and w[2] == team]
    cells = {(x, y) for x in range(size) for y in range(size)}
    sites = cells - set(resources) - set(tiles)
    beside_mines = {cell for mine in mines for cell in neighbours(mine).values()}
    taken = {(int(w[4]), int(w[5])) for w in words if w[0] == "u"}.union(tiles).difference(ours)

    commands, count = [], len(workers)
    for x, y in (cell for cell in ours if float(tiles[cell][5]) < 1):
        recruits = count < min(WORKER_SHARE, 1) * len(ours)
        commands.append(f"{'bw' if recruits else 'r'} {x} {y}")
        count += recruits
    for _, _, _, name, x, y, cooldown, *cargo in workers:
        here = int(x), int(y)
        if float(cooldown) >= 1:
            continue
        if sum(map(int, cargo)) < 100:
            costs = {cell: distance(here, cell) for cell in mines}
        elif ours and turn % 40 >= 30 - DUSK:
            costs = {cell: distance(here, cell) for cell in ours}
        else:
            costs = {c: distance(here, c) - SITE_BONUS * (c in beside_mines) for c in sites}
        goal = min(costs, key=costs.get, default=here)
        if goal == here and here in costs and here in sites:
            commands.append(f"bcity {name}")
        for direction, cell in neighbours(here).items():
            if distance(cell, goal) < distance(here, goal) and cell not in taken:
                commands.append(f"m {name} {direction}")
                taken |= {cell}.difference(ours)
                break
    return commands


if __name__ == "__main__":
    team, size, lines, turn = input(), int(input().split()[0]), [], 0
    for line in sys.stdin:
        lines.append(line)
        if line.strip() == "D_DONE":
            print(",".join(play(lines, team, size, turn)), "D_FINISH", sep="\n", flush=True)
            lines, turn = [], turn + 1


def agent(observation, configuration):
    return play(observation.updates, str(observation.player), observation.width, observation.step)
