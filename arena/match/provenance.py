"""Notes in a replay which policies played it, and finds them again."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from luxkit.arena.errors import LuxkitError
from luxkit.arena.match.bots import POLICIES, Bot, find_bot, name_of, policy_digest
from luxkit.arena.replay.privacy import public_name
from luxkit.arena.replay.record import Replay

_FOLDERS_ABOVE = 4


def signed(replay: Replay, bots: Sequence[Bot]) -> Replay:
    """Add each team's policy digest to the replay, and take out the programs' folders."""
    first, second = (found.digest if found.kind == "policy" else "" for found in bots)
    remarks = [
        remark._replace(text=_without_folder(remark.text, bots[remark.team]))
        for remark in replay.remarks
    ]
    return replace(replay, policies=(first, second), remarks=remarks)


def find_policy(name: str, digest: str, saved_in: Path) -> Bot | None:
    """The policy with exactly these weights, looked for here and around a replay's file."""
    for file in _candidates(name, saved_in):
        try:
            if file.suffix.lower() == ".onnx" and policy_digest(file) == digest:
                found = find_bot(name_of(file))
                if found.digest == digest:
                    return replace(found, name=_label(found, name))
        except (LuxkitError, OSError, ValueError):
            continue
    return None


def _label(found: Bot, played_as: str) -> str:
    """The name that it played under, unless the weights have moved to another."""
    places = (found.path, found.path.parent)
    in_place = any(place.as_posix().endswith(f"/{played_as}") for place in places)
    return played_as if in_place else public_name(found.name)


def _candidates(name: str, saved_in: Path) -> Iterator[Path]:
    typed = Path(os.path.expanduser(name.replace("\0", "").partition("#")[0]))
    if name in POLICIES:
        yield POLICIES[name]
    for folder in (Path(), *saved_in.absolute().parents[:_FOLDERS_ABOVE]):
        yield from (folder / typed, folder / typed / "policy.onnx")
        yield from sorted([*folder.glob("runs/*/policy.onnx"), *folder.glob("*.onnx")])
    yield from POLICIES.values()


def _without_folder(text: str, found: Bot) -> str:
    folder = found.path.parent
    return text.replace(str(folder), public_name(str(folder))) if folder.name else text
