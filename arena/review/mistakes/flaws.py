"""The kinds of mistake, and how each is summed up."""

from enum import StrEnum
from typing import NamedTuple


class MistakeKind(StrEnum):
    FAILED = "bot failed"
    NEGLECTED = "cities left to die"
    UNFUELLED = "cities far from fuel"
    STARVED = "starved units"
    IDLE = "idle workers"
    FELLED = "forests cut early"
    RESEARCH = "late research"
    SLOTS = "unused unit slots"
    COLLIDED = "collisions"
    REJECTED = "rejected commands"


class Mistake(NamedTuple):
    turn: int
    """One whose state shows it."""
    team: int
    flaw: MistakeKind
    tiles: float
    """What it is estimated to have cost, in city tiles."""
    amount: int
    """How many of the things that its flaw counts, which `WORDING` names."""
    cell: int | None
    what: str
    """It follows the team's name."""
    dead_tiles: int = 0
    """Those of a city whose death is put down to another flaw than a lack of deliveries."""


class Wording(NamedTuple):
    total: str
    """It follows the team's name, and takes the amount."""
    noun: str
    fix: str


WORDING = {
    MistakeKind.FAILED: Wording(
        "failed with {} to go", "turn", "The log shows its last error message."
    ),
    MistakeKind.NEGLECTED: Wording(
        "lost {} at night, with enough fuel nearby",
        "tile",
        "Before dusk, send workers to the cities that will run short.",
    ),
    MistakeKind.UNFUELLED: Wording(
        "lost {} at night, with too little fuel nearby",
        "tile",
        "Build beside fuel, and only as many tiles as that fuel can keep alive.",
    ),
    MistakeKind.STARVED: Wording(
        "let {} starve", "unit", "By dusk, a worker needs 40 wood, a resource in reach or a city."
    ),
    MistakeKind.IDLE: Wording(
        "left workers idle for {} in all",
        "turn",
        "Give each worker a job: a full one should build or deliver.",
    ),
    MistakeKind.FELLED: Wording(
        "cleared {} early",
        "forest cell",
        "Leave wood on each cell that the other team cannot take, and it grows back.",
    ),
    MistakeKind.RESEARCH: Wording(
        "got coal or uranium {} late in all",
        "turn",
        "A city tile that cannot build a unit should research.",
    ),
    MistakeKind.SLOTS: Wording(
        "left unit slots empty for {} in all", "turn", "Build a worker for each city tile."
    ),
    MistakeKind.COLLIDED: Wording(
        "had {} collide", "move", "Keep track of the cells that team-mates will be on next turn."
    ),
    MistakeKind.REJECTED: Wording(
        "had {} rejected", "command", "The log gives the reason for each rejection."
    ),
}
