"""Brings the settings and checkpoints of earlier formats up to today's."""

from typing import Any

from luxkit.trainer.networks.defaults import DEFAULTS

RUN_FORMAT = CHECKPOINT_FORMAT = 3

Stored = dict[str, Any]
"""Settings or a checkpoint as a file holds them, in any format."""
_FORMAT_1_DEFAULTS: Stored = {
    "network": "rows",
    "activation": "relu",
    "late_scale": 1.0,
    "huber": 3.0,
    "weighting": "crowd",
}
"""What a run of format 1 trained with, if it does not say."""
_REMOVED = {
    "abandon": 0,
    "openings": 0,
    "opening_heat": 0,
    "urges": 0,
    "demo_starts": 0,
    "thrift": 0,
    "shortlist": 0,
    "weighting": None,
    "copy_rounds": 100,
    "optimiser": "adam",
}
"""Settings of format 1 that are gone, each with the value at which it did nothing."""
_LOSS_GROWTH = 4
"""Without its weighting, the TD loss is about this many times as large."""
BOARD_RESCALING = 3.6
"""In format 2 a board network's advantages were logits, and an action's real effect was about this
many times as large. Scaling them and the temperatures by it gives tiles, and keeps the policy."""
BOARD_HEAD_FACTOR = BOARD_RESCALING * 0.005 / 0.03
"""The same for the head's weights, whose unit was 0.005 and is now 0.03."""
_BOARD_METHOD = (
    *("gamma", "trace_decay", "minibatches", "learning_rate", "final_learning_rate", "huber"),
    "averaging",
)
"""Settings whose meaning for the board network changed with format 3."""


def migrated_settings(stored: Stored, version: int) -> tuple[Stored, Stored]:
    """The settings that go on, and those that were in use and are dropped."""
    dropped: Stored = {}
    for step in (_settings_from_format_1, _settings_from_format_2)[version - 1 :]:
        stored, gone = step(stored)
        dropped |= gone
    return stored, dropped


def migrated_checkpoint(state: Stored) -> Stored:
    for step in (_checkpoint_from_format_1, _checkpoint_from_format_2)[state["format"] - 1 :]:
        state = step(state)
    return state


def _settings_from_format_1(stored: Stored) -> tuple[Stored, Stored]:
    stored = _FORMAT_1_DEFAULTS | stored
    kept = {name: value for name, value in stored.items() if name not in _REMOVED}
    dropped = {name: stored[name] for name, off in _REMOVED.items() if stored.get(name, off) != off}
    if (share := kept.pop("rules_share")) and not kept["offline"]:
        kept |= {"rivals": ["rules"], "rivals_share": share}
    for name in ("demo_weight", "final_demo_weight"):
        kept[name] *= _LOSS_GROWTH
    return kept | {"clip": 5.0 * _LOSS_GROWTH}, dropped


def _settings_from_format_2(stored: Stored) -> tuple[Stored, Stored]:
    """Return the settings in format 3, and those dropped.

    A board run had a method of its own, and goes on with the settings of Q-learning.
    """
    kept = {name: value for name, value in stored.items() if name not in ("drift", "final_drift")}
    if kept["network"] != "board":
        return kept, {}
    defaults = DEFAULTS["board"].from_scratch | DEFAULTS["board"].from_policy
    kept |= {name: defaults[name] for name in _BOARD_METHOD}
    kept |= {"chunk_turns": 24, "n_step": 0, "bootstrap": "q", "activation": "relu"}
    kept |= {name: BOARD_RESCALING * kept[name] for name in ("temperature", "play_temperature")}
    return kept, {"drift": stored["drift"]} if stored["drift"] else {}


def _checkpoint_from_format_1(state: Stored) -> Stored:
    """Drops the network behind `--weighting spread`, whose weights came last, and SOAP's moments.

    Format 1 also held the optimiser's constants.
    """
    for name in ("online", "target"):
        state[name] = {key: it for key, it in state[name].items() if not key.startswith("spread.")}
    state["moments"] = {
        number: moments
        for number, moments in state.pop("optimiser")["state"].items()
        if number < len(state["online"]) and "exp_avg" in moments
    }
    return state


def _checkpoint_from_format_2(state: Stored) -> Stored:
    """Return the checkpoint in format 3.

    A row run's V joins the networks that had none, and a board run's head is rescaled.
    """
    critic = {name: it for name, it in state["online"].items() if name.startswith("critic.")}
    if "planes" in state:
        networks = [state[name] for name in ("online", "target", "average", "best")]
        for weights in networks + state["league"]:
            weights["head"] = weights["head"] * BOARD_HEAD_FACTOR
    else:

        def whole(policy: Stored) -> Stored:
            return {f"advantage.{name}": it for name, it in policy.items()} | critic

        state |= {name: whole(state[name]) for name in ("average", "best")}
        state["league"] = list(map(whole, state["league"]))
    added = {"reached": 0.0, "lineage": [], "source": "", "slope_of_best": None, "slope_sums": []}
    state["counters"] = {"curve": [], **state["counters"], **added}
    return state
