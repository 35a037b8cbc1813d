"""Deep Q-learning, top to bottom. Every preset runs this; docs/dqn.md sets it beside the lecture.

    Q(s, a) = V(s) + our actors' advantages - the enemy's       q_values.py
    y       = r + gamma max_a' Q'(s', a')                       targets.py, with its other forms
    loss    = (Q(s, a) - y)^2 / 2                               loss.py

Q is the online network, and Q' the target network.
"""

from luxkit.trainer.exploration import explore
from luxkit.trainer.frames import Turn
from luxkit.trainer.imitation.cloning import Imitation
from luxkit.trainer.imitation.offline import RecordedPlay
from luxkit.trainer.learner import Learner
from luxkit.trainer.loss import minibatches, td_loss
from luxkit.trainer.q_values import evaluated
from luxkit.trainer.replay import PlayedTurn, ReplayBuffer
from luxkit.trainer.reward import reward
from luxkit.trainer.selfplay import SelfPlay
from luxkit.trainer.targets import soft_update, td_targets
from luxkit.trainer.training import Training


def dqn(
    learner: Learner, games: SelfPlay | RecordedPlay, imitation: Imitation | None, run: Training
) -> None:
    settings, online, target, rng = learner.settings, learner.online, learner.target, run.rng
    replay = ReplayBuffer(settings, run.replay_bytes)

    def act(epsilon: float) -> Turn:
        """a = argmax_a Q(s, a), for every unit and tile, give or take the noise of exploring."""
        state, frame = games.observe(online)
        frame = evaluated(frame, online)
        return games.choose(state, frame, explore(state, epsilon, settings.temperature, rng))

    def update_target() -> None:
        """Q' <- Q, a little after every step or wholly after every few."""
        if settings.target_update == "polyak":
            soft_update(target, online, settings.polyak)
        elif (learner.counters.steps + 1) % settings.target_period == 0:
            soft_update(target, online, 1.0)

    turn = act(settings.epsilon)
    for step in run.steps():
        # Act in every game for some turns, and store each (s, a, r, s').
        if games.restart_some():
            turn = act(step.epsilon)
        played = []
        for _ in run.turns(settings.chunk_turns):
            outcome = games.step(turn.moves)
            rewards = online.split_reward(reward(outcome, settings), outcome)
            played.append(PlayedTurn(turn.frame, rewards, outcome.done))
            turn = act(step.epsilon)
        chunk = replay.add(played, turn.frame)
        run.log_play(chunk, step)

        # Sample as many transitions as were played, and compute their targets y.
        sample = replay.sample(online.discounts(step.gamma), rng)
        targets = td_targets(sample, online, target, settings)

        # Descend on (Q(s, a) - y)^2, a minibatch at a time.
        for batch in minibatches(sample, targets, online, settings, rng):
            loss, q, td_error = td_loss(online, batch, settings)
            replay.update_priorities(batch.drawn, td_error)
            run.log_update(q, td_error)
            if imitation and step.demo_weight:
                loss = loss + step.demo_weight * imitation.auxiliary_loss(online)
            run.optimiser_step(loss, step)

        run.after_updates(update_target)
