"""A Lux AI Season 1 bot, packed by luxkit. It runs as a program, and under Kaggle's loader."""

from __future__ import annotations

import importlib
import os
import time
from pathlib import Path
from typing import Any

LAUNCHED = time.monotonic()
PACKAGE = "@PACKAGE@"
"""Named after its contents, so that two versions in one process never share a module."""
POLICY = "@POLICY@"
BOTS: list[Any] = []

# One thread is quickest for so small a network, and starts soonest.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# Kaggle offers this folder on sys.path only while this file loads, so import everything now.
HOSTS = importlib.import_module(PACKAGE + ".hosts")
POLICY_PATH = Path(str(HOSTS.__file__)).resolve().with_name(POLICY) if POLICY else None

if __name__ == "__main__":
    HOSTS.run_as_program(POLICY_PATH, LAUNCHED)


# Kaggle calls the last function that this file defines.
def agent(observation: Any, configuration: Any) -> list[str]:
    started = time.monotonic() if BOTS else LAUNCHED
    if not BOTS:
        BOTS.append(HOSTS.Agent(POLICY_PATH, (configuration or {}).get("actTimeout", 3)))
    return HOSTS.answer_kaggle(BOTS[0].answer, observation, started)
