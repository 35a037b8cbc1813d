"""Tells which games one version of one bot played, whatever it was called in them."""

import functools
import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from luxkit.arena.errors import LuxkitError
from luxkit.arena.evaluation.contender import Entrant
from luxkit.arena.match.baselines import BASELINES
from luxkit.arena.match.bots import POLICIES
from luxkit.arena.replay import Replay
from luxkit.arena.replay.privacy import public_name


class Team(NamedTuple):
    name: str
    identity: str
    """The same for the same weights, or the same files of a program; failing those, the name."""


Teams = tuple[Team, Team]
"""The bot that was named first, and its opponent."""


def evaluated_teams(a: Entrant, b: Entrant) -> Teams:
    return _told_apart(_entered(a), _entered(b))


def recorded_teams(replay: Replay) -> Teams:
    names, digests = map(public_name, replay.names), replay.policies or ("", "")
    return _told_apart(*(Team(n, digest or n) for n, digest in zip(names, digests, strict=True)))


def _entered(entrant: Entrant) -> Team:
    name, source = public_name(re.sub(r"#\d+$", "", entrant.name)), entrant.source
    if source in POLICIES or source.lower().endswith(".onnx"):
        return Team(name, entrant.digest)
    return Team(name, source if source in BASELINES else f"{source} {entrant.version}")


def _told_apart(first: Team, second: Team) -> Teams:
    """Return the teams with different identities.

    A bot that plays itself is two bots, so that each game counts once.
    """
    if first.identity != second.identity:
        return first, second
    return first, Team(second.name + "#2" * (first.name == second.name), f"{second.identity}#2")


class Roster:
    """The bots of some games, which are given from the oldest to the newest."""

    def __init__(self, games: Sequence[Teams]) -> None:
        self._games = games
        self._newest_first = list(dict.fromkeys(t for teams in reversed(games) for t in teams))
        self._names = {team.identity: team.name for team in reversed(self._newest_first)}

    @functools.cached_property
    def labels(self) -> dict[str, str]:
        """By identity, a name for each bot. Versions that share one get a suffix."""
        uses = Counter(self._names.values())
        return {
            identity: name if uses[name] == 1 else f"{name}:{_tag(identity)}"
            for identity, name in self._names.items()
        }

    def find(self, bot: str | None) -> str:
        """Return the identity with this label, or of the newest version with this name.

        By default the name is the most common one.
        """
        counts = Counter(self._names[team.identity] for teams in self._games for team in teams)
        wanted = counts.most_common(1)[0][0] if bot is None else public_name(bot.strip())
        for spelling in (str, str.casefold):
            for name, identity in self._newest_first:
                if spelling(wanted) in (spelling(name), spelling(self.labels[identity])):
                    return identity
        common = ", ".join(repr(name[:40]) for name, _ in counts.most_common(8))
        raise LuxkitError(f"no game has a bot {bot!r}; choose --bot from {common}")

    def other_versions(self, identity: str) -> list[str]:
        """List the labels of the other bots that have played under one of this one's names."""
        names = {team.name for team in self._newest_first if team.identity == identity}
        others = (t.identity for t in self._newest_first if t.name in names)
        return [self.labels[other] for other in dict.fromkeys(others) if other != identity]


def _tag(identity: str) -> str:
    return hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:6]
