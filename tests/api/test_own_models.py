"""Exporting anyone's model, and teaching one from replays."""

import copy
import json
import re
import subprocess
import threading
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from torch import nn
from torch.nn import functional

import luxkit
from luxkit.arena.engine import step
from luxkit.arena.engine.state_text import format_state
from luxkit.arena.env.cells import CellView
from luxkit.arena.env.decisions import Moves, join_moves
from luxkit.arena.maps import new_game, new_games
from luxkit.arena.match.players import NetworkPlayer
from luxkit.bot.agent import Agent
from luxkit.bot.game.commands import format_commands
from luxkit.bot.policy.file import Policy
from luxkit.bot.policy.reading import SHIPPED_POLICY
from luxkit.trainer.imitation.recorded import recorded_moves
from tests.helpers import ROOT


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


class Dense(nn.Module):
    def __init__(self):
        super().__init__()
        self.by_cell, self.whole = nn.Linear(15, 15), nn.Linear(15, 15)

    def forward(self, x):
        whole = self.whole(x.mean((2, 3)))[:, :, None, None]
        return self.by_cell(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2) + whole


class Attending(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.TransformerEncoderLayer(15, 3, 8, batch_first=True)
        self.norm, self.reader = nn.RMSNorm(15), nn.GRU(15, 15, batch_first=True)

    def forward(self, x):
        columns = self.norm(self.reader(self.layer(x.mean(2).mT))[0]).mT
        shared = functional.scaled_dot_product_attention(x, x[:, :5], x[:, 5:10], enable_gqa=True)
        return shared + columns[:, :, None]


def pooled(x):
    parts = (
        functional.adaptive_avg_pool2d(x, 5),
        functional.adaptive_max_pool2d(x, (1, None)),
        functional.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
        functional.max_pool2d(x, x.shape[2:]),
        functional.interpolate(x, 7, mode="area"),
    )
    return sum(functional.interpolate(part, x.shape[2:], mode="bicubic") for part in parts)


def ranked(x):
    top = x.take_along_dim(x.argmax(1, keepdim=True), 1) + x.topk(2, 1)[0].std(1, keepdim=True)
    return torch.where((x > 0) + (x <= -0.1), torch.max(x, -x), top) + x // 0.3


def turned(x):
    columns = torch.arange(x.shape[3]).sin() + x.diagonal(0, 2, 3)[..., None]
    thirds = torch.cat(x.tensor_split(3, 2)[::-1], 2) + x[:, :5].repeat_interleave(3, 1)
    return torch.einsum("bcij,bcjk->bcik", x.rot90(-1, (2, 3)), x) + columns + thirds


def selected(x):
    cells = x[0].flatten(1).T.clone()
    chosen = cells[:, 0] > cells[:, 0].mean()
    cells[chosen] = cells[chosen].view(cells[chosen].shape[0], 3, 5).flip(2).flatten(1)
    return cells.T.reshape(x.shape)


def watched(x):
    """It reads values, but its scores do not hang on them."""
    assert not x.isnan().any(), f"the mean is {x.mean().item()}"
    return x / (1 + x.data.abs().max()) if torch.ones_like(x).all() else -x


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
    "attention": Attending,
    "same, dilated": lambda: conv(kernel_size=(3, 4), padding="same", dilation=3),
    "one axis": lambda: nn.Sequential(
        nn.Flatten(2), nn.Conv1d(15, 15, 3, padding="same"), Square()
    ),
    "adaptive pools": lambda: pooled,
    "comparisons": lambda: ranked,
    "turns": lambda: turned,
    "selection": lambda: selected,
    "harmless reads": lambda: watched,
    "by size": lambda: lambda x: x if x.shape[2] == 12 else -x * int(x.size(3)) / 24,
}


class Square(nn.Module):
    def forward(self, x):
        return x.unflatten(2, (int(x.shape[2] ** 0.5), -1))


class Branches(nn.Module):
    """Several layers side by side, which is quicker to export than each alone."""

    def __init__(self, names):
        super().__init__()
        self.parts = nn.ModuleList(Then(LAYERS[name]()) for name in names)

    def forward(self, planes):
        return sum(part(planes) for part in self.parts)


@pytest.fixture(scope="module")
def at_night(game):
    """Planes of 12x12 that `export` has not seen."""
    return CellView.of(game.states([75]), 1).planes()


def assert_scores(file, planes, expected):
    for use_onnxruntime in (True, False):
        scores = Policy(file, use_onnxruntime).network.cell_scores(planes)
        np.testing.assert_allclose(scores, expected, rtol=1e-3, atol=1e-4)


def scores_of(module, planes):
    return module.eval()(torch.tensor(planes)).detach().numpy()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Using padding")
