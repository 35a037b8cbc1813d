"""Where a network runs, and in what precision."""

import torch
from torch import Tensor, nn

from luxkit.trainer.settings import Settings

_ROW_MULTIPLE = 256


def pick_device(settings: Settings) -> torch.device:
    wanted = settings.device != "cpu" and torch.cuda.is_available()
    return torch.device("cuda", torch.cuda.current_device()) if wanted else torch.device("cpu")


def wants_bfloat16(settings: Settings, device: torch.device) -> bool:
    if settings.precision != "auto":
        return settings.precision == "bfloat16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def run_on_rows(body: nn.Module, rows: Tensor, bfloat16: bool) -> Tensor:
    """Only bodies run in bfloat16: a last layer needs more digits than it has."""
    if not bfloat16:
        return body(rows.float())
    # oneDNN generates code for each new shape, which costs more than the product itself.
    spare = -len(rows) % _ROW_MULTIPLE
    padded = nn.functional.pad(rows, (0, 0, 0, spare)) if spare else rows
    with torch.autocast(rows.device.type, torch.bfloat16):
        return body(padded)[: len(rows)].float()
