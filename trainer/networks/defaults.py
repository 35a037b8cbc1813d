"""The settings that each network has, and those that suit it. Nothing here needs torch."""

from typing import NamedTuple

from luxkit.trainer.settings import Changes


class Defaults(NamedTuple):
    own: tuple[str, ...]
    """The settings that no other network reads."""
    from_scratch: Changes
    """Where they differ from those of `Settings`."""
    for_hours: Changes
    """What the preset `strong` changes in those."""
    from_moves: Changes
    """For a run that begins by cloning moves, whose values are still to be learnt."""
    from_policy: Changes
    """For a run that begins with a policy's weights or a teacher, which large steps would spoil."""
    exports_critic: bool
    """Whether V shares the policy's layers, and so is cloned and exported with it."""


_TO_THE_END: Changes = {"win_bonus": 6.0, "first_gamma": 0.0, "gamma": 0.9995}
"""A policy that can already play is trained for the whole game from the start."""

DEFAULTS = {
    "rows": Defaults(
        own=("activation", "late_scale", "critic_hidden"),
        from_scratch={},
        for_hours={},
        from_moves={},
        from_policy={},
        exports_critic=False,
    ),
    "board": Defaults(
        own=("trunk_width", "trunk_blocks", "plans"),
        from_scratch={
            "epsilon": 0.0,
            "plans": 6,
            "win_bonus": 3.0,
            "first_gamma": 0.95,
            "gamma": 0.993,
            "trace_decay": 0.8,
            "minibatches": 24,
            "learning_rate": 8e-3,
            "final_learning_rate": 1.5e-3,
            "huber": 10.0,
            "clip": 0.0,
            "averaging": 0.4,
        },
        for_hours={
            "hidden": (192, 96),
            "win_bonus": 6.0,
            "gamma": 0.999,
            "final_learning_rate": 3e-4,
            "averaging": 0.1,
        },
        from_moves={
            **_TO_THE_END,
            "temperature": 0.018,
            "play_temperature": 0.007,
            "learning_rate": 2e-3,
            "final_learning_rate": 3e-4,
            "averaging": 0.15,
        },
        from_policy={
            **_TO_THE_END,
            "learning_rate": 3e-4,
            "final_learning_rate": 1e-4,
            "averaging": 0.05,
        },
        exports_critic=True,
    ),
}