@pytest.mark.parametrize("part", range(3))
def test_ordinary_torch_exports_for_every_size_and_runs_on_the_old_numpy(
    part, at_night, old_python
):
    torch.manual_seed(0)
    model = Branches(list(LAYERS)[part::3])
    file, expected = luxkit.export(model, "model.onnx"), scores_of(model, at_night)
    assert Policy(file).sizes == [12, 16, 24, 32]
    assert_scores(file, at_night, expected)
    np.save("planes.npy", at_night)
    script = f"""
import pathlib, sys, numpy
sys.path.insert(0, {str(ROOT)!r})
from bot.policy.file import Policy
network = Policy(pathlib.Path("model.onnx")).network
numpy.save("old.npy", network.cell_scores(numpy.load("planes.npy")))
"""
    subprocess.run([old_python, "-B", "-c", script], check=True)
    np.testing.assert_allclose(np.load("old.npy"), expected, rtol=1e-3, atol=1e-4)


class MidTraining(nn.Module):
    """All that a module picks up in training, and that cannot be copied or traced."""

    def __init__(self):
        super().__init__()
        self.first = nn.Sequential(nn.LeakyReLU(0.5, inplace=True), nn.Conv2d(64, 15, 1))
        self.normed = nn.Sequential(
            nn.utils.spectral_norm(conv(kernel_size=1)),
            nn.utils.parametrizations.spectral_norm(conv(kernel_size=1)),
            nn.utils.parametrizations.weight_norm(conv(kernel_size=1)),
            nn.BatchNorm2d(15),
        )
        self.compiled = torch.compile(nn.Tanh(), backend="eager")
        self.unregistered, self.lock = [nn.Dropout()], threading.Lock()

    def forward(self, planes):
        self.last = self.unregistered[0](self.compiled(self.normed(self.first(planes))))
        return {"value": self.last.mean(), "policy": (self.last, None)}


@pytest.mark.slow
def test_a_model_is_exported_as_training_left_it_and_is_left_so(at_night):
    model = nn.DataParallel(MidTraining().double())
    model(torch.rand(2, 64, 12, 12).double())["value"].backward()
    state, last = copy.deepcopy(model.state_dict()), model.module.last
    randomness = torch.get_rng_state()
    file = luxkit.export(model, "model.onnx")
    torch.testing.assert_close(model.state_dict(), state, rtol=0, atol=0)
    assert all(part.training for part in model.modules()) and model.module.last is last
    assert all(weight.requires_grad and weight.grad is not None for weight in model.parameters())
    assert torch.equal(randomness, torch.get_rng_state())
    model.eval().module.unregistered[0].eval()
    assert_scores(file, at_night, model(torch.tensor(at_night).double())["policy"][0].detach())


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_traced_module_exports(at_night):
    model = torch.jit.trace(nn.Conv2d(64, 15, 1), torch.tensor(at_night))
    assert_scores(luxkit.export(model, "model.onnx"), at_night, scores_of(model, at_night))


@pytest.mark.slow
def test_the_sizes_that_are_left_out_are_named_and_the_rest_share_their_weights(capsys):
    wide = nn.Sequential(nn.Conv2d(15, 100, 13), nn.AdaptiveAvgPool2d(1), nn.Conv2d(100, 15, 1))
    model = Then(lambda x: x + wide(x[:, :, :13, :13]) / x.shape[2])
    model.wide = wide
    file = luxkit.export(model, "model.onnx", masked=True)
    assert re.fullmatch(r"model.onnx leaves out 12x12, .*Kernel size.*\n", capsys.readouterr().err)
    assert Policy(file).sizes == [16, 24, 32]
    assert file.stat().st_size < 1.1 * 4 * sum(weight.numel() for weight in model.parameters())


def best(scores, masks):
    """[channel, y, x] -> the environment's action."""
    by_cell = np.where(masks.reshape(-1, 15), scores.reshape(15, -1).T, -np.inf)
    return np.stack([by_cell[:, :11].argmax(1), by_cell[:, 11:].argmax(1)], axis=1).ravel()


def commands_of(file, games, team):
    """What the file plays as a submission, which must be what it plays in this process."""
    lines, turn = format_state(games).split("\n"), int(games["turn"][0])
    packed = sorted(Agent(file, turn_seconds=1e6).answer(lines, (12, 12), team, turn, 1e9))
    answer = NetworkPlayer.of(Policy(file)).act(games, np.array([team]))
    assert sorted(format_commands(answer.moves.commands)) == packed
    return packed


@pytest.mark.slow
@pytest.mark.parametrize(("team", "masked"), [(0, True), (1, False)])
def test_an_exported_model_plays_what_it_would_in_the_environment(team, masked, game):
    torch.manual_seed(0)
    model = Then(nn.Tanh())
    file, acted = luxkit.export(model, "cnn.onnx", masked=masked), 0
    player = NetworkPlayer.of(Policy(file))
    for turn, games in enumerate(game.walk(range(game.result.turns))):
        view = CellView.of(games, team)
        action = best(scores_of(model, view.planes()), view.masks() | (not masked))
        in_env = sorted(format_commands(view.moves(action[None]).commands))
        assert sorted(format_commands(player.act(games, np.array([team])).moves.commands)) == in_env
        assert turn % 40 or commands_of(file, games, team) == in_env
        acted += len(in_env)
    assert acted > 100


