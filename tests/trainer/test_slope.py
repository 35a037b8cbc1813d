"""The measurement of whether Q is Q, for a run and for a policy file."""

from dataclasses import asdict, replace
from pathlib import Path

import pytest
import torch

from luxkit.arena.match.bots import find_bot
from luxkit.arena.review.advisers import Adviser
from luxkit.bot.policy.file import Policy
from luxkit.trainer import dqn
from luxkit.trainer.learner import Learner
from luxkit.trainer.q_values import QValues
from luxkit.trainer.run import policy_slope
from luxkit.trainer.run.export import export_policy
from luxkit.trainer.slope import SlopeSums
from luxkit.tui.cli import run
from luxkit.tui.watch.readouts import q_heading
from tests.trainer.helpers import TINY, on_both_networks, spy, tiny_run


@pytest.mark.parametrize("real", [1.0, 4.5])
def test_the_slope_is_how_many_times_its_advantage_an_action_really_brings(real):
    advantages, values = torch.randn(25, 4000), torch.zeros(25, 4000)
    reward = real * advantages[:-1] + torch.randn(24, 4000)
    halves = zip(*(x.chunk(2, dim=1) for x in (values, advantages, reward)), strict=True)
    sums = SlopeSums.total(SlopeSums.of(*half, torch.full((24, 1), 0.9)) for half in halves)
    slope, margin = sums.estimate()
    assert abs(slope - real) < 1.5 * margin < 0.03 * real
    assert SlopeSums().estimate() is None


@pytest.mark.slow
@on_both_networks
def test_a_run_whose_actions_bring_twice_their_advantage_reports_2(
    challenges, monkeypatch, capsys, base
):
    """With no discount, an action's return is its reward. V is held at 0."""
    real, turns = dqn.evaluated, spy(monkeypatch, dqn.SelfPlay, "choose")

    def without_values(*arguments):
        frame = real(*arguments)
        return replace(frame, values=0 * frame.values)

    def twice_the_advantage(outcome, settings):
        return 2 * QValues(turns[-1][-1].frame, base.temperature).played_advantage.numpy()

    monkeypatch.setattr(dqn, "evaluated", without_values)
    monkeypatch.setattr(dqn, "reward", twice_the_advantage)
    (point,) = tiny_run(base=base, gamma=0.0, steps=2)["counters"]["history"]
    policy = Policy(Path("run/policy.onnx"))
    assert policy.card["slope"] == point["slope"] == pytest.approx(2, abs=0.01)
    assert not policy.in_tiles
    assert run(["report", "run"]) == 0 and "2.00 ± 0.00" in capsys.readouterr().out


@pytest.mark.slow
def test_the_same_play_with_doubled_scores_has_half_the_slope(monkeypatch, capsys):
    monkeypatch.setattr(policy_slope, "GAMES", 2)
    network, slopes = Learner(TINY).best, []
    for factor in (1, 2):
        network.advantage.head.weight *= factor
        settings = asdict(replace(TINY, temperature=0.001 * factor))
        export_policy(network, Path(f"{factor}.onnx"), 0, {"settings": settings})
    assert run(["report", "1.onnx", "2.onnx"]) == 0
    for line in capsys.readouterr().out.splitlines():
        slopes += [float(line.split()[-3])] if ".onnx" in line else []
    assert slopes[0] == pytest.approx(2 * slopes[1], abs=0.02) and abs(slopes[0]) > 0.1


@pytest.mark.parametrize(
    ("slope", "unit"), [(1.3, "Q in tiles"), (1.5, "Scores"), (None, "Scores")]
)
def test_the_viewer_says_tiles_only_of_scores_that_were_measured_to_be(slope, unit):
    export_policy(Learner(TINY).online, Path("my.onnx"), 0.0, {"slope": slope})
    assert q_heading(Adviser(find_bot("my.onnx"), "")).plain == f"{unit}, by my.onnx"
