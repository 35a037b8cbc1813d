"""Deep Q-learning, top to bottom. Every preset runs this; docs/dqn.md sets it beside the lecture.

Each thread runs it on its own games and replay buffer. They share the networks.
"""

from luxkit.trainer.board.lessons import BoardLessons
from luxkit.trainer.demos.cloning import Lessons
from luxkit.trainer.demos.offline import RecordedPlay
from luxkit.trainer.exploration import explore
from luxkit.trainer.frames import Turn
from luxkit.trainer.learner import Learner
from luxkit.trainer.methods import METHODS
from luxkit.trainer.replay import Chunk
from luxkit.trainer.reward import reward
from luxkit.trainer.run.worker import Worker
from luxkit.trainer.selfplay import SelfPlay
from luxkit.trainer.targets import blend


def dqn(
    learner: Learner,
    games: SelfPlay | RecordedPlay,
    lessons: Lessons | BoardLessons | None,
    worker: Worker,
) -> None:
    settings, online, target, rng = learner.settings, learner.online, learner.target, worker.rng
    method = METHODS[settings.network]
    replay = method.buffer(settings, worker.threads)
    player = worker.pooled(target if method.target_plays else online)

    def act(epsilon: float) -> Turn:
        """Every unit and tile takes its best action, give or take the noise of exploring."""
        state = games.observe()
        noise = explore(state, epsilon, settings.temperature, rng)
        return games.choose(state, player.judge(state), noise)

    def update_target() -> None:
        if settings.target_update == "polyak":
            blend(target, online, settings.polyak)
        elif (learner.counters.steps + 1) % settings.target_period == 0:
            blend(target, online, 1.0)

    turn = act(settings.epsilon)
    for step in worker.steps_between_checkpoints():
        # Act in every game for some turns, and store what happened.
        chunk = Chunk(turn.frame)
        for _ in worker.share_of_turns(settings.chunk_turns):
            outcome = games.step(turn.moves)
            turn = act(step.epsilon)
            chunk.add(reward(outcome, settings), outcome, turn.frame)
        replay.add(chunk)

        # Sample as many transitions as were played, and compute their targets.
        sample = replay.sample(rng)
        targets = method.td_targets(sample, online, target, settings)

        # Descend on (Q(s, a) - target)^2, a minibatch at a time.
        for batch in method.minibatches(sample, targets, online, settings, rng):
            q = method.q_values(worker.pooled(online), batch)
            loss = method.td_loss(q, batch, settings)
            replay.update_priorities(q, batch)
            worker.log(loss, method.figures(q, batch))
            if lessons and step.demo_weight:
                loss = loss + step.demo_weight * lessons.reminder_loss(online)
            worker.descend_together(loss, step)

        worker.once_for_all_threads(update_target)
