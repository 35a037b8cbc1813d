"""Recorded positions for the board network, which imitates their moves and learns their ends."""

import itertools
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from torch import Tensor
from torch.nn import functional

from luxkit.arena.env.batch import Outcome
from luxkit.arena.env.decisions import Moves, join_moves, observe
from luxkit.arena.env.imitation import recognise
from luxkit.trainer.board.frames import BoardFrame, Forecast, board_frame, bonus_unit, look_at
from luxkit.trainer.board.loss import forecast_loss
from luxkit.trainer.demos.decisions import recorded_moves
from luxkit.trainer.demos.library import Demonstration, Library
from luxkit.trainer.networks.arithmetic import pick_device, sent
from luxkit.trainer.networks.board import BoardNetwork
from luxkit.trainer.reward import reward
from luxkit.trainer.run.stopwatch import timed
from luxkit.trainer.settings import Settings

_GAMES_A_CLONING_LESSON, _GAMES_A_REMINDER, _HELD_OUT_GAMES = 64, 32, 48
_STEPS_A_REMINDER = 4
"""A pass has a fixed cost, so a large one now and then is cheaper than a small one each step."""
_TURNS_A_GAME = 24
"""Each lesson takes one turn of each game, and the games are replaced after this many."""
_CRITIC_WEIGHT = 0.06


class Lesson(NamedTuple):
    frame: BoardFrame
    ending: Forecast


class BoardLessons:
    """One thread's. No position is kept for a second look, so they take next to no memory."""

    def __init__(self, library: Library, settings: Settings, rng: np.random.Generator) -> None:
        self._library, self._settings, self._rng = library, settings, rng
        self._cloning = self._lessons(_GAMES_A_CLONING_LESSON)
        self._reminders = self._lessons(_GAMES_A_REMINDER)
        self._steps = itertools.count()

    @timed("demos")
    def cloning_loss(self, network: BoardNetwork) -> Tensor:
        return self._loss(network, next(self._cloning), _CRITIC_WEIGHT)

    @timed("demos")
    def reminder_loss(self, network: BoardNetwork) -> Tensor | float:
        """The critic is left alone, as it now forecasts the learner's own games."""
        if next(self._steps) % _STEPS_A_REMINDER:
            return 0.0
        return _STEPS_A_REMINDER * self._loss(network, next(self._reminders), 0.0)

    def _loss(self, network: BoardNetwork, lesson: Lesson, critic: float) -> Tensor:
        frame, estimate = lesson.frame, network.estimate(lesson.frame.sight)
        logits = frame.table(estimate.advantage) / self._settings.temperature
        loss = functional.cross_entropy(logits, frame.action, reduction="sum")
        if critic:
            loss = loss + critic * forecast_loss(estimate, lesson.ending)
        return loss / max(frame.actors, 1)

    def _lessons(self, count: int) -> Iterator[Lesson]:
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
    return [lesson.frame for lesson in lessons]


def lessons_from(
    games: Sequence[Demonstration], settings: Settings, rng: np.random.Generator
) -> Iterator[Lesson]:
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
        yield _lesson(positions, seats, join_moves(moves), ending, settings)


def _lesson(
    positions: np.ndarray, seats: np.ndarray, moves: Moves, ending: Outcome, settings: Settings
) -> Lesson:
    seen, device = observe(positions, seats), pick_device(settings)
    view = look_at(seen, device)
    games = view.layout.games
    certain = Forecast.of_ended(ending.ended[games], ending.verdict[games], device)
    (bonus,) = sent(device, reward(ending, settings)[games].astype(np.float32))
    frame = board_frame(seen, view, *recognise(positions, seen, moves))
    return Lesson(frame, certain._replace(bonus=bonus / bonus_unit(view.sight.grid)))
