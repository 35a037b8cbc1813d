"""Every setting of a training run. Flags, `config.json` and ablation files all use these names."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from luxkit.arena.errors import LuxkitError
from luxkit.bot.game.constants import MAP_SIZES


class Shape(NamedTuple):
    """The settings that decide what an advantage network's weights mean."""

    hidden: tuple[int, ...]
    activation: Literal["relu", "silu"] = "relu"
    late_scale: float = 1.0


@dataclass(frozen=True)
class Settings:
    """How to train."""

    minutes: float = 10.0
    """Total training time, counting earlier sittings of the same run."""
    steps: int = 0
    """Train for this many chunks instead of by the clock. On one core this is repeatable."""
    seed: int = 0
    """Seeds the weights, the maps and the exploration."""
    threads: int = 0
    """Cores to use; 0 means all."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where the networks run; auto takes CUDA when there is one."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    """Arithmetic for training; auto takes bfloat16 where the hardware has it."""

    sizes: tuple[int, ...] = (12, 12, 16)
    """Map sizes to train on. Repeat one to play more of it."""
    games: int = 128
    """Games played side by side."""
    chunk_turns: int = 24
    """Turns played in every game between rounds of learning."""
    abandon: float = 0.0
    """Mean chance, for each unit in it, that a game is dropped after a chunk. Favours openings."""
    openings: float = 0.0
    """Share of the games that stop after a cycle or two. Those turns are cheap, and decisive."""
    hidden: tuple[int, ...] = (128, 64)
    """Layer widths of the advantage network, which is the policy."""
    activation: Literal["relu", "silu"] = "relu"
    """The advantage network's. SiLU is a little slower, and its units do not die."""
    late_scale: float = 1.0
    """Its output late in the game is scaled by this, as moves matter less then."""
    critic_hidden: tuple[int, ...] = (128, 64)
    """Layer widths of the network that values units and cities."""
    init: str = ""
    """A run folder, or a .onnx policy, to start from."""
    copy_rounds: int = 100
    """If that has another network, ours first copies its scores for this many chunks of play."""
    thrift: float = 0.0
    """Start from a copy of it that leans this hard against wasting forests."""

    bootstrap: Literal["q", "target", "double", "inverse-double"] = "double"
    """Which network picks the next action, and which one scores it."""
    target_update: Literal["polyak", "periodic"] = "polyak"
    """How the target network follows the online one."""
    polyak: float = 0.3
    """Share of the online weights blended into the target after each chunk."""
    target_period: int = 4
    """Chunks between copies, for periodic updates."""
    n_step: int = 0
    """Turns of real reward before bootstrapping; 0 uses lambda returns."""
    trace_decay: float = 0.9
    """The lambda of lambda returns."""
    gamma: float = 0.997
    """Discount for each turn."""
    temperature: float = 0.03
    """Softmax temperature, in city tiles; 0 is the hard max."""
    play_temperature: float = 0.012
    """The same for the exported policy. A little keeps it from putting jobs off for ever."""
    opening_heat: float = 0.0
    """Added to the temperature of exploring on the first turn; a tenth is left by turn 36."""
    epsilon: float = 0.02
    """Chance that an actor takes a uniformly random legal action."""
    urges: float = 0.0
    """Share of units that follow one urge for a whole chunk. Twice that share of teams do."""
    win_bonus: float = 5.0
    """Reward for winning, in city tiles."""

    replay_chunks: int = 12
    """Chunks in the replay buffer; 0 streams, learning only from the newest."""
    replay_megabytes: int = 1500
    """The buffer also drops old chunks past this size."""
    shortlist: float = 0.14
    """Forget untaken actions that score this far below the best, for speed; 0 keeps them all."""
    huber: float = 3.0
    """Errors past this many tiles, or spreads, pull no harder. Too few overlooks disasters."""
    weighting: Literal["crowd", "spread"] = "crowd"
    """What makes a position's error count for less: many pieces, or a noisy return as forecast."""
    minibatches: int = 6
    """Gradient steps on each replayed chunk."""
    optimiser: Literal["adam", "soap"] = "adam"
    """SOAP is Adam along the gradients' principal axes."""
    learning_rate: float = 1e-3
    """The first step size."""
    final_learning_rate: float = 1e-4
    """Its last; the decay between them is geometric."""
    averaging: float = 0.05
    """Share of the online weights blended into the exported ones after each chunk; 1 is none."""

    demos: str = ""
    """A folder of replays to learn from."""
    teams: tuple[str, ...] = ()
    """The teams to imitate in those replays; by default each game's winner."""
    clone_share: float = 0.15
    """Share of the budget spent cloning before Q-learning or, after a .onnx, fitting V to it."""
    demo_weight: float = 0.004
    """Weight of the imitation loss when Q-learning starts."""
    final_demo_weight: float = 0.001
    """Its weight at the end."""
    demo_starts: float = 0.0
    """With demos, the share of games that start from one of their positions, not a new map."""
    offline: bool = False
    """Fitted Q iteration on the demos' games alone, with no play and no imitation."""

    league_share: float = 0.15
    """Share of games in which team 1 is an earlier self or the cloned policy."""
    rules_share: float = 0.05
    """Share of games in which team 1 is the rule bot."""
    opponent: Literal["rules", "greedy", "random", "idle"] = "rules"
    """The fixed opponent behind the win rate."""
    evaluations: int = 8
    """The most times that the run measures that win rate, and challenges its best policy."""
    evaluation_maps: int = 16
    """Maps for each of those matches, played from both seats."""

    @property
    def shape(self) -> Shape:
        return Shape(self.hidden, self.activation, self.late_scale)

    @property
    def starts_from_policy(self) -> bool:
        return self.init.endswith(".onnx")


