"""Chooses whose Q-values are shown for each team, and says whether it is the one that played."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from luxkit.arena.match.bots import Bot, find_bot
from luxkit.arena.match.provenance import find_policy
from luxkit.arena.replay import Replay


class Adviser(NamedTuple):
    policy: Bot
    caveat: str
    """Empty only if it is certain that these weights played the team."""

    @property
    def in_tiles(self) -> bool:
        """Whether its scores were measured to be Q-values, in city tiles."""
        return self.policy.policy().in_tiles


def live_advisers(bots: Sequence[Bot], chosen: Bot | None, since: int = 0) -> list[Adviser]:
    """Return each team's adviser in a game that the bots play from the turn `since`."""
    late = f"It took over on turn {since}." if since else ""
    own = [found if found.kind == "policy" else None for found in bots]
    advisers = [_stand_in(chosen or ours, own) for ours in own]
    return [
        Adviser(
            adviser, late if adviser.digest == played.digest else "It is not playing this team."
        )
        for adviser, played in zip(advisers, bots, strict=True)
    ]


def replay_advisers(replay: Replay, file: Path, chosen: Bot | None) -> list[Adviser]:
    if replay.policies is None:
        return [Adviser(_stand_in(chosen, []), "It is not known to have played.")] * 2
    teams = list(zip(replay.names, replay.policies, strict=True))
    own = [find_policy(*team, file) if team[1] and not chosen else None for team in teams]
    advisers = [_stand_in(chosen or ours, own) for ours in own]
    return [
        Adviser(adviser, _caveat(adviser, *team))
        for adviser, team in zip(advisers, teams, strict=True)
    ]


def _stand_in(preferred: Bot | None, others: Sequence[Bot | None]) -> Bot:
    return preferred or next(filter(None, others), None) or find_bot("dqn")


def _caveat(adviser: Bot, name: str, digest: str) -> str:
    if adviser.digest == digest:
        return ""
    advice = (
        f" To see its own, give --policy the file that {name[:40]} played with." if digest else ""
    )
    return f"It did not play this team.{advice}"
