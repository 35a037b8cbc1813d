"""The two ways a submission is run: as a program, and as a function that Kaggle calls."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from .agent import Agent
from .clock import TURN_SECONDS
from .pipe import serve


def run_as_program(
    policy: Path | None, launched: float, turn_seconds: float = TURN_SECONDS
) -> None:
    agent = Agent(policy, turn_seconds)
    serve(agent.answer, launched)
    if agent.is_thinking:
        os._exit(0)  # Tearing down onnxruntime under a running thread would abort.


class KaggleSeat:
    """Keeps what Kaggle says only at the start of a game."""

    def __init__(self, policy: Path | None, configuration: Any) -> None:
        self._agent = Agent(policy, (configuration or {}).get("actTimeout", TURN_SECONDS))
        self._size = 0, 0

    def act(self, observation: Any, started: float) -> list[str]:
        lines, turn = observation["updates"], observation["step"]
        if "width" in observation:
            self._size = observation["width"], observation["height"]
        elif turn == 0:
            width, height = map(int, lines[1].split())
            self._size = width, height
        return self._agent.answer(lines, self._size, observation["player"], turn, started)
