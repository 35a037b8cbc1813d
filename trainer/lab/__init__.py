"""The lectures' experiments. Each module has the method, and a `run` that measures its claims."""

import importlib
from dataclasses import dataclass
from typing import Literal, NamedTuple

from luxkit.trainer.figures import Figure, Row

Name = Literal["planning", "fqi", "q-learning", "divergence", "completeness"]


class Claim(NamedTuple):
    text: str
    holds: bool


@dataclass
class Experiment:
    rows: list[Row]
    figures: list[Figure]
    claims: list[Claim]


def run_experiment(name: Name, seed: int) -> Experiment:
    return importlib.import_module(f"luxkit.trainer.lab.{name.replace('-', '_')}").run(seed)
