"""Where a network runs, and in what precision."""

import functools

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features
from torch import Tensor

from luxkit.trainer.settings import Settings

CPU = torch.device("cpu")


@functools.cache
def cuda_problem() -> str | None:
    """Return why torch cannot train on a GPU here, or None if it can.

    A torch may see a GPU, such as a GTX 1080 or a P100, and still have no code for it.
    """
    if not torch.cuda.is_available():
        return "torch sees no CUDA device"
    try:
        square = torch.ones(2, 2, device="cuda")
        (square @ square).sum().item()
    except (RuntimeError, AssertionError) as error:
        return (
            f"torch {torch.__version__} cannot run this GPU ({str(error).strip().splitlines()[0]})"
        )
    return None


def pick_device(settings: Settings) -> torch.device:
    wanted = settings.device != "cpu" and not cuda_problem()
    return torch.device("cuda", torch.cuda.current_device()) if wanted else CPU


def to_device(device: torch.device, *arrays: np.ndarray) -> list[Tensor]:
    """The arrays as tensors. On the CPU they share the arrays' memory."""
    tensors = list(map(torch.from_numpy, arrays))
    if device.type == "cpu":
        return tensors
    return [copy_to(device, each, each.dtype) for each in tensors]


def copy_to(device: torch.device, tensor: Tensor, precision: torch.dtype) -> Tensor:
    """A copy on the device. It is rounded first, so that fewer bytes travel.

    On CUDA it goes through pinned memory, from which the device copies while the processor goes on.
    """
    staged = torch.empty(tensor.shape, dtype=precision, pin_memory=device.type == "cuda")
    return staged.copy_(tensor).to(device, non_blocking=True)


def wants_bfloat16(settings: Settings, device: torch.device) -> bool:
    if settings.precision != "auto":
        return settings.precision == "bfloat16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(get_host_cpu_features().get("avx512bf16"))
