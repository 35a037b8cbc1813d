"""Recorded positions for the board network, which imitates their moves and learns their ends."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from luxkit.arena.env.batch import Outcome
from luxkit.arena.env.boards import draw_boards
from luxkit.arena.env.decisions import Moves, join_moves, observe
from luxkit.arena.env.imitation import recognise
from luxkit.trainer.board.frames import BoardFrame, Forecast, board_frame, bonus_unit
from luxkit.trainer.board.loss import forecast_loss
from luxkit.trainer.demos.decisions import recorded_moves
from luxkit.trainer.demos.library import Demonstration, Library
from luxkit.trainer.networks.board import BoardNetwork
from luxkit.trainer.reward import reward
from luxkit.trainer.run.stopwatch import timed
from luxkit.trainer.settings import Settings

_GAMES_A_CLONING_LESSON, _GAMES_A_REMINDER, _HELD_OUT_GAMES = 64, 12, 48
_TURNS_A_GAME = 12
"""Each lesson takes one turn of each game, and the games are replaced after this many."""
_CRITIC_WEIGHT = 0.06


class BoardLessons:
    """One thread's. No position is kept for a second look, so they take next to no memory."""

    def __init__(self, library: Library, settings: Settings, rng: np.random.Generator) -> None:
        self._library, self._settings, self._rng = library, settings, rng
        self._cloning = self._lessons(_GAMES_A_CLONING_LESSON)
        self._reminders = self._lessons(_GAMES_A_REMINDER)

    @timed("demos")
    def cloning_loss(self, network: BoardNetwork) -> Tensor:
        return self._loss(network, next(self._cloning), _CRITIC_WEIGHT)

    @timed("demos")
    def reminder_loss(self, network: BoardNetwork) -> Tensor:
        """The critic is left alone, as it now forecasts the learner's own games."""
        return self._loss(network, next(self._reminders), 0.0)

    def _loss(self, network: BoardNetwork, lesson: list[BoardFrame], critic: float) -> Tensor:
        losses = []
        for frame in lesson:
            decisions = frame.decisions
            estimate = network.estimate(decisions.rows, frame.board, int(self._rng.integers(8)))
            logits = decisions.table(estimate.advantage) / self._settings.temperature
            losses.append(functional.cross_entropy(logits, decisions.action, reduction="sum"))
            losses.append(critic * forecast_loss(estimate, frame.forecast))
        return torch.stack(losses).sum() / max(sum(frame.actors for frame in lesson), 1)

    def _lessons(self, count: int) -> Iterator[list[BoardFrame]]:
        while True:
            games = list(islice(self._games(), count))
            yield from lessons_from(games, self._settings, self._rng)

    def _games(self) -> Iterator[Demonstration]:
        """Sizes are drawn as often as they are played, since a large map costs much more."""
        sizes = self._settings.sizes
        most = max(map(sizes.count, sizes))
        while True:
            game = self._library.draw(self._rng)
            if self._rng.random() * most < max(sizes.count(game.replay.result.size), 0.1):
                yield game


def held_out(library: Library, settings: Settings) -> list[BoardFrame]:
    games = list(islice(library.held_out(), _HELD_OUT_GAMES))
    lessons = lessons_from(games, settings, np.random.default_rng(0)) if games else ()
    return [frame for lesson in lessons for frame in lesson]


def lessons_from(
    games: Sequence[Demonstration], settings: Settings, rng: np.random.Generator
) -> Iterator[list[BoardFrame]]:
    replays = [game.replay for game in games]
    turns = [np.sort(rng.integers(replay.result.turns, size=_TURNS_A_GAME)) for replay in replays]
    states = [
        replay.states([*some.tolist(), replay.result.turns])
        for replay, some in zip(replays, turns, strict=True)
    ]
    ended = np.concatenate([each[-1:] for each in states], dtype=states[0].dtype)
    ending = Outcome.of(ended, ended, np.ones(len(games), bool))
    seats = np.array([2 * index + team for index, game in enumerate(games) for team in game.teams])
    for picks in rng.permuted(np.tile(np.arange(_TURNS_A_GAME), (len(games), 1)), axis=1).T:
        positions, moves = np.empty_like(ended), []
        for index, pick in enumerate(picks.tolist()):
            positions[index] = states[index][pick]
            commands, game_of = recorded_moves(replays[index], [turns[index][pick]])
            moves.append(Moves(commands, game_of + index))
        yield list(_frames(positions, seats, join_moves(moves), ending, reward(ending, settings)))


def _frames(
    positions: np.ndarray, seats: np.ndarray, moves: Moves, ending: Outcome, bonus: np.ndarray
) -> Iterator[BoardFrame]:
    seen = observe(positions, seats)
    actions, was_open = recognise(positions, seen, moves)
    for group in draw_boards(seen, every_game=True):
        games, size = group.games, group.board.planes.shape[1]
        forecast = Forecast.of_ended(ending.ended[games], ending.verdict[games], size)
        forecast.bonus.add_(torch.tensor(bonus[games] / bonus_unit(size**2)))
        yield board_frame(seen, group, actions, was_open, forecast)
