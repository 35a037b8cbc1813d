"""The part of the board network that sees the board. Edit `trunk_network` to swap it."""

import torch
from torch import Tensor, nn

from luxkit.arena.errors import LuxkitError
from luxkit.bot.features.cells import PLANE_OF, PLANES
from luxkit.bot.features.planes import PLANE_SCALE
from luxkit.trainer.networks.grid import Grid
from luxkit.trainer.networks.unet import UNet


def trunk_network(planes: int, width: int, blocks: int) -> nn.Module:
    """Any module that maps [batch, planes, y, x] to [batch, width, y, x], on maps of every size.

    It is given one team's view, with the planes of `luxkit.PLANES`, from about -1 to 1.
    """
    return UNet(width, blocks)


def new_trunk(width: int, blocks: int) -> nn.Module:
    """A module with the inputs and outputs of `UNet`, which serves both teams in one pass."""
    module = trunk_network(len(PLANES), width, blocks)
    return module if isinstance(module, UNet) else _ForEachTeam(module, width)


class _ForEachTeam(nn.Module):
    """Runs a module on each team's view of the board."""

    def __init__(self, module: nn.Module, width: int) -> None:
        super().__init__()
        self.module, self.summary, self._width = module, nn.Linear(width, 2 * width), width

    def forward(self, planes: Tensor, grid: Grid) -> tuple[Tensor, Tensor]:
        views = [planes[:, order] / PLANE_SCALE for order in PLANE_OF.tolist()]
        cells = [grid.on_images(self._run, view) for view in views]
        means = [grid.total(self.summary(each).relu()) / grid.cells for each in cells]
        return torch.cat(cells, dim=1), torch.cat(means, dim=1)

    def _run(self, images: Tensor) -> Tensor:
        outputs = self.module(images.permute(0, 3, 1, 2))
        wanted = (images.shape[0], self._width, *images.shape[1:3])
        if not torch.jit.is_tracing() and outputs.shape != wanted:
            raise LuxkitError(
                f"the trunk gives {list(outputs.shape)}, not {list(wanted)}; "
                "make trunk_network's module map [batch, planes, y, x] to [batch, width, y, x]"
            )
        return outputs.permute(0, 2, 3, 1)
