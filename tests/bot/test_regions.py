"""Which forests count as walled in, on maps drawn for the purpose and against brute force."""

import copy

import pytest

from luxkit.bot.features.regions import Regions, forests_sealed, openness, survey_regions
from luxkit.bot.game.census import Census, take_census
from luxkit.bot.game.constants import WOOD
from luxkit.bot.game.protocol import parse_state
from luxkit.bot.game.record import to_plain
from luxkit.bot.game.state import Game, cell_at, cell_count, is_vacant, neighbours


def survey(game):
    census, regions = Census(), Regions()
    take_census(game, census)
    survey_regions(game, census, regions)
    return regions


def drawn(*rows):
    """The top left corner of a 12x12 map: `w` is a forest, and `#` our tile."""
    lines = ["rp 0 0", "rp 1 0", "c 0 c_1 0 23"]
    for x in range(len(rows[0])):
        lines += [f"r wood {x} {y} 400" for y, row in enumerate(rows) if row[x] == "w"]
        lines += [f"ct 0 c_1 {x} {y} 0" for y, row in enumerate(rows) if row[x] == "#"]
    return parse_state(lines, 12, 12, 0)


def test_the_last_gap_in_a_wall_seals_all_the_forests_behind_it():
    game = drawn("ww..", "w##.", "##..")
    regions = survey(game)
    assert forests_sealed(game, regions, cell_at(2, 0)) == pytest.approx(3)
    assert forests_sealed(game, regions, cell_at(3, 0)) == pytest.approx(3 * 11 / 12)
    assert forests_sealed(game, regions, cell_at(5, 5)) == 0


def test_a_walled_in_forest_is_held_but_shut():
    regions = survey(drawn("ww#.w", "##..."))
    assert (openness(regions, cell_at(0, 0)), openness(regions, cell_at(4, 0))) == (0, 1)
    assert regions.held_shut[0] > 1 > regions.held_open[0] and regions.held_shut[1] == 0


def open_forests(game):
    total = 0
    for start in range(cell_count(game)):
        if game.resource[start] == WOOD:
            region = [start]
            for cell in region:
                region += [n for n in neighbours(cell) if game.owner[n] == 2 and n not in region]
            total += min(sum(is_vacant(game, cell) for cell in region), 12) / 12
    return total


def test_sealing_is_what_building_there_would_do(game):
    most = 0
    for state in game.states([30, 65, 100]):
        plain = to_plain(Game, state)
        regions, before = survey(plain), open_forests(plain)
        for cell in filter(lambda cell: is_vacant(plain, cell), range(cell_count(plain))):
            built = copy.copy(plain)
            built.owner = [*plain.owner[:cell], 0, *plain.owner[cell + 1 :]]
            lost = before - open_forests(built)
            assert forests_sealed(plain, regions, cell) == pytest.approx(lost, abs=1e-6)
            most = max(most, lost)
    assert most > 0
