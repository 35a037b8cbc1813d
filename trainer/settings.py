"""Every setting of a training run. Flags, `config.json` and ablation files all use these names."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from luxkit.bot.policy.lookahead import MAX_PLANS

BASICS, PLAY, NETWORK, TARGETS = "Basics", "Acting", "The network", "Targets"
REPLAY, OPTIMISER, DEMOS = "Replay", "The optimiser", "Imitation"
EVALUATION, MACHINE = "Evaluation", "The machine"


T = TypeVar("T")
Changes = dict[str, Any]
"""Values of some settings, by name. `validation.typed` checks those that a user gives."""


def setting(group: str, default: T, *limits: float) -> T:
    """Declare a setting.

    `group` is its heading in --help, and `limits` are its least and greatest value.
    """
    return field(default=default, metadata={"group": group, "limits": limits})


@dataclass(frozen=True)
class Settings:
    """How to train. The defaults are the preset `quick`."""

    minutes: float = setting(BASICS, 10.0, 0.001, 10**6)
    """Total training time, including the time before the run was resumed."""
    sizes: tuple[int, ...] = setting(BASICS, (12, 12, 16))
    """Map sizes to train on. Repeat one to play more of it."""
    init: str = setting(BASICS, "")
    """Start from the weights of dqn, dqn-small, a run or a .onnx policy, with the same kind of
    network."""
    teacher: str = setting(BASICS, "")
    """Begin by training a new network to imitate this bot: a policy's Q-values, or any other bot's
    moves."""
    seed: int = setting(BASICS, 0, 0, 2**64 - 1)
    """Seeds the weights, the maps and the exploration."""

    games: int = setting(PLAY, 128, 1, 8192)
    """How many games are played side by side."""
    chunk_turns: int = setting(PLAY, 24, 1, 3600)
    """Turns played in every game between rounds of learning. These turns are a chunk; playing one
    and then learning is a step."""
    restart_chance: float = setting(PLAY, 0.0, 0, 1)
    """Chance that a game is restarted after a step, so that more of the play is openings."""
    epsilon: float = setting(PLAY, 0.02, 0, 1)
    """Chance that a unit or city tile takes a uniformly random legal action."""
    first_epsilon: float = setting(PLAY, 0.0, 0, 1)
    """If above 0, epsilon starts here, and falls to --epsilon in a straight line."""
    epsilon_share: float = setting(PLAY, 0.1, 0.001, 1)
    """Share of the Q-learning time over which epsilon falls."""
    temperature: float = setting(PLAY, 0.03, 0, 1000)
    """Softmax temperature for choosing actions in training, in city tiles; 0 always takes the
    best."""
    play_temperature: float = setting(PLAY, 0.012, 0, 1000)
    """The temperature at which the exported policy plays. At 0, a unit can put a job off for
    ever."""
    plans: int = setting(PLAY, 1, 1, MAX_PLANS)
    """How many sets of moves an exported board policy tries one turn ahead, for its value network
    to pick from; 1 is no lookahead."""
    league_share: float = setting(PLAY, 0.0, 0, 1)
    """Share of games in which the opponent is an earlier copy of the network."""
    rivals: tuple[str, ...] = setting(PLAY, ())
    """Other bots to train against, beside self-play."""
    rivals_share: float = setting(PLAY, 0.25, 0, 1)
    """Share of games that are played against those rivals, if any are named."""

    network: Literal["rows", "board"] = setting(NETWORK, "rows")
    """rows is an MLP on hand-made features of each action; board adds a U-Net that sees the map.
    Each has its own defaults."""
    hidden: tuple[int, ...] = setting(NETWORK, (128, 64), 1, 4096)
    """Layer widths of the MLP that scores actions, which is the policy."""
    activation: Literal["relu", "silu"] = setting(NETWORK, "relu")
    """The row network's activation. SiLU is a little slower, and its units do not die."""
    late_scale: float = setting(NETWORK, 1.0, 0.001, 1)
    """The row network's output is scaled by this late in the game, when moves matter less."""
    critic_hidden: tuple[int, ...] = setting(NETWORK, (128, 64), 1, 4096)
    """Layer widths of the row network's critic, which estimates the state value V."""
    trunk_width: int = setting(NETWORK, 16, 1, 512)
    """Channels for each team in the board network's U-Net."""
    trunk_blocks: int = setting(NETWORK, 1, 1, 64)
    """Residual blocks at each of its three scales, on the way down and again on the way up."""

    win_bonus: float = setting(TARGETS, 5.0, 0, 10**6)
    """Reward for winning, in city tiles."""
    gamma: float = setting(TARGETS, 0.997, 0, 1)
    """Discount for each turn."""
    first_gamma: float = setting(TARGETS, 0.0, 0, 1)
    """If above 0, the discount starts here and rises to --gamma over the run."""
    bootstrap: Literal["q", "target", "double", "inverse-double"] = setting(TARGETS, "q")
    """Which network picks the next action, and which scores it. q: online for both. target: the
    target network for both. double: online picks, target scores. inverse-double: the reverse."""
    n_step: int = setting(TARGETS, 0, 0, 3600)
    """Turns of real reward before bootstrapping; 0 uses lambda returns."""
    trace_decay: float = setting(TARGETS, 0.9, 0, 1)
    """The lambda of lambda returns: 0 bootstraps after one turn, and 1 at the end of the chunk."""
    target_update: Literal["polyak", "periodic"] = setting(TARGETS, "polyak")
    """How the target network follows the online one. --bootstrap q has no use for it."""
    polyak: float = setting(TARGETS, 0.3, 1e-6, 1)
    """Share of the way that the target network moves to the online one after each step."""
    target_period: int = setting(TARGETS, 4, 1, 10**9)
    """Steps between copies to the target network, with --target-update periodic."""

    replay_chunks: int = setting(REPLAY, 0, 0, 10**6)
    """Size of the replay buffer, in chunks; 0 learns only from the newest chunk."""
    replay_megabytes: int = setting(REPLAY, 1500, 1, 10**7)
    """The buffer also drops old chunks past this size."""
    priority: float = setting(REPLAY, 0.0, 0, 2)
    """Prioritised replay: draw transitions by their last TD error to this power. 0 draws
    uniformly."""
    priority_correction: float = setting(REPLAY, 0.5, 0, 1)
    """The importance-sampling exponent that undoes that bias; 1 undoes it fully."""

    minibatches: int = setting(OPTIMISER, 6, 1, 10**4)
    """Gradient steps after each chunk."""
    learning_rate: float = setting(OPTIMISER, 1e-3, 1e-12, 100)
    """The learning rate at the start."""
    final_learning_rate: float = setting(OPTIMISER, 1e-4, 0, 100)
    """The learning rate at the end, after a geometric decay; 0 means no decay."""
    huber: float = setting(OPTIMISER, 3.0, 0, 10**6)
    """Threshold of the Huber loss, in city tiles; 0 uses the squared error."""
    clip: float = setting(OPTIMISER, 20.0, 0, 10**6)
    """The gradient is clipped to this norm; 0 means no clipping."""
    averaging: float = setting(OPTIMISER, 0.05, 1e-6, 1)
    """The exported weights are a moving average of the online ones, updated by this share each
    step; 1 means no averaging."""

    demos: str = setting(DEMOS, "")
    """Recorded games to imitate: a folder, an archive or a file."""
    teams: tuple[str, ...] = setting(DEMOS, ())
    """The teams to imitate in those replays; by default each game's winner."""
    clone_share: float = setting(DEMOS, 0.15, 0, 1)
    """Share of the time spent only imitating the demos or teacher. With --init from a row policy's
    file, the share spent fitting a new critic."""
    demo_weight: float = setting(DEMOS, 0.016, 0, 1000)
    """Weight of the imitation loss when Q-learning starts."""
    final_demo_weight: float = setting(DEMOS, 0.004, 0, 1000)
    """Weight of the imitation loss when it ends."""
    demo_share: float = setting(DEMOS, 1.0, 0.001, 1)
    """Share of the Q-learning time for which the imitation loss is used."""
    offline: bool = setting(DEMOS, False)
    """Learn by fitted Q iteration on the games of --demos alone, with no play and no imitation."""

    opponent: str = setting(EVALUATION, "rules")
    """The bot that the win rate is measured against. To train against it too, name it in
    --rivals."""
    evaluations: int = setting(EVALUATION, 8, 1, 10**6)
    """At most this many times, training pauses to measure that win rate, and to replace policy.onnx
    if the new weights beat it."""
    evaluation_maps: int = setting(EVALUATION, 16, 1, 10**4)
    """How many maps each evaluation plays, each twice with the sides swapped."""

    steps: int = setting(MACHINE, 0, 0, 10**9)
    """Train for this many steps instead of --minutes. On one core this is repeatable."""
    threads: int = setting(MACHINE, 0, 0, 1024)
    """Cores to use; 0 means all."""
    device: Literal["auto", "cpu", "cuda"] = setting(MACHINE, "auto")
    """Where the networks run; auto takes CUDA when there is one."""
    precision: Literal["auto", "float32", "bfloat16"] = setting(MACHINE, "auto")
    """Arithmetic for training; auto takes bfloat16 where the hardware has it."""


BUDGET_AND_MACHINE = ("minutes", "steps", "threads", "device", "precision", "replay_megabytes")
"""The settings that may change when a run resumes."""


def changed_names(stored: Settings, wanted: Settings) -> list[str]:
    """The settings, other than budget and machine, in which the two differ."""
    may_move = ("demos",) if stored.demos and wanted.demos else ()
    fixed = [name for name in vars(stored) if name not in BUDGET_AND_MACHINE + may_move]
    return [name for name in fixed if getattr(stored, name) != getattr(wanted, name)]
