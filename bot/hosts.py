"""The two ways a submission is run: as a program, and as a function that Kaggle calls."""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import Any, Callable, Sequence

from .agent import Agent
from .clock import TURN_SECONDS
from .game.protocol import parse_state
from .game.state import Game
from .pipe import Answerer, serve

Strategy = Callable[[Game, int], "list[str]"]
"""A user's own bot: the state and its team -> commands."""


def run_as_program(
    policy: Path | None, launched: float, turn_seconds: float = TURN_SECONDS
) -> None:
    agent = Agent(policy, turn_seconds)
    serve(agent.answer, launched)
    if agent.is_thinking:
        os._exit(0)  # Tearing down onnxruntime under a running thread would abort.


def answer_kaggle(answer: Answerer, observation: Any, started: float) -> list[str]:
    size, team = (observation["width"], observation["height"]), observation["player"]
    return answer(observation["updates"], size, team, observation["step"], started)


def run_strategy(strategy: Strategy) -> None:
    """Play one game with `strategy` on stdin and stdout."""
    serve(_answerer(strategy), time.monotonic())


def kaggle_agent(strategy: Strategy) -> Callable[[Any, Any], list[str]]:
    """`strategy` as the function that Kaggle calls."""
    return lambda observation, _: answer_kaggle(_answerer(strategy), observation, time.monotonic())


def _answerer(strategy: Strategy) -> Answerer:
    def answer(
        lines: Sequence[str], size: tuple[int, int], team: int, turn: int, _: float
    ) -> list[str]:
        return strategy(parse_state(lines, *size, turn), team)

    return answer
