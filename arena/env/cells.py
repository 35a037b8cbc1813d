"""One team's turn as planes and an action for each cell, for many games of one size."""

from typing import NamedTuple, Self

import numpy as np

from luxkit.arena.env.boards import draw_planes
from luxkit.arena.env.decisions import LegalActions, Moves, choose, to_moves
from luxkit.arena.env.imitation import recognise
from luxkit.arena.jit.kernel import Kernel, scratch
from luxkit.bot.features.cells import CHANNEL_OF, CHANNELS, FIRST_CHANNEL, PLANE_OF, PLANES
from luxkit.bot.features.planes import PLANE_SCALE
from luxkit.bot.game.actions import ONLY_STAY, TILE, cell_of, nth_actor
from luxkit.bot.game.census import Census, take_census
from luxkit.bot.game.record import member
from luxkit.bot.game.state import x_of, y_of
from luxkit.bot.policy.cell_choice import wanted_or_stay
from luxkit.bot.policy.choice import legal_mask

NO_LABEL = -100
"""What torch's cross-entropy ignores."""


class CellView(NamedTuple):
    """It holds only until the games are stepped."""

    seen: LegalActions
    place: np.ndarray
    """[actor] y * size + x"""
    team: int

    @classmethod
    def of(cls, games: np.ndarray, team: int) -> Self:
        listed = np.empty((4, int(games["n_units"].sum() + games["n_tiles"].sum())), np.int32)
        count = actors_kernel(games, team, listed, *scratch(Census))
        seat, actor, legal, place = listed[:, :count]
        return cls(LegalActions(games, seat, actor, legal), place, team)

    def planes(self) -> np.ndarray:
        """[game, plane, y, x]"""
        games = self.seen.games
        planes = np.empty((len(games), len(PLANES), self._size**2), np.float32)
        words = np.zeros((self._size**2, -(-len(PLANES) // 8)), np.int64)
        view_kernel(games, PLANE_OF[self.team], planes, words.view(np.int8), words)
        return planes.reshape(len(games), -1, self._size, self._size)

    def masks(self) -> np.ndarray:
        """[game, place * channel]: which actions are legal. Doing nothing always is."""
        masks = np.zeros((len(self.seen.games), self._size**2, CHANNELS), bool)
        masks[:, :, FIRST_CHANNEL] = True
        actor, action = np.nonzero(legal_mask(self.seen.legal))
        channel = CHANNEL_OF[self._is_tile[actor], action]
        masks[self.seen.seat[actor] // 2, self.place[actor], channel] = True
        return masks.reshape(len(masks), -1)

    def moves(self, actions: np.ndarray) -> Moves:
        """Turn [game, place * 2] actions into commands, less those that are illegal or taken."""
        seen, is_tile = self.seen, self._is_tile
        wanted = actions[seen.seat // 2, 2 * self.place + is_tile] + FIRST_CHANNEL[is_tile]
        table = wanted_or_stay(CHANNEL_OF[is_tile] == wanted[:, None], legal_mask(seen.legal))
        return to_moves(seen.games, seen.seat, seen.actor, choose(seen.games, seen, table)[0])

    def labels(self, moves: Moves) -> np.ndarray:
        """[game, unit or tile, y, x]: the actions in `moves`. A stack takes one that acts."""
        seen, is_tile, size = self.seen, self._is_tile, self._size
        taken = CHANNEL_OF[is_tile, recognise(seen.games, seen, moves)[0]] - FIRST_CHANNEL[is_tile]
        labels = np.full((len(seen.games), 2, size**2), NO_LABEL, np.int8)
        np.maximum.at(labels, (seen.seat // 2, is_tile, self.place), taken.astype(np.int8))
        return labels.reshape(-1, 2, size, size)

    @property
    def _is_tile(self) -> np.ndarray:
        return (self.seen.actor >= TILE).astype(np.int64)

    @property
    def _size(self) -> int:
        return int(self.seen.games["width"][0])


@Kernel
def view_kernel(
    games: np.ndarray,
    plane_of: np.ndarray,
    planes: np.ndarray,
    drawn: np.ndarray,
    eights: np.ndarray,
) -> None:
    """Write what `team_view` gives, by filling each plane and then correcting the few other cells.

    `drawn` is working memory for one game's bytes, and `eights` is the same, eight to a number.
    """
    scale = np.float32(1 / PLANE_SCALE)
    for index in range(len(games)):
        draw_planes(member(games, index), drawn)
        for plane in range(len(plane_of)):
            seen, value = planes[index, plane_of[plane]], drawn[0, plane] * scale
            for place in range(len(seen)):
                seen[place] = value
        for place, eight in np.ndindex(eights.shape):
            if eights[place, eight] != eights[0, eight]:
                for plane in range(8 * eight, min(8 * eight + 8, len(plane_of))):
                    planes[index, plane_of[plane], place] = drawn[place, plane] * scale


@Kernel
def actors_kernel(games: np.ndarray, team: int, listed: np.ndarray, censuses: np.ndarray) -> int:
    census, count = member(censuses, 0), 0
    for index in range(len(games)):
        game = member(games, index)
        take_census(game, census)
        for number in range(game.n_units + game.n_tiles):
            actor, legal = nth_actor(game, census, team, number)
            if legal > ONLY_STAY:
                cell = cell_of(game, actor)
                listed[0, count], listed[1, count] = 2 * index + team, actor
                listed[2, count], listed[3, count] = legal, y_of(cell) * game.width + x_of(cell)
                count += 1
    return count
