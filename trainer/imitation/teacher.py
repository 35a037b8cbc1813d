"""Imitation batches from a BOT that plays itself.

A trained policy is copied by its softmax (policy distillation: Rusu et al., 2016) and by its
critic, if it has one. Any other bot is copied by its moves. Where the teacher has no critic, V
learns the lambda returns of the teacher's games.
"""

import math
from collections.abc import Generator
from contextlib import closing
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from luxkit.arena.env.batch import BatchEnv
from luxkit.arena.env.boards import draw_boards
from luxkit.arena.env.decisions import Moves, Observation, choose, to_moves
from luxkit.arena.env.imitation import recognise
from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.bots import Bot
from luxkit.arena.match.opponents import Opponent
from luxkit.arena.match.players import NetworkPlayer
from luxkit.bot.policy.choice import legal_mask, score_table
from luxkit.bot.policy.critic import Forecast
from luxkit.bot.policy.file import Policy
from luxkit.bot.policy.reading import PolicyError
from luxkit.bot.policy.trained import BoardNet
from luxkit.trainer.devices import to_device
from luxkit.trainer.exploration import explore
from luxkit.trainer.frames import Frame, take_rows
from luxkit.trainer.imitation.batches import ImitationBatch, one_hot
from luxkit.trainer.networks.interface import Network
from luxkit.trainer.q_values import QValues, policy
from luxkit.trainer.reward import reward
from luxkit.trainer.settings import Settings
from luxkit.trainer.targets import lambda_returns

_GAMES, _PROGRAM_GAMES = 64, 4
"""Side by side in each thread. A program takes a process for each team of each."""
_TURNS_PER_CHUNK, _POSITIONS_PER_BATCH = 24, 64
_RESTART_CHANCE, _ACTORS_PER_TEAM = 0.12, 8
"""Games are decided early and by few units, and a crowded late turn costs much more. So a game may
be given up after any chunk, and only about this many of a team's actors are learnt from."""
_EPSILON = 0.01
"""A policy acts at random this often, so that its student sees how it recovers from a mistake."""
_TRACE_DECAY = 0.9


class _TeacherTurn(NamedTuple):
    """What the teacher makes of one turn of every game."""

    moves: Moves
    policy: np.ndarray
    considered: np.ndarray
    """[actor, action] the actions that `policy` is spread over."""
    forecast: Forecast | None


def teacher_batches(
    teacher: Bot, network: Network, settings: Settings, rng: np.random.Generator
) -> Generator[list[ImitationBatch], None, None]:
    """Yield lists of batches from the teacher's games, until closed, which also stops a program."""
    count = min(_GAMES if teacher.in_process else _PROGRAM_GAMES, settings.games)
    env = BatchEnv(np.resize(rng.permutation(settings.sizes), count).tolist(), rng)
    with closing(Opponent(teacher, env.seats)) as player:
        while True:
            yield _play(env, teacher, player, network, settings, rng)
            env.restart(rng.random(count) < _RESTART_CHANCE)


def _play(
    env: BatchEnv,
    teacher: Bot,
    player: Opponent,
    network: Network,
    settings: Settings,
    rng: np.random.Generator,
) -> list[ImitationBatch]:
    frames, policies, forecasts, rewards, dones = [], [], [], [], []
    for _ in range(_TURNS_PER_CHUNK):
        seen = env.observe(network.reads_pieces)
        taught = _by_values(teacher, seen, rng) if teacher.has_values else _by_moves(player, seen)
        kept = rng.random(len(seen.seat)) * np.bincount(seen.seat)[seen.seat] < _ACTORS_PER_TEAM
        frame = network.frame_of(seen.only(kept)[0])
        frames.append(frame.played(taught.policy[kept].argmax(1), taught.considered[kept]))
        policies.append(taught.policy[kept])
        if taught.forecast:
            forecasts.append(network.split_forecast(taught.forecast, env.games))
        outcome = env.step(taught.moves)
        if not taught.forecast:
            rewards.append(network.split_reward(reward(outcome, settings), outcome))
            dones.append(outcome.done)
    frame = Frame.join(frames)
    if forecasts:
        values = torch.cat(forecasts)
    else:
        values = _returns(frame, torch.stack(rewards), np.stack(dones), network, settings.gamma)
    chances, count = np.concatenate(policies), math.ceil(len(values) / _POSITIONS_PER_BATCH)
    return [
        ImitationBatch(
            frame.take(chosen), chances[frame.actors_at(chosen)], take_rows(values, chosen)
        )
        for chosen in np.array_split(rng.permutation(len(values)), count)
    ]


def _by_moves(player: Opponent, seen: Observation) -> _TeacherTurn:
    moves = player.moves(seen.games)
    actions, was_open = recognise(seen.games, seen, moves)
    return _TeacherTurn(moves, one_hot(actions), was_open, None)


def _by_values(teacher: Bot, seen: Observation, rng: np.random.Generator) -> _TeacherTurn:
    file = teacher.policy()
    try:
        scores, forecast = scores_and_forecast(file, seen)
    except PolicyError as error:
        raise LuxkitError(f"the teacher {teacher.name} {error}; name another") from error
    table = score_table(seen.legal, scores)
    noisy = score_table(seen.legal, scores + explore(seen, _EPSILON, file.temperature, rng))
    actions, _ = choose(seen.games, seen, table, noisy)
    chances = policy(torch.from_numpy(table), softmax_temperature(file)).numpy()
    moves = to_moves(seen.games, seen.seat, seen.actor, actions)
    return _TeacherTurn(moves, chances, legal_mask(seen.legal), forecast)


def softmax_temperature(file: Policy) -> float:
    """Return the temperature that it was trained at, which is 1 for a user's logits."""
    if "settings" not in file.card:
        return file.temperature or 1.0
    return float(file.card["settings"]["temperature"]) or Settings.temperature


def scores_and_forecast(file: Policy, seen: Observation) -> tuple[np.ndarray, Forecast | None]:
    """[row] advantages and, if the policy has a critic, what it expects of every game."""
    if not isinstance(file.network, BoardNet):
        return NetworkPlayer.of(file).score(seen), None
    count, side = len(seen.games), int(seen.games["width"].max())
    scores, owners = np.empty(len(seen.rows), np.float32), np.zeros((count, side, side, 2))
    forecast = Forecast(owners, np.empty(count), np.empty(count))
    for games, _, rows, board in draw_boards(seen, every_game=True):
        scores[rows], part = file.network.scores_and_forecast(seen.rows[rows], board)
        owners[games, : part.owners.shape[1], : part.owners.shape[2]] = part.owners
        forecast.bonus[games], forecast.win[games] = part.bonus, part.win
    return scores, forecast


def _returns(
    frame: Frame, rewards: Tensor, dones: np.ndarray, network: Network, gamma: float
) -> Tensor:
    """[position, part] for all turns but the last, which only lends its V."""
    reward, (goes_on,) = rewards[:-1], to_device(network.device, ~dones[:-1, :, None])
    next_value = QValues(frame, 0.0, network).value.view(rewards.shape)[1:]
    discount = network.discounts(gamma) * goes_on
    returns = lambda_returns(reward, discount, next_value, next_value, _TRACE_DECAY)
    return returns.flatten(0, 1)
