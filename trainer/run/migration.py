"""Brings the settings and checkpoints of earlier formats up to today's."""

from typing import Any

_FORMAT_1_DEFAULTS = {
    "network": "rows",
    "activation": "relu",
    "late_scale": 1.0,
    "huber": 3.0,
    "weighting": "crowd",
    "clip": 5.0,
}
"""What a run of format 1 trained with, if it does not say."""
_REMOVED = {
    "abandon": 0,
    "openings": 0,
    "opening_heat": 0,
    "urges": 0,
    "demo_starts": 0,
    "thrift": 0,
    "copy_rounds": 100,
    "optimiser": "adam",
}
"""Settings of format 1 that are gone, each with the value at which it did nothing."""


def settings_from_format_1(stored: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings that go on, and those that were in use and are dropped."""
    kept = _FORMAT_1_DEFAULTS | {name: it for name, it in stored.items() if name not in _REMOVED}
    dropped = {name: stored[name] for name, off in _REMOVED.items() if stored.get(name, off) != off}
    if kept["weighting"] == "spread":
        kept["weighting"], dropped["weighting"] = "crowd", "spread"
    return kept, dropped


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
