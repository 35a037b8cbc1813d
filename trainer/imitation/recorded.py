"""Reads recorded games as the decisions that the network would have faced."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from luxkit.arena.env.batch import Outcome
from luxkit.arena.env.decisions import Moves, join_moves, observe
from luxkit.arena.env.imitation import recognise
from luxkit.arena.replay import Replay
from luxkit.trainer.imitation.batches import ImitationBatch, one_hot
from luxkit.trainer.imitation.library import Demonstration, Library
from luxkit.trainer.networks.defaults import DEFAULTS
from luxkit.trainer.networks.interface import Network
from luxkit.trainer.reward import reward
from luxkit.trainer.settings import Settings

_GAMES_PER_BATCH, _HELD_OUT_GAMES = 64, 48
_TURNS_PER_GAME = 24
"""Each batch takes one turn of each game, and the games are replaced after this many."""
_SHARE_OF_OTHER_SIZES = 0.1


def recorded_batches(
    library: Library, network: Network, settings: Settings, rng: np.random.Generator
) -> Iterator[list[ImitationBatch]]:
    """Yield imitation batches from random training games, some at a time, without end."""
    while True:
        games = list(islice(_games(library, settings.sizes, rng), _GAMES_PER_BATCH))
        yield list(batches_from(games, network, settings, rng))


def held_out(library: Library, network: Network, settings: Settings) -> list[ImitationBatch]:
    """Imitation batches from games that are never trained on."""
    games = list(islice(library.held_out(), _HELD_OUT_GAMES))
    return list(batches_from(games, network, settings, np.random.default_rng(0))) if games else []


def recorded_moves(replay: Replay, turns: Sequence[int]) -> Moves:
    """The commands of `turns`, for a batch that holds the state of each."""
    rows, starts = replay.command_rows
    parts = [rows[starts[turn] : starts[turn + 1]] for turn in turns]
    return Moves(np.concatenate(parts), np.repeat(np.arange(len(parts)), list(map(len, parts))))


def batches_from(
    games: Sequence[Demonstration], network: Network, settings: Settings, rng: np.random.Generator
) -> Iterator[ImitationBatch]:
    """Yield batches that each hold one random turn of every game.

    A critic that shares the policy's layers learns, beside it, how the games ended.
    """
    replays = [game.replay for game in games]
    turns = [np.sort(rng.integers(replay.result.turns, size=_TURNS_PER_GAME)) for replay in replays]
    states = [
        replay.states([*some.tolist(), replay.result.turns])
        for replay, some in zip(replays, turns, strict=True)
    ]
    ended = np.concatenate([each[-1:] for each in states], dtype=states[0].dtype)
    seats = np.array([2 * index + team for index, game in enumerate(games) for team in game.teams])
    for picks in rng.permuted(np.tile(np.arange(_TURNS_PER_GAME), (len(games), 1)), axis=1).T:
        positions, moves, values = np.empty_like(ended), [], None
        for index, pick in enumerate(picks.tolist()):
            positions[index] = states[index][pick]
            commands, game_of = recorded_moves(replays[index], [turns[index][pick]])
            moves.append(Moves(commands, game_of + index))
        seen = observe(positions, seats)
        actions, was_open = recognise(positions, seen, join_moves(moves))
        if DEFAULTS[settings.network].exports_critic:
            rest_of_game = Outcome.of(positions, ended, np.ones(len(games), bool))
            values = network.split_reward(reward(rest_of_game, settings), rest_of_game)
        frame = network.frame_of(seen).played(actions, was_open)
        yield ImitationBatch(frame.take(np.arange(len(games)), was_open), one_hot(actions), values)


def _games(
    library: Library, sizes: tuple[int, ...], rng: np.random.Generator
) -> Iterator[Demonstration]:
    """Yield random training games.

    Sizes are drawn as often as they are played, since a large map costs much more.
    """
    most = max(map(sizes.count, sizes))
    while True:
        game = library.draw(rng)
        if rng.random() * most < max(sizes.count(game.replay.result.size), _SHARE_OF_OTHER_SIZES):
            yield game
