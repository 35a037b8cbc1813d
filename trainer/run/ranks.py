"""The processes of a run under `torchrun`. Alone, every method here does nothing."""

import io
import os
from collections.abc import Iterable
from typing import Self

import torch
from torch import Tensor, distributed

from luxkit.trainer.learner import LearnerState


class Ranks:
    """Only tensors and numbers cross the network: nothing that is received can run code."""

    def __init__(self) -> None:
        self.count = int(os.environ.get("WORLD_SIZE", "1"))
        self.index = int(os.environ.get("RANK", "0")) if self.count > 1 else 0
        self.on_this_machine = int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
        if self.count > 1:
            if torch.cuda.is_available():  # With too old a driver, devices are still counted.
                torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
            distributed.init_process_group("gloo")

    @property
    def is_leader(self) -> bool:
        """The leader alone reads and writes the run folder, and keeps the clock."""
        return self.index == 0

    def mean(self, values: Tensor) -> Tensor:
        if self.count > 1:
            distributed.all_reduce(values)
            values /= self.count
        return values

    def broadcast(self, *values: float) -> list[float]:
        """The values that the leader passed."""
        shared = torch.tensor(values, dtype=torch.float64)
        self.copy_from_leader([shared])
        return shared.tolist()

    def copy_from_leader(self, tensors: Iterable[Tensor]) -> None:
        for tensor in tensors if self.count > 1 else ():
            distributed.broadcast(tensor.detach(), 0)

    def broadcast_state(self, state: LearnerState) -> LearnerState:
        file = io.BytesIO()
        torch.save(state, file)
        (size,) = self.broadcast(file.tell())
        content = bytearray(file.getvalue() if self.is_leader else int(size))
        self.copy_from_leader([torch.frombuffer(content, dtype=torch.uint8)])
        return torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.count > 1:
            distributed.destroy_process_group()