def preferring(**scores):
    """A model that gives every cell's units those scores, and 0 otherwise."""
    model = nn.Conv2d(64, 15, 1).requires_grad_(False)
    model.weight.zero_()
    model.bias[:] = torch.tensor(
        [scores.get(name.replace(" ", "_"), 0) for name in luxkit.UNIT_ACTIONS] + [1, 0, 0, 0]
    )
    return model


@pytest.mark.slow
def test_an_illegal_pick_stands_still_without_masks_but_not_in_a_file_of_format_3(capsys):
    model, start = preferring(build_city=2, north=1), new_game(1, 12)
    assert commands_of(luxkit.export(model, "masked.onnx"), start, 0) == ["m u_1 n"]
    assert "give masked=False" in capsys.readouterr().err
    assert commands_of(luxkit.export(model, "plain.onnx", masked=False), start, 0) == []
    stored = onnx.load("plain.onnx")
    card = json.loads(stored.metadata_props[0].value)
    del card["masked"]
    stored.metadata_props[0].value = json.dumps(card | {"format": 3})
    onnx.save(stored, "old.onnx")
    assert commands_of(Path("old.onnx"), start, 0) == ["m u_1 n"]


@pytest.mark.slow
@pytest.mark.parametrize(("masked", "share"), [(True, 1 / 2), (False, 1 / 4)])
def test_samples_follow_the_softmax_and_never_take_minus_infinity(masked, share):
    banned = {name.replace(" ", "_"): -np.inf for name in luxkit.UNIT_ACTIONS}
    model = preferring(**banned | {"stay": 0, "north": 0, "build_city": 2 * np.log(2)})
    file = luxkit.export(model, "model.onnx", temperature=2, masked=masked)
    games = new_games([1] * 360, [12] * 360)
    games["turn"] = range(360)
    moves = NetworkPlayer.of(Policy(file)).act(games, 2 * np.arange(360)).moves
    by_units = [text for text in format_commands(moves.commands) if "u_1" in text]
    assert set(by_units) == {"m u_1 n"} and abs(len(by_units) / 360 - share) < 0.07


class Remembering(nn.Conv2d):
    previous = 0

    def forward(self, planes):
        change, self.previous = planes - self.previous, planes
        return super().forward(change)


class Nostalgic(nn.Conv2d):
    def forward(self, planes):
        return super().forward(planes - vars(self).setdefault("first", planes))


class Reading(nn.Conv2d):
    """A convolution, and then a function of its scores and of one of the planes."""

    def __init__(self, plane, function):
        super().__init__(64, 15, 1)
        self.plane, self.function = luxkit.PLANES.index(plane), function

    def forward(self, planes):
        return self.function(super().forward(planes), planes[0, self.plane])


FROZEN = r"at test_own_models.py:\d+ the model turns a tensor into a Python value"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "message"),
    [
        (nn.Conv2d(20, 15, 1), r"fails \(.*20 channels.*must map \[batch, 64"),
        (nn.Conv2d(64, 5, 1), r"gives \[1, 5, 12, 12\]"),
        (nn.LazyConv2d(15, 1), "run it once"),
        (Then(lambda x: (x, -x)), "2 outputs shaped like scores"),
        (Then(lambda x: x + x.det()[..., None, None]), "needs Det"),
        (Then(lambda x: torch.fft.fft2(x).real), "use of fft_fft2"),
        (Then(functional.dropout), "random numbers even in eval mode"),
        (Remembering(64, 15, 1), "remembers earlier turns"),
        (Nostalgic(64, 15, 1), "remembers earlier turns"),
        (Reading("night", lambda x, night: -x if night.all() else x), FROZEN),
        (Reading("turn", lambda x, turn: -x if turn[0, 0] == 0.5 else x), FROZEN),
        (Reading("our_unit", lambda x, units: -x if units.sum().item() > 99 else x), FROZEN),
        (Reading("wood", lambda x, wood: x + torch.tensor(wood.numpy())), FROZEN),
        (Reading("our_cart", lambda x, carts: x + len(carts[carts > 0])), "other scores on turn"),
        (Reading("night", lambda x, night: x / (1 - night)), "on turn 33 .* NaN or plus infinity"),
        ("a string", "takes a torch module"),
    ],
)
def test_a_model_that_could_not_play_is_refused_in_one_line(model, message, capfd):
    with pytest.raises(luxkit.LuxkitError, match=message) as refusal:
        luxkit.export(model, "model.onnx")
    assert not Path("model.onnx").exists() and "\n" not in str(refusal.value)
    assert capfd.readouterr() == ("", "")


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
