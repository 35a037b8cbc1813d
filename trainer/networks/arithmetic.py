"""Arithmetic that both networks use."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

_ROW_MULTIPLE = 256


def run_on_rows(body: Callable[..., Tensor], bfloat16: bool, *inputs: Tensor) -> Tensor:
    """Run a network's body, in bfloat16 if asked. A last layer needs more digits than that has."""
    if not bfloat16:
        return body(*(rows.float() for rows in inputs))
    # oneDNN generates code for each new shape, which costs more than the product itself.
    count = len(inputs[0])
    spare = -count % _ROW_MULTIPLE
    padded = [nn.functional.pad(rows, (0, 0, 0, spare)) if spare else rows for rows in inputs]
    with torch.autocast(inputs[0].device.type, torch.bfloat16):
        return body(*padded)[:count].float()


def huber(errors: Tensor, delta: float) -> Tensor:
    """error^2 / 2 or, past `delta` if that is above 0, its tangent."""
    zeros = torch.zeros_like(errors)
    return nn.functional.huber_loss(errors, zeros, reduction="none", delta=delta or torch.inf)
