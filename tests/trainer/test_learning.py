"""The trainer's parts, in process."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from luxkit.arena.env.decisions import choose, observe, to_moves
from luxkit.arena.env.imitation import recognise
from luxkit.arena.errors import LuxkitError
from luxkit.arena.replay import write_replay
from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.policy.choice import score_table
from luxkit.bot.policy.file import Policy, probe_rows
from luxkit.trainer.demos.library import Library
from luxkit.trainer.experience import ReplayBuffer
from luxkit.trainer.exploration import Explorer
from luxkit.trainer.export import export_policy
from luxkit.trainer.learner import Learner
from luxkit.trainer.learning import minibatches, q_values, td_loss
from luxkit.trainer.network import Advantage, Sides, Spread
from luxkit.trainer.selfplay import SelfPlay
from luxkit.trainer.settings import PRESETS, Settings, Shape
from luxkit.trainer.soap import Soap
from luxkit.trainer.starts import RecordedStarts
from luxkit.trainer.stopwatch import Stopwatch
from luxkit.trainer.train import train
from tests.helpers import play

TINY = Settings(
    steps=3,
    games=8,
    sizes=(12,),
    hidden=(16,),
    critic_hidden=(16,),
    threads=1,
    evaluations=1,
    evaluation_maps=1,
    opponent="idle",
)


@pytest.fixture(scope="module")
def demos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demos")
    for seed in range(6):
        write_replay(folder / f"{seed}.json", play("rules", "greedy", seed))
    (folder / "notes.json").write_text("{}")
    return str(folder)


def weights_after(folder, **changes):
    train(replace(TINY, **changes), Path(folder))
    return torch.cat(
        [part.flatten() for part in torch.load(f"{folder}/checkpoint.pt")["online"].values()]
    )


def rollouts(settings, count):
    learner = Learner(settings)
    source = SelfPlay(settings, [12] * 4, np.random.default_rng(0), Stopwatch())
    score = learner.online.advantage.score_array
    return learner, [
        source.collect(score, score, range(settings.chunk_turns)) for _ in range(count)
    ]


def test_the_networks_own_commands_are_recognised_as_its_actions(game):
    games = game.states(range(0, game.result.turns, 5))
    seen = observe(games, np.arange(2 * len(games)))
    table = score_table(seen.legal, np.random.default_rng(0).random(len(seen.rows)))
    actions, _ = choose(games, seen, table)
    assert len(set(actions.tolist())) >= 12
    assert (
        recognise(games, seen, to_moves(games, seen.seat, seen.actor, actions))[0].tolist()
        == actions.tolist()
    )


def test_the_replay_buffer_never_writes_over_a_chunk_it_keeps():
    _, played = rollouts(replace(TINY, chunk_turns=6), 30)
    originals = [torch.cat([frame.piece_rows for frame in rollout.frames]) for rollout in played]
    buffer, rng, lengths = ReplayBuffer(4, 250_000), np.random.default_rng(0), set()
    for count, rollout in enumerate(played, start=1):
        buffer.add(rollout)
        lengths.add(len(buffer))
        for _ in range(10):
            rows = buffer.sample(rng).frame.piece_rows
            assert any(rows.equal(original) for original in originals[count - len(buffer) : count])
    assert 1 < max(lengths) <= 4


def test_with_every_extra_off_the_target_is_the_lectures():
    """y = r + gamma max_a Q'(s', a), where the maximum over joint actions is V'(s')."""
    settings = replace(PRESETS["lecture"], minibatches=1, precision="float32")
    learner, (rollout,) = rollouts(settings, 1)
    torch.nn.init.normal_(learner.target.critic.worth.weight)
    buffer = ReplayBuffer(1, 10**7)
    buffer.add(rollout)
    chunk = buffer.sample(np.random.default_rng(0))
    (batch,) = minibatches(
        chunk, learner.online, learner.target, settings, np.random.default_rng(5)
    )
    frame, order = chunk.frame, np.random.default_rng(5).permutation(chunk.reward.numel())
    pieces = frame.piece_rows, frame.piece_seat, frame.piece_weight, chunk.positions
    expected = (
        chunk.reward + settings.gamma * ~chunk.done * learner.target.critic(*pieces).view(-1, 4)[1:]
    )
    assert batch.returns.tolist() == pytest.approx(expected.flatten()[order].tolist(), abs=1e-4)
    table = frame.table(learner.online.advantage.score(frame.rows))
    regret = (table.gather(1, frame.action[:, None])[:, 0] - table.amax(1)) * (
        1 - 2 * (frame.seat % 2)
    )
    played = learner.online.critic(*pieces).index_add(0, frame.seat // 2, regret)
    assert q_values(learner.online, batch)[0].tolist() == pytest.approx(
        played[order].tolist(), abs=1e-4
    )


def test_streaming_learns_the_same_from_the_scores_that_it_played_by():
    settings = replace(TINY, league_share=0.5, precision="float32")
    learner, buffer = Learner(settings), ReplayBuffer(1, 10**7)
    source = SelfPlay(settings, [12] * 4, np.random.default_rng(0), Stopwatch())
    buffer.add(
        source.collect(
            learner.online.advantage.score_array, Advantage(Shape((8,))).score_array, range(24)
        )
    )
    chunk, networks = buffer.sample(np.random.default_rng(0)), (learner.online, learner.target)
    kept, recomputed = (
        minibatches(chunk, *networks, replace(settings, replay_chunks=n), np.random.default_rng(0))
        for n in (0, 1)
    )
    torch.testing.assert_close(vars(kept[0]), vars(recomputed[0]), atol=1e-4, rtol=0)


def test_an_abandoned_game_is_not_taken_for_a_finished_one():
    def games_at_turn_0(frame):
        fresh = frame.piece_rows[:, FEATURE_NAMES.index("turn")] == 0
        return len(set((frame.piece_seat[fresh] // 2).tolist()))

    _, (_, second, third) = rollouts(replace(TINY, abandon=1.0, chunk_turns=2), 3)
    assert games_at_turn_0(second.frames[-1]) == 0 and not np.any(second.dones)
    assert games_at_turn_0(third.frames[0]) == 3  # The fourth is in the patient place.


def test_an_urge_points_one_way_for_a_whole_chunk(game):
    games = game.states([3])
    seen = observe(games, np.arange(2))
    explorer = Explorer(replace(TINY, urges=1.0), 1, np.random.default_rng(0))
    first, again = (explorer.urged(games, seen, np.zeros(len(seen.rows))) for _ in range(2))
    steps = seen.rows[:, [FEATURE_NAMES.index(f"new_{kind}_step") for kind in ("forest", "mine")]]
    assert first.tolist() == again.tolist()
    moves = seen.rows[:, FEATURE_NAMES.index("move")] == 1
    assert first[moves].any() and (np.sign(first)[:, None] == steps)[moves].any(axis=1).all()


def test_a_teams_urge_moves_all_its_tiles_alike(game):
    games = game.states([40] * 20)
    seen = observe(games, np.arange(40))
    explorer = Explorer(replace(TINY, urges=0.5), 20, np.random.default_rng(0))
    bonus = explorer.urged(games, seen, np.zeros(len(seen.rows)))
    studies = seen.rows[:, FEATURE_NAMES.index("study")] == 1
    seats = np.repeat(seen.seat, np.bitwise_count(seen.legal))[studies]
    assert len(set(zip(seats, bonus[studies], strict=True))) == len(set(seats)) < len(seats)
    assert bonus[studies].min() < 0 < bonus[studies].max()


def test_soap_fits_correlated_features_that_adam_is_slow_on():
    torch.manual_seed(0)
    inputs = torch.randn(256, 1) + 0.03 * torch.randn(256, 8)
    wanted, errors = 20 * (inputs[:, :1] - inputs[:, 1:2]), []
    for kind in (Soap, torch.optim.Adam):
        weights = torch.zeros(1, 8, requires_grad=True)
        optimiser = kind([weights])
        optimiser.param_groups[0]["lr"] = 0.1
        for some in torch.randint(256, (300, 8)):
            optimiser.zero_grad()
            (inputs[some] @ weights.T - wanted[some]).square().mean().backward()
            optimiser.step()
        errors.append((inputs @ weights.T - wanted).square().mean().item())
    assert errors[0] < errors[1] / 3


def test_the_spread_of_returns_is_forecast_so_that_noisy_ones_pull_no_harder():
    torch.manual_seed(0)
    forecaster, noisy = Spread(1), torch.arange(400) % 2
    sides = Sides(noisy.repeat_interleave(2)[:, None].float(), torch.ones(800, 1))
    batch = SimpleNamespace(returns=(1 + 7 * noisy) * torch.tensor([1.0, 1, -1, -1]).repeat(100))
    q, optimiser = (
        torch.zeros(400, requires_grad=True),
        torch.optim.Adam(forecaster.parameters(), 0.01),
    )
    for _ in range(300):
        q.grad = None
        optimiser.zero_grad()
        td_loss(q, forecaster(sides), batch, 3.0).backward()
        optimiser.step()
    assert (q.grad[:2] / q.grad[0]).tolist() == pytest.approx([1, 1], rel=0.1)


def test_games_can_start_from_recorded_positions(demos):
    library = Library(Path(demos), ())
    for share, recorded in ((0.0, False), (1.0, True)):
        env = RecordedStarts([16] * 6, np.random.default_rng(0), library, share)
        env.restart(np.arange(6) < 5)
        assert (env.games["turn"] > 0).tolist() == [recorded] * 5 + [False]
        assert (env.games["width"] == 12).tolist() == [recorded] * 5 + [False]
    assert not weights_after("a", demos=demos, abandon=1.0, clone_share=0.0).equal(
        weights_after("b", demos=demos, abandon=1.0, clone_share=0.0, demo_starts=1.0)
    )


def test_a_periodic_target_moves_only_on_its_step():
    learner = Learner(replace(TINY, target_update="periodic", target_period=3))
    torch.nn.init.ones_(learner.online.advantage.head.weight)
    copied = []
    for _ in range(3):
        learner.finish_step()
        copied.append(
            learner.target.advantage.head.weight.equal(learner.online.advantage.head.weight)
        )
    assert copied == [False, False, True]


def test_every_method_is_a_setting_that_changes_what_is_learnt():
    changes = [{}, *({"bootstrap": name} for name in ("q", "target", "inverse-double"))]
    changes += [
        {"n_step": 1},
        {"n_step": 10},
        {"temperature": 0.0},
        {"target_update": "periodic"},
        {"replay_chunks": 0},
        {"optimiser": "soap"},
        {"urges": 0.5},
        {"abandon": 0.5},
        {"opening_heat": 0.5},
        {"huber": 0.1},
        {"activation": "silu"},
        {"late_scale": 0.1},
        {"openings": 0.5},
    ]
    learnt = [weights_after(f"run-{index}", **change) for index, change in enumerate(changes)]
    assert all(weights.isfinite().all() for weights in learnt)
    assert len({weights.numpy().tobytes() for weights in learnt}) == len(changes)


def test_the_same_seed_and_steps_give_the_same_policy():
    for folder, seed in (("a", 1), ("b", 1), ("c", 2)):
        train(replace(TINY, seed=seed, evaluations=3), Path(folder))
    a, b, c = (Path(folder, "policy.onnx").read_bytes() for folder in "abc")
    assert a == b != c


def test_self_play_learns_to_beat_greedy():
    settings = replace(
        TINY,
        steps=100,
        games=64,
        hidden=(64, 32),
        critic_hidden=(64, 32),
        opponent="greedy",
        evaluation_maps=10,
        final_learning_rate=5e-4,
    )
    assert train(settings, Path("run")).history[-1].win_rate >= 0.7


def test_cloning_reports_agreement_on_held_out_games(demos):
    history = train(
        replace(TINY, steps=10, hidden=(64,), demos=demos, teams=("Rules",), clone_share=0.8),
        Path("run"),
    ).history
    assert history[0].turns == 0 < history[-1].turns
    assert history[0].agreement > 0.55  # Choosing at random agrees about a third of the time.
    assert demos not in Path("run/policy.onnx").read_text("latin-1")


def test_a_team_that_is_in_no_game_is_refused_with_the_names_there_are(demos):
    with pytest.raises(LuxkitError, match="'greedy', 'rules'"):
        train(replace(TINY, demos=demos, teams=("nobody",)), Path("run"))
    assert not Path("run").exists()


def test_offline_learning_plays_no_training_game(demos, monkeypatch):
    monkeypatch.delattr(SelfPlay, "collect")
    start = torch.cat([part.flatten() for part in Learner(TINY).online.state_dict().values()])
    assert not weights_after("run", demos=demos, offline=True, steps=16).equal(start)


def test_export_refuses_a_network_that_onnx_computes_differently():
    class Moody(torch.nn.Module):
        def forward(self, rows):
            return rows[:, :4] + (0 if torch.onnx.is_in_onnx_export() else 100)

    network = Advantage(Shape((4,)))
    network.body = Moody()
    with pytest.raises(LuxkitError, match="differ"):
        export_policy(network, Path("policy.onnx"), 0, {})
    assert not Path("policy.onnx").exists()


@pytest.mark.parametrize(
    "layer", ["GELU", "SiLU", "Tanh", "LeakyReLU", "ELU", "Softplus", "LayerNorm"]
)
def test_numpy_runs_the_common_layers(layer):
    network = Advantage(Shape((8,)))
    network.body[1] = torch.nn.LayerNorm(8) if layer == "LayerNorm" else getattr(torch.nn, layer)()
    torch.nn.init.normal_(network.head.weight)
    export_policy(network, Path("policy.onnx"), 0, {})
    policy = Policy(Path("policy.onnx"), use_onnxruntime=False)
    rows = probe_rows(policy.card["probes"])
    np.testing.assert_allclose(policy(rows), network.score_array(rows), atol=1e-4)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_training_on_cuda(demos):
    assert weights_after("run", device="cuda", demos=demos, steps=8).isfinite().all()