BUDGET_AND_MACHINE = ("minutes", "steps", "threads", "device", "precision", "replay_megabytes")
"""The settings that may change when a run resumes."""

PRESETS = {
    "quick": Settings(),
    "lecture": Settings(
        bootstrap="target",
        target_update="periodic",
        n_step=1,
        temperature=0.0,
        play_temperature=0.0,
        epsilon=0.1,
        shortlist=0.0,
        averaging=1.0,
        league_share=0.0,
        rules_share=0.0,
    ),
    "shipped": Settings(
        minutes=40,
        sizes=(12, 12, 12, 12, 16, 16, 16, 24),
        hidden=(192, 96),
        gamma=0.999,
        epsilon=0.01,
        replay_chunks=6,
        learning_rate=6e-4,
        final_learning_rate=2e-4,
        averaging=0.02,
        clone_share=0.1,
        demo_weight=0.03,
        final_demo_weight=0.01,
        league_share=0.12,
        rules_share=0.03,
        evaluation_maps=24,
    ),
}
PRESETS["refine"] = replace(
    PRESETS["shipped"],
    minutes=33,
    sizes=(12,) * 6 + (16,) * 6 + (24,) * 3 + (32,),
    chunk_turns=32,
    abandon=0.007,
    bootstrap="q",
    temperature=0.006,
    play_temperature=0.004,
    opening_heat=0.4,
    epsilon=0.002,
    urges=0.1,
    replay_chunks=0,
    shortlist=0.035,
    huber=6.0,
    minibatches=4,
    optimiser="soap",
    learning_rate=2.2e-4,
    final_learning_rate=4e-5,
    averaging=0.015,
    demo_weight=0.0002,
    final_demo_weight=0.0001,
    league_share=0.08,
    rules_share=0.08,
    evaluations=4,
)
PRESETS["climb"] = replace(
    PRESETS["refine"],
    minutes=66,
    sizes=(12, 16, 24, 16, 12, 16, 24, 32, 12, 16, 12, 16, 24, 16, 12, 32),
    games=192,
    abandon=0.0005,
    openings=0.3,
    activation="silu",
    late_scale=0.08,
    temperature=0.004,
    play_temperature=0.005,
    weighting="spread",
    minibatches=5,
    learning_rate=1.5e-4,
    final_learning_rate=3e-5,
    demo_weight=0.0,
    demo_starts=0.05,
    league_share=0.05,
    rules_share=0.04,
    evaluations=10,
)

_SHARES = (
    *("polyak", "trace_decay", "gamma", "epsilon", "averaging", "clone_share"),
    *("abandon", "urges", "late_scale", "demo_starts", "openings"),
)
_POSITIVE = (
    *("minutes", "games", "chunk_turns", "target_period", "minibatches", "replay_megabytes"),
    *("learning_rate", "final_learning_rate", "evaluations", "evaluation_maps"),
    *("polyak", "averaging", "huber", "late_scale", "copy_rounds"),
)


def validate(settings: Settings) -> None:
    """Refuse values that cannot train, before any work is done."""
    for name, value in vars(settings).items():
        if isinstance(value, int | float) and not 0 <= value < float("inf"):
            raise LuxkitError(f"{name} is {value}; use a finite number, 0 or more")
        if name in _POSITIVE and value == 0:
            raise LuxkitError(f"{name} is 0; use a number above 0")
        if name in _SHARES and value > 1:
            raise LuxkitError(f"{name} is {value}; use a number from 0 to 1")
    if not settings.sizes or not set(settings.sizes) <= set(MAP_SIZES):
        raise LuxkitError(f"sizes is {list(settings.sizes)}; choose from 12, 16, 24 and 32")
    if min(settings.hidden, default=0) < 1 or min(settings.critic_hidden, default=0) < 1:
        raise LuxkitError("hidden and critic_hidden each need one or more widths above 0")
    if settings.league_share + settings.rules_share > 1:
        raise LuxkitError("league_share and rules_share add up to more than 1; lower one")
    if settings.n_step > settings.chunk_turns:
        raise LuxkitError(f"n_step is over chunk_turns ({settings.chunk_turns}); raise chunk_turns")
    if (settings.offline or settings.teams) and not settings.demos:
        raise LuxkitError("offline and teams need recorded games; add --demos FOLDER")
    if settings.thrift and not settings.init:
        raise LuxkitError("thrift changes the policy that a run starts from; add --init")


def changed_names(stored: Settings, wanted: Settings) -> list[str]:
    """The settings, other than budget and machine, in which the two differ."""
    may_move = ("demos",) if stored.demos and wanted.demos else ()
    fixed = [name for name in vars(stored) if name not in BUDGET_AND_MACHINE + may_move]
    return [name for name in fixed if getattr(stored, name) != getattr(wanted, name)]
