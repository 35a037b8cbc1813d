"""A DQN of your own in one file, from self-play to a checked submission.

    python examples/dqn.py

On one core it takes about 90 s, and then beats `greedy`. docs/model-card.md has the score.

A team has many actors (units and city tiles), so there is no single action to take a max over.
Instead the team's Q is a sum: a value for each of its units and cities, plus the advantage of each
actor's action. The max over all the team's actions is then one small max for each actor.
"""

import argparse
import copy
import random
from collections import deque
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

import luxkit
from luxkit.arena.env.batch import BatchEnv
from luxkit.arena.env.decisions import Observation, choose, to_moves
from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.policy.choice import legal_mask

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--steps", type=int, default=6000, help="turns of every game")
parser.add_argument("--games", type=int, default=32, help="played at once")
parser.add_argument("--buffer-size", type=int, default=300, help="in steps")
parser.add_argument("--learning-rate", type=float, default=1e-3)
parser.add_argument("--gamma", type=float, default=0.98)
parser.add_argument("--target-period", type=int, default=25, help="steps between copies")
parser.add_argument("--epsilon", type=float, default=0.1, help="reached after a fifth of the steps")
parser.add_argument("--maps", type=int, default=100, help="for the final evaluation")
args = parser.parse_args()


class State(NamedTuple):
    """One turn of every game. A seat is one team of one game, and a piece is a unit or a city."""

    rows: Tensor  # [row, feature], a row for each legal action of each actor
    legal: Tensor  # [actor, action]
    actor_seat: Tensor  # [actor]
    piece_rows: Tensor  # [piece, feature]
    piece_weight: Tensor  # [piece], 1 for a unit and a city's tiles
    piece_seat: Tensor  # [piece]


def to_state(seen: Observation) -> State:
    """Copy an observation, as the environment writes the next one over it."""
    pieces = seen.pieces.rows, seen.pieces.weight, seen.pieces.seat
    return State(*map(torch.tensor, (seen.rows, legal_mask(seen.legal), seen.seat, *pieces)))


def mlp() -> nn.Module:
    layers = nn.Linear(len(FEATURE_NAMES), 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU()
    return nn.Sequential(*layers, nn.Linear(32, 1))


class QNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.advantage, self.value = mlp(), mlp()

    def advantages(self, state: State) -> Tensor:
        """[actor, action], with a mean of 0 over the legal actions and -inf for the others."""
        table = torch.zeros(state.legal.shape)
        table[state.legal] = 0.2 * self.advantage(state.rows)[:, 0]
        mean = table.sum(1, keepdim=True) / state.legal.sum(1, keepdim=True)
        return (table - mean).masked_fill(~state.legal, -torch.inf)

    def forward(self, state: State, actions: Tensor) -> Tensor:
        """Q of each seat, when the actors take these [actor] actions."""
        values = self.value(state.piece_rows)[:, 0] * state.piece_weight
        taken = self.advantages(state).gather(1, actions[:, None])[:, 0]
        q = torch.zeros(2 * args.games).index_add(0, state.piece_seat, values)
        return q.index_add(0, state.actor_seat, taken)


random.seed(args.seed)
torch.manual_seed(args.seed)
torch.set_num_threads(1)
rng = np.random.default_rng(args.seed)
env = BatchEnv([12] * args.games, rng)
env.stagger()
q_network = QNetwork()
target_network = copy.deepcopy(q_network)
optimiser = torch.optim.Adam(q_network.parameters(), args.learning_rate, fused=True)
replay_buffer = deque(maxlen=args.buffer_size)
final_tiles = deque(maxlen=100)

seen = env.observe(with_pieces=True)
state = to_state(seen)
for step in range(1, args.steps + 1):
    # Both teams act epsilon-greedily. `choose` keeps team-mates from taking the same cell.
    epsilon = max(1 - 5 * step / args.steps, args.epsilon)
    with torch.no_grad():
        scores = q_network.advantages(state).numpy()
    explores = rng.random((len(scores), 1)) < epsilon
    noisy = np.where(explores, rng.random(scores.shape, np.float32), scores)
    actions, _ = choose(env.games, seen, scores, noisy)
    outcome = env.step(to_moves(env.games, seen.seat, seen.actor, actions))
    final_tiles.extend(outcome.tiles[outcome.done].mean(1))

    # A team's reward is the city tiles that it gained.
    reward = torch.tensor(outcome.tiles - outcome.tiles_before).flatten()
    done = torch.tensor(outcome.done).repeat_interleave(2)
    seen = env.observe(with_pieces=True)
    next_state = to_state(seen)
    replay_buffer.append((state, torch.tensor(actions).long(), reward, next_state, done))
    state = next_state

    # A stored step has a transition for every seat, so one step is a minibatch.
    s, a, r, s_next, ended = random.choice(replay_buffer)
    with torch.no_grad():
        best = q_network.advantages(s_next).argmax(1)  # Double DQN
        target = r + args.gamma * ~ended * target_network(s_next, best)
    loss = nn.functional.smooth_l1_loss(q_network(s, a), target)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    optimiser.param_groups[0]["lr"] = args.learning_rate * (1 - step / args.steps)

    if step % args.target_period == 0:
        target_network.load_state_dict(q_network.state_dict())
    if step % 500 == 0:
        print(f"step {step}: loss {loss.item():.3f}, final tiles {np.mean(final_tiles):.1f}")

# Choosing needs only the advantages, so the bot is that module: [row, feature] -> [row, 1].
bot = luxkit.export(q_network.advantage, "my_dqn.onnx")
print(luxkit.evaluate(bot, "greedy", maps=args.maps, size=12))
print(luxkit.pack(bot, "my_dqn.tar.gz"))
