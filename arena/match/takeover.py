"""Hands a recorded game to other bots, part of the way through."""

from collections.abc import Sequence

import numpy as np

from luxkit.arena.engine.command_text import parse_commands
from luxkit.arena.env.decisions import Moves
from luxkit.arena.match.players import Answer, BotFailed, Player
from luxkit.arena.match.program_player import ProgramPlayer
from luxkit.arena.replay.rejections import Command


class Takeover(Player):
    """Repeats the `past` turns of one game, and then lets `player` go on.

    A program counts turns for itself, so it is shown the past too, and its answers are dropped.
    """

    def __init__(self, player: Player, past: Sequence[Sequence[Command]]) -> None:
        self._player, self._past = player, past
        self._failure: BotFailed | None = None

    def tell_seed(self, seed: int) -> None:
        self._player.tell_seed(seed)

    def act(self, games: np.ndarray, seats: np.ndarray) -> Answer:
        turn, team = int(games[0].turn), int(seats[0])
        if turn >= len(self._past):
            if self._failure:
                raise self._failure
            return self._player.act(games, seats)
        if isinstance(self._player, ProgramPlayer) and not self._failure:
            try:
                self._player.act(games, seats)
                self._player.take_stderr()
            except BotFailed as failure:
                self._failure = failure
        ours = [command for command in self._past[turn] if command[0] == team]
        moves = Moves(parse_commands(ours), np.zeros(len(ours), np.int32))
        return Answer(moves, [text for _, text in ours])

    def take_stderr(self) -> str:
        return self._player.take_stderr()

    def close(self) -> None:
        self._player.close()
