"""The trunk has three ways to run, which must agree: for export, for a GPU, and fused for a CPU."""

import pytest
import torch

from luxkit.bot.features.cells import team_view
from luxkit.trainer.networks import unet
from luxkit.trainer.networks.grid import image_grid
from luxkit.trainer.networks.table_grid import table_grid
from luxkit.trainer.networks.trunk import _ForEachTeam
from tests.trainer.helpers import spy

SHAPES = ((12, 12), (12, 12), (13, 10), (16, 16))


def outputs_and_slopes(network, runs):
    """`runs` are the planes and grids of some boards, in order."""
    parts = zip(*(network(planes.flatten(0, -2), grid) for planes, grid in runs), strict=True)
    cells, whole = map(torch.cat, parts)
    loss = (cells * torch.arange(cells.numel()).view_as(cells).sin()).sum() + whole.square().sum()
    return cells, whole, *torch.autograd.grad(loss, list(network.parameters()))


@pytest.mark.parametrize("width", [3, pytest.param(16, marks=pytest.mark.slow)])
def test_one_pass_over_all_sizes_equals_a_pass_over_each_board(monkeypatch, width):
    network, fused = unet.UNet(width, 1), spy(monkeypatch, unet, "fused_layer")
    for weight in network.parameters():
        weight.data += 0.03 * torch.randn_like(weight)
    boards = [torch.randint(-120, 120, (1, *shape, 64)).float() for shape in SHAPES]
    expected = outputs_and_slopes(network, [(board, image_grid(board)) for board in boards])
    assert not fused
    together = torch.cat([board.flatten(0, 2) for board in boards])
    got = outputs_and_slopes(network, [(together, table_grid(SHAPES, torch.device("cpu")))])
    assert bool(fused) == (width == 16)
    for ours, theirs in zip(got, expected, strict=True):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-3 * theirs.abs().max().item())


def test_a_cell_hears_of_the_far_corner_of_its_own_board_alone():
    planes, grid = torch.rand(2 * 32 * 32, 64), table_grid(((32, 32),) * 2, torch.device("cpu"))
    cells, _ = unet.UNet(4, 1)(planes.requires_grad_(), grid)
    (slopes,) = torch.autograd.grad(cells[:2].sum(), planes)
    assert slopes[1023].any() and not slopes[1024:].any()


def test_a_plain_module_sees_each_teams_own_view_of_boards_of_any_size():
    network = _ForEachTeam(module := torch.nn.Conv2d(64, 3, 3, padding=1), 3)
    shapes = ((16, 16), (12, 12), (16, 16), (13, 10))
    boards = [torch.randint(-120, 120, (1, *shape, 64), dtype=torch.int8) for shape in shapes]
    together = torch.cat([board.flatten(0, 2) for board in boards]).float()
    cells, _ = network(together, table_grid(shapes, torch.device("cpu")))
    for team, ours in enumerate(cells.chunk(2, dim=1)):
        views = (module(torch.from_numpy(team_view(board.numpy(), team))) for board in boards)
        expected = torch.cat([view.permute(0, 2, 3, 1).flatten(0, 2) for view in views])
        torch.testing.assert_close(ours, expected, atol=1e-5, rtol=0)
