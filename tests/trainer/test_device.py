"""What can be known of the GPU path without a GPU. torch's `meta` device stands in for one: it
refuses to mix with the CPU's tensors, and gives up no value but through the calls counted here."""

import threading
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from luxkit.arena.env.decisions import observe
from luxkit.arena.env.shared_observer import SharedObserver
from luxkit.trainer.learner import Learner
from luxkit.trainer.run import train
from luxkit.trainer.run.ranks import Ranks
from luxkit.trainer.run.recorder import Others
from luxkit.trainer.run.steps import Steps
from tests.trainer.helpers import BOARD

pytestmark = pytest.mark.slow


@pytest.fixture
def transfers(monkeypatch):
    counts, send = Counter(), torch.Tensor.to

    def to(self, *args, **options):
        moved = send(self, *args, **options)
        counts["sent"] += moved.is_meta and not self.is_meta
        return moved

    def reader(real):
        def read(self):
            counts["read"] += self.is_meta
            return real(torch.ones(self.shape, dtype=self.dtype) if self.is_meta else self)

        return read

    monkeypatch.setattr(
        "luxkit.trainer.networks.interface.pick_device", lambda _: torch.device("meta")
    )
    monkeypatch.setattr(torch.Tensor, "to", to)
    for name in ("cpu", "item", "tolist", "__bool__"):
        monkeypatch.setattr(torch.Tensor, name, reader(getattr(torch.Tensor, name)))
    return counts


def transfers_of_a_step(transfers, cores=1, **changes):
    learner, totals = Learner(replace(BOARD, steps=2, games=8, **changes)), []
    report = Mock(side_effect=lambda _: totals.append(transfers.copy()))
    steps = Steps(learner, Ranks(), Mock(), report, threading.Event())
    with ExitStack() as stack:
        shared = train.share_cores(cores, learner.online.device, stack)
        shared.threads.run(lambda at: train.work(steps, shared, Others(None, [], None, None), at))
    return totals[-1] - totals[-2]


def test_a_step_reads_twice_a_turn_and_never_between_its_updates(transfers):
    few, many = (transfers_of_a_step(transfers, minibatches=count) for count in (1, 4))
    assert few["read"] == many["read"] == 2 * BOARD.chunk_turns + 2


def test_more_cores_make_no_more_transfers(transfers):
    transfers_of_a_step(transfers)  # Tables are sent once, and kept.
    assert transfers_of_a_step(transfers, cores=3) == transfers_of_a_step(transfers)


def test_features_are_the_same_when_the_cores_share_them(game):
    games = game.states([3, 40, 90, 120, 150])
    with SharedObserver(3) as observer:
        shared, alone = observer.observe(games, True), observe(games, np.arange(10), True)
    for name in ("seat", "actor", "legal", "rows", "pieces"):
        np.testing.assert_equal(getattr(shared, name), getattr(alone, name))


def test_ranks_leave_alone_a_gpu_whose_driver_is_too_old(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("LOCAL_RANK", "1")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "set_device", chosen := Mock())
    monkeypatch.setattr(torch.distributed, "init_process_group", Mock())
    for is_usable in (False, True):
        monkeypatch.setattr(torch.cuda, "is_available", Mock(return_value=is_usable))
        Ranks()
        assert chosen.called == is_usable
