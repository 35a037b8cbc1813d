"""Brings the settings and checkpoints of earlier formats up to today's."""

from typing import Any

FORMAT_1_DEFAULTS: dict[str, Any] = {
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


def settings_from_format_1(stored: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings that go on, and those that were in use and are dropped."""
    stored = FORMAT_1_DEFAULTS | stored
    kept = {name: value for name, value in stored.items() if name not in _REMOVED}
    dropped = {name: stored[name] for name, off in _REMOVED.items() if stored.get(name, off) != off}
    if (share := kept.pop("rules_share")) and not kept["offline"]:
        kept |= {"rivals": ["rules"], "rivals_share": share}
    for name in ("demo_weight", "final_demo_weight"):
        kept[name] *= _LOSS_GROWTH
    return kept | {"clip": 5.0 * _LOSS_GROWTH}, dropped


def checkpoint_from_format_1(state: dict[str, Any]) -> dict[str, Any]:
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
    state["counters"]["rate_scale"] = 1.0
    return state
