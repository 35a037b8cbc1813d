"""The report on whether a policy's scores are Q-values."""

from collections.abc import Sequence

from luxkit.arena.match.bots import Bot
from luxkit.arena.replay.privacy import public_name
from luxkit.arena.warm_up import warm_up
from luxkit.bot.policy.file import TRUE_SLOPES
from luxkit.tui.output.text import note
from luxkit.tui.report.document import Section, TextTable

MEANING = (
    "The slope tests whether a policy's scores are real Q-values. It comes from a regression of "
    "what each action turned out to be worth (its lambda return less V) on its predicted "
    "advantage, and is given with its 95% margin. A true Q-function has a slope of 1; from "
    f"{TRUE_SLOPES[0]} to {TRUE_SLOPES[1]}, the scores can be read as city tiles."
)


def slope_text(slope: float | None, margin: float | None) -> str:
    return "-" if slope is None or margin is None else f"{slope:.2f} ± {margin:.2f}"


def slopes_section(policies: Sequence[Bot]) -> Section:
    from luxkit.trainer.run.policy_slope import measure_slope  # It needs torch.

    warm_up()
    rows = [["Policy", "Map", "Turns", "Critic", "Slope"]]
    for found in policies:
        note(f"Playing {found.name} against itself (a minute or so)...")
        sums, size, turns, has_own_critic = measure_slope(found)
        rows.append(
            [
                public_name(found.name),
                f"{size}x{size}",
                f"{turns:,}",
                "its own" if has_own_critic else "dqn's",
                slope_text(*sums.estimate() or (None, None)),
            ]
        )
    return Section("Are the scores Q-values?", [TextTable(rows), MEANING])
