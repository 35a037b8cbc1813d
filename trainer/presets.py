"""Works out a run's settings from a preset and what the user changed. It needs no torch."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Literal

from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.bots import POLICIES
from luxkit.trainer.networks.defaults import DEFAULTS
from luxkit.trainer.settings import Changes, Settings

Preset = Literal["lecture", "quick", "strong"]

_ALL_SIZES = (12, 16, 12, 24, 12, 16, 12, 32, 12, 16, 12, 24, 12, 16, 12, 16)
"""A large map costs much more, so it is played less."""
PRESETS: dict[str, Changes] = {
    "lecture": {
        "network": "rows",
        "epsilon": 0.1,
        "first_epsilon": 1.0,
        "temperature": 0.0,
        "play_temperature": 0.0,
        "first_gamma": 0.0,
        "bootstrap": "target",
        "n_step": 1,
        "target_update": "periodic",
        "replay_chunks": 12,
        "final_learning_rate": 0.0,
        "huber": 0.0,
        "clip": 0.0,
        "averaging": 1.0,
    },
    "quick": {},
    "strong": {
        "network": "board",
        "minutes": 720.0,
        "sizes": _ALL_SIZES,
        "clone_share": 0.02,
        "final_demo_weight": 0.0135,
        "demo_share": 0.125,
        "opponent": "dqn-small",
        "evaluations": 24,
        "evaluation_maps": 48,
    },
}
_TEACHER_DEFAULTS: Changes = {
    "sizes": _ALL_SIZES,
    "clone_share": 0.9,
    "evaluations": 1,
    "demo_weight": 0.1,
    "final_demo_weight": 0.02,
}


def settings_for(preset: str, changes: Changes, of_source: Changes | None = None) -> Settings:
    """The `changes`, over the preset, over the defaults of the network that results.

    `of_source` is what comes with the `init` policy or the teacher that the changes name. A preset
    overrides a teacher's settings, but not those that give an inherited policy its meaning.
    """
    of_source = dict(of_source or {})
    of_teacher = _TEACHER_DEFAULTS | of_source if changes.get("teacher") else {}
    inherited = of_source if changes.get("init") else {}
    named = {"network": Settings.network, **of_teacher, **PRESETS[preset], **inherited, **changes}
    defaults = DEFAULTS[named["network"]]
    imitates = changes.get("demos") and not changes.get("offline")
    layers = [
        defaults.from_scratch,
        defaults.for_hours if preset == "strong" else {},
        defaults.from_moves if (imitates or changes.get("teacher")) and not of_source else {},
        defaults.from_policy if changes.get("teacher") or changes.get("init") else {},
        of_teacher,
        PRESETS[preset],
        inherited,
    ]
    foreign = dict(_foreign_settings(named["network"]))
    values = {name: it for layer in layers for name, it in layer.items() if name not in foreign}
    return replace(Settings(), **(values | dict(changes)))


def has_cloning(settings: Settings) -> bool:
    """Whether the run begins by imitation alone."""
    return bool(settings.teacher or (settings.demos and not settings.offline and not settings.init))


def has_warm_up(settings: Settings) -> bool:
    """Whether the run has a policy before it has a V, which it must then fit first."""
    from_file = settings.init.endswith(".onnx") or settings.init in POLICIES
    lacks_values = from_file or (has_cloning(settings) and not settings.teacher)
    return lacks_values and not DEFAULTS[settings.network].exports_critic


def refuse_unused(settings: Settings, changed: Collection[str]) -> None:
    """Refuses the first of the `changed` settings that would do nothing."""
    for name, reason in unused_settings(settings).items():
        if name in changed:
            raise LuxkitError(f"{name} would do nothing, as {reason}")


def unused_settings(s: Settings) -> dict[str, str]:
    """The settings that have no effect beside the others, each with the cause and the fix."""
    imitation = "demo_weight final_demo_weight demo_share"
    acting = "epsilon first_epsilon epsilon_share league_share restart_chance"
    rules: list[tuple[object, str, str]] = [
        (
            s.target_update == "periodic",
            "polyak",
            "the target is copied; add --target-update polyak",
        ),
        (
            s.target_update == "polyak",
            "target_period",
            "the target follows by Polyak updates; add --target-update periodic",
        ),
        (
            s.bootstrap == "q",
            "target_update polyak target_period",
            "--bootstrap q uses no target network; add --bootstrap target",
        ),
        (s.n_step, "trace_decay", "the returns are n-step; add --n-step 0 for lambda returns"),
        (s.chunk_turns == 1, "trace_decay", "a chunk is one turn long; raise --chunk-turns"),
        (
            s.first_gamma and not s.first_gamma < s.gamma < 1,
            "first_gamma",
            "the discount can only rise from it; put --gamma between it and 1",
        ),
        (not s.priority, "priority_correction", "replay is uniform; add --priority 0.6"),
        (not s.first_epsilon, "epsilon_share", "epsilon is constant; add --first-epsilon 1"),
        (s.offline, acting, "an offline run plays no games; leave one of them out"),
        (not s.rivals, "rivals_share", "no rival is named; add --rivals BOT"),
        (not s.demo_weight, "final_demo_weight demo_share", "--demo-weight is 0; raise it"),
        (
            not (s.demos or s.teacher) or s.offline,
            imitation,
            "nothing is imitated; add --demos, not --offline",
        ),
        (
            not (has_cloning(s) or has_warm_up(s)),
            "clone_share",
            "the run does not begin by cloning; leave it out",
        ),
    ]
    idle = {name: why for applies, names, why in rules if applies for name in names.split()}
    return idle | dict(_foreign_settings(s.network))


def _foreign_settings(network: str) -> Iterator[tuple[str, str]]:
    for other, defaults in DEFAULTS.items():
        for name in defaults.own if other != network else ():
            yield name, f"only the {other} network has it; add --network {other}"
