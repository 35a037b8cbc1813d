"""Exporting anyone's model, and teaching one from replays."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

import luxkit
from luxkit.arena.engine import step
from luxkit.arena.engine.state_text import format_state
from luxkit.arena.env.cells import CellView
from luxkit.arena.env.decisions import Moves, join_moves
from luxkit.arena.match.players import NetworkPlayer
from luxkit.bot.agent import Agent
from luxkit.bot.game.commands import format_commands
from luxkit.bot.policy.file import SHIPPED_POLICY, Policy
from luxkit.bot.policy.operators import OPERATORS
from luxkit.trainer.demos.decisions import recorded_moves


class Then(nn.Module):
    """15 channels, and then a function of them."""

    def __init__(self, function):
        super().__init__()
        self.first, self.function = nn.Conv2d(64, 15, 3, padding=1), function

    def forward(self, planes):
        return self.function(self.first(planes))


def conv(**options):
    return nn.Conv2d(15, 15, **options)


def trained_norm():
    norm = nn.BatchNorm2d(15)
    norm(3 * torch.randn(4, 15, 5, 5) + 1)
    return nn.Sequential(nn.ReLU(), norm)


def resized(x, mode, **options):
    return functional.interpolate(x[:, :, ::4, ::2], size=x.shape[2:], mode=mode, **options)


def padded_back(x):
    """As a U-Net does, where pooling has lost a row."""
    small = functional.max_pool2d(x, 5)
    down, across = x.size(2) - small.size(2), x.size(3) - small.size(3)
    return functional.pad(small, [across // 2, across - across // 2, down // 2, down - down // 2])


LAYERS = {
    "dilated groups": lambda: conv(kernel_size=3, padding=2, dilation=2, groups=3, bias=False),
    "stride and back": lambda: nn.Sequential(
        conv(kernel_size=3, stride=2, padding=1),
        nn.ConvTranspose2d(15, 15, 3, stride=2, padding=1, output_padding=1, groups=5),
    ),
    "reflect": lambda: conv(kernel_size=(3, 5), padding=(1, 2), padding_mode="reflect"),
    "same": lambda: conv(kernel_size=(3, 4), padding="same"),
    "batch norm": trained_norm,
    "group norm": lambda: nn.Sequential(nn.GroupNorm(3, 15), nn.BatchNorm2d(15)),
    "pools": lambda: nn.Sequential(
        nn.MaxPool2d(3, 2, ceil_mode=True),
        nn.AvgPool2d(3, 1, 1, count_include_pad=False),
        nn.AvgPool2d(3, 1, 1),
        nn.Upsample(scale_factor=2),
    ),
    "bilinear": lambda: (
        lambda x: resized(x, "bilinear") + resized(x, "bilinear", align_corners=True)
    ),
    "nearest": lambda: lambda x: resized(x, "nearest"),
    "padded back": lambda: padded_back,
    "squeeze and excite": lambda: lambda x: x * functional.adaptive_avg_pool2d(x, 1).sigmoid(),
    "sums": lambda: (
        lambda x: x.sum(1).unsqueeze(1).expand(-1, 15, -1, -1) + x.amax((2, 3), keepdim=True)
    ),
    "halves": lambda: (
        lambda x: torch.cat(x.split([4, 11], 1)[::-1], 1) + x[:, :5].repeat(1, 3, 1, 1)
    ),
    "flat": lambda: lambda x: x.flatten(1).softmax(1).view(x.shape) + x.log_softmax(1),
    "squeezed": lambda: lambda x: x + x.mean(1, keepdim=True).squeeze(0).floor().abs().exp(),
    "activations": lambda: nn.Sequential(
        nn.GELU(), nn.PReLU(15), nn.Hardswish(), nn.ELU(), nn.LeakyReLU(), nn.Softplus(), nn.Tanh()
    ),
    "arithmetic": lambda: lambda x: -(1 / (x.clamp(max=0.1) ** 2 + 1).sqrt()) - x,
    "dense": lambda: Dense(),
}


class Dense(nn.Module):
    def __init__(self):
        super().__init__()
        self.by_cell, self.whole = nn.Linear(15, 15), nn.Linear(15, 15)

    def forward(self, x):
        whole = self.whole(x.mean((2, 3)))[:, :, None, None]
        return self.by_cell(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2) + whole


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Using padding")
def test_each_numpy_operator_agrees_with_onnxruntime():
    torch.manual_seed(0)
    planes, used = np.random.default_rng(0).normal(size=(1, 64, 24, 24)).astype("f4"), set()
    for name, layer in LAYERS.items():
        file = luxkit.export(Then(layer()), "model.onnx")
        ours, theirs = Policy(file, use_onnxruntime=False), Policy(file)
        np.testing.assert_allclose(
            ours.cell_scores(planes), theirs.cell_scores(planes), atol=1e-4, rtol=1e-4, err_msg=name
        )
        used |= {node.operator for node in ours.model.nodes}
    assert set(OPERATORS) - used == set()


def best_legal(scores, masks):
    """[channel, y, x] -> the environment's action."""
    by_cell = np.where(masks.reshape(-1, 15), scores.reshape(15, -1).T, -np.inf)
    return np.stack([by_cell[:, :11].argmax(1), by_cell[:, 11:].argmax(1)], axis=1).ravel()


