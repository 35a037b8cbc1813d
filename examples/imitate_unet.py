"""Teaches a small U-Net the winners' moves in a folder of replays, and packs it.

    python examples/imitate_unet.py episodes/ --epochs 2

It learns on 12x12 maps and, being all convolutions, plays every size. On 365 games from the top of
the ladder it takes 2.5 minutes on one core. docs/model-card.md has its score.
"""

import argparse

import torch
from torch import nn
from torch.nn import functional

import luxkit

UNITS, TILES = len(luxkit.UNIT_ACTIONS), len(luxkit.TILE_ACTIONS)


def block(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()),
        *(nn.Conv2d(outputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()),
    )


class UNet(nn.Module):
    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.down = block(len(luxkit.PLANES), width)
        self.bottom = nn.Sequential(nn.MaxPool2d(2), block(width, 2 * width))
        self.rise = nn.ConvTranspose2d(2 * width, width, 2, stride=2)
        self.up = nn.Sequential(block(2 * width, width), nn.Conv2d(width, UNITS + TILES, 1))

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        near = self.down(planes)
        return self.up(torch.cat([near, self.rise(self.bottom(near))], dim=1))


def loss_of(scores: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Cells with nobody to act have the label -100, which cross-entropy leaves out."""
    parts = zip(scores.split([UNITS, TILES], dim=1), labels.unbind(1), strict=True)
    total = sum(functional.cross_entropy(*part, reduction="sum") for part in parts)
    return total / (labels >= 0).sum()


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("replays")
parser.add_argument("--epochs", type=int, default=2)
parser.add_argument("--maps", type=int, default=20)
flags = parser.parse_args()

torch.manual_seed(0)
batches = torch.utils.data.DataLoader(luxkit.dataset(flags.replays, size=12), 64, shuffle=True)
model = UNet()
optimiser = torch.optim.Adam(model.parameters())
rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, flags.epochs * len(batches))
for epoch in range(flags.epochs):
    total = 0.0
    for planes, labels in batches:
        loss = loss_of(model(planes), labels)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        rates.step()
        total += loss.item()
    print(f"epoch {epoch + 1}: loss {total / len(batches):.3f}")

bot = luxkit.export(model, "unet.onnx", masked=True)
print(luxkit.evaluate(bot, "rules", maps=flags.maps, size=12))
print(luxkit.pack(bot, "unet.zip"))
