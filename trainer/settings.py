"""Every setting of a training run. Flags, `config.json` and ablation files all use these names."""

from dataclasses import dataclass, field
from typing import Any, Literal

from luxkit.bot.policy.lookahead import MAX_PLANS

BASICS, PLAY, NETWORK, TARGETS = "Basics", "Acting", "The network", "Targets"
REPLAY, DESCENT, DEMOS = "Replay", "Descent", "Imitation"
EVALUATION, MACHINE = "Evaluation", "The machine"


def setting(group: str, default: Any, *limits: float) -> Any:
    """`group` is its heading in --help, and `limits` are its least and greatest value."""
    return field(default=default, metadata={"group": group, "limits": limits})


@dataclass(frozen=True)
class Settings:
    """How to train. The defaults are the preset `quick`."""

    minutes: float = setting(BASICS, 10.0, 0.001, 10**6)
    """Total training time, counting earlier sittings of the same run."""
    sizes: tuple[int, ...] = setting(BASICS, (12, 12, 16))
    """Map sizes to train on. Repeat one to play more of it."""
    init: str = setting(BASICS, "")
    """Start from the weights of dqn, dqn-small, a run or a .onnx policy, and take its network."""
    teacher: str = setting(BASICS, "")
    """Begin by copying this BOT into a new network: a policy by its values, others by moves."""
    seed: int = setting(BASICS, 0, 0, 2**64 - 1)
    """Seeds the weights, the maps and the exploration."""

    games: int = setting(PLAY, 128, 1, 8192)
    """Games played side by side."""
    chunk_turns: int = setting(PLAY, 24, 1, 3600)
    """Turns played in every game between rounds of learning. Both together are a step."""
    restart_chance: float = setting(PLAY, 0.0, 0, 1)
    """Chance that a game is given up after a step, so that more of the play is openings."""
    epsilon: float = setting(PLAY, 0.02, 0, 1)
    """Chance that an actor takes a uniformly random legal action."""
    first_epsilon: float = setting(PLAY, 0.0, 0, 1)
    """If above 0, epsilon starts here, and falls to --epsilon in a straight line."""
    epsilon_share: float = setting(PLAY, 0.1, 0.001, 1)
    """Share of Q-learning's budget that this fall takes."""
    temperature: float = setting(PLAY, 0.03, 0, 1000)
    """Softmax temperature, in city tiles; 0 is the hard max."""
    play_temperature: float = setting(PLAY, 0.012, 0, 1000)
    """The same for the exported policy. A little keeps it from putting jobs off for ever."""
    plans: int = setting(PLAY, 1, 1, MAX_PLANS)
    """Plans that an exported board policy tries a turn ahead, for its critic to pick from."""
    league_share: float = setting(PLAY, 0.0, 0, 1)
    """Share of games in which team 1 is an earlier self or the cloned policy."""
    rivals: tuple[str, ...] = setting(PLAY, ())
    """BOTs to train against as well: the league's fixed members."""
    rivals_share: float = setting(PLAY, 0.25, 0, 1)
    """Share of games in which team 1 is one of those, if any are named."""

    network: Literal["rows", "board"] = setting(NETWORK, "rows")
    """An MLP on hand-made features, or one that also sees the board. Each has its own defaults."""
    hidden: tuple[int, ...] = setting(NETWORK, (128, 64), 1, 4096)
    """Layer widths of the advantage network, which is the policy."""
    activation: Literal["relu", "silu"] = setting(NETWORK, "relu")
    """The row network's. SiLU is a little slower, and its units do not die."""
    late_scale: float = setting(NETWORK, 1.0, 0.001, 1)
    """Its output late in the game is scaled by this, as moves matter less then."""
    critic_hidden: tuple[int, ...] = setting(NETWORK, (128, 64), 1, 4096)
    """Layer widths of the row network's critic, which values units and cities."""
    trunk_width: int = setting(NETWORK, 16, 1, 512)
    """The board network's channels for each team."""
    trunk_blocks: int = setting(NETWORK, 1, 1, 64)
    """Its residual blocks at each of three scales, on the way down and again on the way up."""

    win_bonus: float = setting(TARGETS, 5.0, 0, 10**6)
    """Reward for winning, in city tiles."""
    gamma: float = setting(TARGETS, 0.997, 0, 1)
    """Discount for each turn."""
    first_gamma: float = setting(TARGETS, 0.0, 0, 1)
    """If above 0, the discount starts here, and its horizon grows geometrically to --gamma's."""
    bootstrap: Literal["q", "target", "double", "inverse-double"] = setting(TARGETS, "q")
    """Which network picks the next action, and which one scores it."""
    n_step: int = setting(TARGETS, 0, 0, 3600)
    """Turns of real reward before bootstrapping; 0 uses lambda returns."""
    trace_decay: float = setting(TARGETS, 0.9, 0, 1)
    """The lambda of lambda returns."""
    target_update: Literal["polyak", "periodic"] = setting(TARGETS, "polyak")
    """How the target network follows the online one. --bootstrap q has no use for it."""
    polyak: float = setting(TARGETS, 0.3, 1e-6, 1)
    """Share of the online weights blended into the target after each step."""
    target_period: int = setting(TARGETS, 4, 1, 10**9)
    """Steps between copies, for periodic updates."""

    replay_chunks: int = setting(REPLAY, 0, 0, 10**6)
    """Chunks in the replay buffer; 0 streams, learning only from the newest."""
    replay_megabytes: int = setting(REPLAY, 1500, 1, 10**7)
    """The buffer also drops old chunks past this size."""
    priority: float = setting(REPLAY, 0.0, 0, 2)
    """Prioritised replay: draw transitions by their last error to this power. 0 draws evenly."""
    priority_correction: float = setting(REPLAY, 0.5, 0, 1)
    """How far the loss is weighted to undo that bias; 1 is fully."""

    minibatches: int = setting(DESCENT, 6, 1, 10**4)
    """Gradient steps after each chunk."""
    learning_rate: float = setting(DESCENT, 1e-3, 1e-12, 100)
    """The first step size."""
    final_learning_rate: float = setting(DESCENT, 1e-4, 0, 100)
    """The last, after a geometric decay; 0 is no decay."""
    huber: float = setting(DESCENT, 3.0, 0, 10**6)
    """Errors past this many tiles pull no harder; 0 is the squared error."""
    clip: float = setting(DESCENT, 20.0, 0, 10**6)
    """A gradient longer than this is shortened; 0 leaves it."""
    averaging: float = setting(DESCENT, 0.05, 1e-6, 1)
    """Share of the online weights blended into the exported ones after each step; 1 is none."""

    demos: str = setting(DEMOS, "")
    """Replays to learn from: a folder, an archive or a file."""
    teams: tuple[str, ...] = setting(DEMOS, ())
    """The teams to imitate in those replays; by default each game's winner."""
    clone_share: float = setting(DEMOS, 0.15, 0, 1)
    """Share of the budget spent cloning the demos or teacher, or fitting V to a row policy."""
    demo_weight: float = setting(DEMOS, 0.016, 0, 1000)
    """Weight of the imitation loss when Q-learning starts."""
    final_demo_weight: float = setting(DEMOS, 0.004, 0, 1000)
    """Its last weight."""
    demo_share: float = setting(DEMOS, 1.0, 0.001, 1)
    """Share of Q-learning's budget that it lasts for. After that nothing is imitated."""
    offline: bool = setting(DEMOS, False)
    """Fitted Q iteration on the demos' games alone, with no play and no imitation."""

    opponent: str = setting(EVALUATION, "rules")
    """The BOT behind the win rate. To train against it too, name it in --rivals."""
    evaluations: int = setting(EVALUATION, 8, 1, 10**6)
    """The most times that the run measures that win rate, and challenges its best policy."""
    evaluation_maps: int = setting(EVALUATION, 16, 1, 10**4)
    """Maps for each of those matches, played from both seats."""

    steps: int = setting(MACHINE, 0, 0, 10**9)
    """Train for this many steps instead of by the clock. On one core this is repeatable."""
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