@pytest.mark.slow
@pytest.mark.parametrize("team", [0, 1])
def test_an_exported_model_plays_what_it_would_in_the_environment(team):
    torch.manual_seed(0)
    model = Then(nn.Tanh())
    file, env = luxkit.export(model, "cnn.onnx"), gymnasium.make("luxkit:Lux-v0", team=team)
    planes, info = env.reset(options={"map": 5})
    for _ in range(9):
        scores = model(torch.tensor(planes)[None])[0].detach().numpy()
        planes, *_, info = env.step(best_legal(scores, info["action_mask"]))
    in_env, agent = env.unwrapped.replay(), Agent(file, turn_seconds=1e6)
    compiled = NetworkPlayer.of(Policy(file))
    for turn, games in enumerate(in_env.walk(range(9))):
        played = sorted(text for by, text in in_env.commands[turn] if by == team)
        lines = format_state(games).split("\n")
        assert sorted(agent.answer(lines, (12, 12), team, turn, 1e9)) == played
        assert (
            sorted(format_commands(compiled.act(games, np.array([team])).moves.commands)) == played
        )
    assert model.training and sum(by == team for turn in in_env.commands for by, _ in turn) > 1


@pytest.mark.slow
def test_a_stable_baselines_policy_keeps_its_logits_and_its_one_size():
    from stable_baselines3 import PPO

    env = gymnasium.make("luxkit:Lux-v0", size=16)
    model, (planes, _) = PPO("MlpPolicy", env, seed=0, device="cpu"), env.reset(seed=0)
    policy = Policy(luxkit.export(model, "ppo.onnx"))
    scores, everything = policy.cell_scores(planes[None]), np.ones(16 * 16 * 15, bool)
    assert np.array_equal(
        best_legal(scores, everything), model.predict(planes, deterministic=True)[0]
    )
    assert list(luxkit.evaluate("ppo.onnx", "idle", maps=2).by_size) == [16]
    assert luxkit.match("idle", "ppo.onnx", seed=1).result.size == 16
    with pytest.raises(luxkit.LuxkitError, match="plays only maps of size 16"):
        luxkit.match("ppo.onnx", "idle", size=12)
    report = luxkit.pack("ppo.onnx").report
    assert report.passed and any("only maps of size 16" in each.cause for each in report.findings)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (nn.Conv2d(20, 15, 1), r"fails \(.*20 channels.*must map \[batch, 64"),
        (nn.Conv2d(64, 5, 1), r"gives \[1, 5, 12, 12\]"),
        (Then(lambda x: x.sin()), "needs Sin"),
        (Then(lambda x: x if x.shape[2] == 12 else -x), "other scores on 16x16"),
        ("a string", "takes a torch module"),
    ],
)
def test_a_model_that_could_not_play_is_refused(model, message):
    with pytest.raises(luxkit.LuxkitError, match=message):
        luxkit.export(model, "model.onnx")
    assert not Path("model.onnx").exists()


def test_export_never_replaces_a_trained_policy():
    Path("policy.onnx").write_bytes(SHIPPED_POLICY.read_bytes())
    with pytest.raises(luxkit.LuxkitError, match="exists"):
        luxkit.export(Then(nn.Tanh()), "policy.onnx")


def test_the_datasets_labels_played_as_actions_give_the_recorded_turn(game):
    game.save("games/1.json")
    data = luxkit.dataset("games", teams="rules")
    games = game.states([0])
    (planes, labels), view = data[0], CellView.of(games, 0)
    assert np.array_equal(planes, view.planes()[0]) and (labels >= 0).sum() == 2
    theirs = recorded_moves(game, [0])
    theirs = Moves(*(column[theirs.commands[:, 0] == 1] for column in theirs))
    step(
        games,
        *join_moves(
            [view.moves(labels.clamp(min=0).permute(1, 2, 0).numpy().reshape(1, -1)), theirs]
        ),
    )
    assert format_state(games) == format_state(game.states([1]))
    batch, wanted = next(iter(torch.utils.data.DataLoader(data, len(data))))
    acted = (wanted[:, 0] > 0) & (batch[:, luxkit.PLANES.index("our_ready")] == 0)
    assert not acted.any() and set(wanted[:, 1].unique().tolist()) >= {-100, 1, 2}
    with pytest.raises(luxkit.LuxkitError, match="1 of 12x12"):
        luxkit.dataset("games", teams="rules", size=16)
