"""Chunks made from recorded games alone, for fitted Q iteration."""

import numpy as np

from luxkit.arena.env.batch import Outcome
from luxkit.arena.env.copies import copy_of
from luxkit.arena.env.decisions import LegalActions, Moves, join_moves, observe
from luxkit.arena.env.imitation import recognise
from luxkit.arena.replay import Replay
from luxkit.bot.game.record import records
from luxkit.bot.game.state import Game
from luxkit.trainer.frames import Frame, Turn
from luxkit.trainer.imitation.library import Library
from luxkit.trainer.imitation.recorded import recorded_moves
from luxkit.trainer.networks.interface import Network
from luxkit.trainer.stopwatch import timed


class _Playback:
    """Plays one recorded game back, from `turn` on."""

    def __init__(self, replay: Replay, turn: int) -> None:
        self.replay, self.turn = replay, turn
        self.states = replay.walk(range(turn, replay.result.turns + 1))


class RecordedPlay:
    """Stands in for `SelfPlay`: the games advance by their recorded moves, whatever the network."""

    def __init__(self, library: Library, games: int, rng: np.random.Generator) -> None:
        self._library, self._rng, self._games = library, rng, records(Game, games)
        self._playbacks = [self._insert(index, staggered=True) for index in range(games)]

    @timed("features")
    def observe(self, network: Network) -> tuple[LegalActions, Frame]:
        seen = observe(self._games, np.arange(2 * len(self._games)), network.reads_pieces)
        return seen, network.frame_of(seen)

    def restart_some(self) -> bool:
        """Restart nothing, as a recorded game is always played back to its end."""
        return False

    @timed("acting")
    def choose(self, seen: LegalActions, frame: Frame, noise: np.ndarray) -> Turn:
        played = [recorded_moves(playback.replay, [playback.turn]) for playback in self._playbacks]
        moves = join_moves([Moves(rows, game + at) for at, (rows, game) in enumerate(played)])
        return Turn(frame.played(*recognise(self._games, seen, moves)), moves)

    def _insert(self, index: int, staggered: bool) -> _Playback:
        replay = self._library.draw(self._rng).replay
        playback = _Playback(
            replay, int(self._rng.integers(replay.result.turns)) if staggered else 0
        )
        self._games[index] = next(playback.states)[0]
        return playback

    @timed("engine")
    def step(self, moves: Moves) -> Outcome:
        games, before = self._games, copy_of(self._games)
        for index, playback in enumerate(self._playbacks):
            games[index] = next(playback.states)[0]
            playback.turn += 1
        done = np.array(
            [playback.turn == playback.replay.result.turns for playback in self._playbacks]
        )
        outcome = Outcome.of(before, games, done)
        for index in np.flatnonzero(done).tolist():
            self._playbacks[index] = self._insert(index, staggered=False)
        return outcome
