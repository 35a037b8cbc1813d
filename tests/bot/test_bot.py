"""The bot as it ships: plain Python, with its clock and its fallback."""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from luxkit.arena.engine.state_text import format_state
from luxkit.arena.env.decisions import observe
from luxkit.arena.match.baselines import BASELINES
from luxkit.arena.match.bots import find_bot
from luxkit.arena.match.referee import Referee, both_seats, mean_outcome
from luxkit.arena.match.time_control import TimeControl
from luxkit.bot.agent import FALLBACK_NOTICE, Agent
from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.game.actions import ACTIONS
from luxkit.bot.game.commands import format_commands
from luxkit.bot.game.constants import MAP_SIZES
from luxkit.bot.game.protocol import parse_state
from luxkit.bot.game.record import records, to_batch
from luxkit.bot.game.state import Game
from luxkit.bot.policy.choice import with_gumbel_noise
from luxkit.bot.policy.decider import Decider
from luxkit.bot.policy.file import Policy
from luxkit.bot.policy.reading import METADATA_KEY, SHIPPED_POLICY
from tests.helpers import LUXKIT, SMALL_POLICY, luxkit, play

UNSEEN_SEEDS = range(5_000_000, 5_000_008)


@pytest.fixture(scope="module")
def positions():
    """Batches of one, with carts, roads, stacks and full cities among them."""
    replays = play("dqn-small", "rules", 11, 24), play("random", "dqn-small", 12, 12)
    return [games.copy() for r in replays for games in r.walk(range(0, r.result.turns, 31))]


def parsed(games):
    game = games[0]
    return format_state(games).split("\n"), int(game.width), int(game.height), int(game.turn)


def test_a_parsed_state_prints_as_it_was_read(positions):
    for games in positions:
        assert format_state(to_batch(parse_state(*parsed(games)))) == format_state(games)


@pytest.mark.slow
def test_plain_features_equal_compiled_ones(positions):
    plain = Decider()
    for games in positions:
        for team in range(2):
            options, seen = (
                plain.options(parse_state(*parsed(games)), team),
                observe(games, np.array([team])),
            )
            assert (options.actor.tolist(), options.legal.tolist()) == (
                seen.actor.tolist(),
                seen.legal.tolist(),
            )
            np.testing.assert_allclose(options.rows, seen.rows, atol=1e-4)


def test_features_do_not_depend_on_what_was_observed_before(positions):
    batch = records(Game, len(positions))
    batch[:] = np.concatenate(positions)
    together = observe(batch, 2 * np.arange(len(batch)))
    apart = [observe(games, np.array([0])).rows for games in reversed(positions)]
    np.testing.assert_array_equal(together.rows, np.concatenate(apart[::-1]))


@pytest.mark.parametrize(("name", "policy"), [("dqn", SHIPPED_POLICY), ("rules", None)])
def test_the_plain_bot_plays_the_compiled_bots_moves(positions, name, policy):
    agent, compiled = Agent(policy, turn_seconds=1e6), find_bot(name).player(TimeControl())
    for games in positions:
        lines, width, height, turn = parsed(games)
        expected = format_commands(compiled.act(games, np.array([1])).moves.commands)
        assert agent.answer(lines, (width, height), 1, turn, time.monotonic()) == expected


def test_dithered_choices_follow_the_softmax():
    table = np.full((360, ACTIONS), -np.inf, np.float32)
    table[:, :2] = 0, -0.01 * np.log(3)
    picks = [
        with_gumbel_noise(table, np.arange(360), np.full(360, actor), 0.01).argmax(1)
        for actor in range(20)
    ]
    assert np.mean(picks) == pytest.approx(0.25, abs=0.02)
    assert np.std(np.mean(picks, axis=1)) < 0.05


@pytest.mark.parametrize("file", [SHIPPED_POLICY, SMALL_POLICY])
def test_numpy_and_onnxruntime_give_the_same_scores(file):
    by_numpy = Policy(file, use_onnxruntime=False)
    scores = by_numpy.probes.scores
    np.testing.assert_allclose(scores(by_numpy), scores(Policy(file)), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["dqn", "rules", "random"])
def test_no_command_is_ever_illegal(name):
    with Referee(
        [find_bot(name).player(TimeControl()), BASELINES["rules"]], both_seats(range(4), MAP_SIZES)
    ) as referee:
        referee.play()
    assert referee.rejected.sum() == 0


def test_the_rule_bots_units_never_collide_with_each_other():
    replay = play("rules", "idle", size=24)
    assert replay.result.tiles[0] > 5
    assert replay.rejections == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stronger", "weaker"), [("dqn", "rules"), ("rules", "greedy"), ("greedy", "random")]
)
def test_the_built_in_bots_rank_as_promised(stronger, weaker):
    players = [find_bot(name).player(TimeControl()) for name in (stronger, weaker)]
    assert mean_outcome(*players, both_seats(UNSEEN_SEEDS, MAP_SIZES))[0] > 0.7


