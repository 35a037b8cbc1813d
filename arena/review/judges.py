"""Chooses whose Q-values are shown for each team, and says whether it is the one that played."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from luxkit.arena.match.bots import Bot, find_bot
from luxkit.arena.replay import Replay
from luxkit.arena.replay.provenance import find_policy


class Judge(NamedTuple):
    policy: Bot
    caveat: str
    """Empty only if it is certain that these weights played the team."""

    @property
    def in_tiles(self) -> bool:
        """Whether its scores were measured to be Q-values, in city tiles."""
        return self.policy.policy().in_tiles


def live_judges(bots: Sequence[Bot], chosen: Bot | None, since: int = 0) -> list[Judge]:
    """The bots play from the turn `since`."""
    late = f"It took over on turn {since}." if since else ""
    own = [found if found.kind == "policy" else None for found in bots]
    judges = [_stand_in(chosen or ours, own) for ours in own]
    return [
        Judge(judge, late if judge.digest == played.digest else "It is not playing this team.")
        for judge, played in zip(judges, bots, strict=True)
    ]


def replay_judges(replay: Replay, file: Path, chosen: Bot | None) -> list[Judge]:
    if replay.policies is None:
        return [Judge(_stand_in(chosen, []), "It is not known to have played.")] * 2
    teams = list(zip(replay.names, replay.policies, strict=True))
    own = [find_policy(*team, file) if team[1] and not chosen else None for team in teams]
    judges = [_stand_in(chosen or ours, own) for ours in own]
    return [Judge(judge, _caveat(judge, *team)) for judge, team in zip(judges, teams, strict=True)]


def _stand_in(preferred: Bot | None, others: Sequence[Bot | None]) -> Bot:
    return preferred or next(filter(None, others), None) or find_bot("dqn")


def _caveat(judge: Bot, name: str, digest: str) -> str:
    if judge.digest == digest:
        return ""
    advice = f" Give --policy the weights that {name[:40]} had." if digest else ""
    return f"It did not play this team.{advice}"
