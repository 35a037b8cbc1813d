"""Answers each turn with the network's moves or, when it cannot, with the rule bot's."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Sequence

import numpy as np

from .clock import TURN_SECONDS, Clock, OutOfTime
from .game.census import Census
from .game.commands import format_commands, new_commands
from .game.protocol import parse_state
from .game.state import Game
from .policy.cell_choice import best_or_stay
from .policy.choice import score_table
from .policy.decider import Decider, board_of, commands_of
from .policy.file import Policy
from .policy.lookahead import best_plan, candidate_tables, plans_to_try
from .policy.reading import PolicyError
from .rules.jobs import Ledger
from .rules.play import Search, play_by_rules

TRACE_VARIABLE = "LUXKIT_TRACE"
"""When set, every turn writes one of the two lines below to stderr, for `luxkit check` to count."""
NETWORK_TRACE, RULES_TRACE = "luxkit: turn by network", "luxkit: turn by rules"
FALLBACK_NOTICE = "the rule bot answers instead"


class Agent:
    """With no policy, it is the rule bot."""

    def __init__(self, policy: Path | None, turn_seconds: float = TURN_SECONDS) -> None:
        self._path = policy
        self._traces = policy is not None and TRACE_VARIABLE in os.environ
        self._policy: Policy | None = None
        self._clock = Clock(turn_seconds)
        self._decider = Decider()
        self._rules = Census(), Ledger(), Search()
        self._said: set[str] = set()

    def answer(
        self, lines: Sequence[str], size: tuple[int, int], team: int, turn: int, started: float
    ) -> list[str]:
        """Return the commands for one turn.

        Never raises. `started` is when the referee's clock began, by `time.monotonic`.
        """
        try:
            game = parse_state(lines, *size, turn)
            commands = self._by_network(game, team, started)
            if self._traces:
                print(
                    RULES_TRACE if commands is None else NETWORK_TRACE, file=sys.stderr, flush=True
                )
            if commands is None:
                commands = new_commands()
                commands = commands[: play_by_rules(game, team, *self._rules, commands)]
            return format_commands(commands)
        except Exception as error:
            self._say_once(f"a turn could not be read ({type(error).__name__}); doing nothing")
            return []

    @property
    def is_thinking(self) -> bool:
        """Whether a late answer is still being worked out."""
        return self._clock.is_busy

    def _by_network(self, game: Game, team: int, started: float) -> np.ndarray | None:
        if self._path is None:
            return None
        name = self._path.name
        try:
            return self._clock.within_turn(started, lambda: self._think(game, team))
        except OutOfTime:
            problem = "the network would run late"
        except PolicyError as error:
            problem = f"the policy {name} {error}"
            if self._policy is None:
                self._path = None
        except Exception as error:
            problem = f"the network failed ({type(error).__name__})"
        self._say_once(f"{problem}; {FALLBACK_NOTICE}")
        return None

    def _think(self, game: Game, team: int) -> np.ndarray:
        if self._policy is None:
            assert self._path
            self._policy = Policy(self._path)
        policy, decider = self._policy, self._decider
        options = decider.options(game, team)
        board = board_of(game, team, options) if policy.network.sees_board else None
        table = score_table(options.legal, policy(options.rows, board))
        if policy.network.picks_by_cell:
            actions = decider.choose(game, team, options, best_or_stay(table))
            return commands_of(game, options, np.array(actions))
        count = plans_to_try(policy.plans, game.n_units)
        tables = candidate_tables(table, game.turn, options.actor, policy.temperature, count)
        plans = np.array([decider.choose(game, team, options, each) for each in tables])
        best = best_plan(
            plans, team, lambda some: policy.value(decider.planes_after(game, options, some))
        )
        return commands_of(game, options, plans[best])

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            print(f"luxkit: {message}", file=sys.stderr, flush=True)