def dialogue(game, turns):
    return "1\n12 12\n" + "\n".join(list(game.state_texts())[:turns]) + "\n"


def edited_policy(edit):
    model = onnx.load(SMALL_POLICY)
    edit(model)
    onnx.save(model, "policy.onnx")


def after_output(model, nodes, **constants):
    """Appends nodes that turn "scores" into "advantage"."""
    model.graph.node[-1].output[0] = "scores"
    model.graph.node.extend(
        helper.make_node(op, inputs, [output], **more) for op, inputs, output, more in nodes
    )
    model.graph.initializer.extend(
        numpy_helper.from_array(value, name) for name, value in constants.items()
    )


def nan_on_turn_ten(model):
    """Sound on the policy's own probes, and NaN on turn 10 alone."""
    nodes = [
        ("Gather", ["rows", "column"], "turn", {"axis": 1}),
        ("Sub", ["turn", "tenth"], "gap", {}),
        ("Div", ["gap", "gap"], "one", {}),
        ("Mul", ["scores", "one"], "advantage", {}),
    ]
    after_output(
        model,
        nodes,
        column=np.array(FEATURE_NAMES.index("turn")),
        tenth=np.array(10 / 360, np.float32),
    )


def slow(model):
    """Many seconds of matrix products that depend on the input."""
    nodes = [
        ("ReduceMean", ["scores"], "mean", {}),
        ("Mul", ["mean", "zero"], "small", {}),
        ("Expand", ["small", "shape"], "m0", {}),
    ]
    nodes += [("MatMul", [f"m{i}", f"m{i}"], f"m{i + 1}", {}) for i in range(200)]
    nodes += [
        ("ReduceMean", ["m200"], "nothing", {"keepdims": 0}),
        ("Add", ["scores", "nothing"], "advantage", {}),
    ]
    after_output(model, nodes, zero=np.zeros(1, np.float32), shape=np.array([2000, 2000]))


def other_features(model):
    card = json.loads(model.metadata_props[0].value)
    card["features"]["cargo"] += 1
    helper.set_model_props(model, {METADATA_KEY: json.dumps(card)})


BROKEN = {
    "is missing": lambda: None,
    "is corrupt": lambda: Path("policy.onnx").write_bytes(SHIPPED_POLICY.read_bytes()[:5000]),
    "does not say which features": lambda: edited_policy(lambda model: model.metadata_props.pop()),
    "other features (cargo)": lambda: edited_policy(other_features),
    "would run late": lambda: edited_policy(slow),
}


@pytest.mark.slow
@pytest.mark.parametrize("problem", BROKEN)
def test_the_rule_bot_answers_for_a_broken_policy_and_says_so_once(game, problem):
    BROKEN[problem]()
    done = luxkit("bot", "policy.onnx", input=dialogue(game, 3))
    assert done.stdout == luxkit("bot", "rules", input=dialogue(game, 3)).stdout
    (notice,) = done.stderr.splitlines()
    assert problem in notice and FALLBACK_NOTICE in notice


@pytest.mark.slow
def test_only_the_turn_with_nan_falls_back(game):
    edited_policy(nan_on_turn_ten)
    done, network, rules = (
        luxkit("bot", name, "--turn-seconds", 60, input=dialogue(game, 30))
        for name in ("policy.onnx", "dqn-small", "rules")
    )
    expected = network.stdout.splitlines()
    expected[20] = rules.stdout.splitlines()[20]
    assert done.stdout.splitlines() == expected != rules.stdout.splitlines()
    assert done.stderr.count("NaN") == 1


@pytest.mark.parametrize("text", ["", "0\n12 12\nrp 0 0\n"])
def test_the_bot_exits_quietly_at_the_end_of_its_input(text):
    done = luxkit("bot", input=text)
    assert (done.stdout, done.stderr) == ("", "")


def test_the_bot_answers_a_state_it_cannot_read_and_plays_on(game):
    damaged = dialogue(game, 2).replace("rp 0 0", "u 0 0 u_1 99 99", 1).replace("\n", "\r\n")
    done = subprocess.run([*LUXKIT, "bot"], input=damaged.encode(), capture_output=True, check=True)
    assert done.stdout.startswith(b"\nD_FINISH\n") and done.stdout.count(b"D_FINISH") == 2
    assert b"could not be read" in done.stderr


@pytest.mark.slow
def test_a_baseline_speaks_the_protocol_too(game):
    assert luxkit("bot", "greedy", input=dialogue(game, 1)).stdout.startswith("r ")


def test_onnxruntime_is_loaded_with_its_telemetry_off():
    script = """
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
def hook(event, args):
    if event == "import" and args[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(hook)
from luxkit.bot.policy.reading import SHIPPED_POLICY
from luxkit.bot.policy.file import Policy
Policy(SHIPPED_POLICY)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1\n"
