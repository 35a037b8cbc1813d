"""What can be known of the GPU path without a GPU. torch's `meta` device stands in for one: it
refuses to mix with the CPU's tensors, and gives up no value but through the calls counted here."""

import threading
from collections import Counter
from dataclasses import replace
from unittest.mock import Mock

import pytest
import torch

from luxkit.trainer.learner import Learner
from luxkit.trainer.networks.board import BoardNetwork
from luxkit.trainer.parallel.ranks import Ranks
from luxkit.trainer.parallel.threads import Threads
from luxkit.trainer.run import train
from luxkit.trainer.run.steps import Steps
from tests.trainer.helpers import BOARD, spy, tiny_run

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

    monkeypatch.setattr("luxkit.trainer.networks.board.pick_device", lambda _: torch.device("meta"))
    monkeypatch.setattr(torch.Tensor, "to", to)
    for name in ("cpu", "item", "tolist", "__bool__"):
        monkeypatch.setattr(torch.Tensor, name, reader(getattr(torch.Tensor, name)))
    return counts


def test_a_step_makes_the_same_few_transfers_for_any_mix_of_sizes(transfers):
    settings, totals = replace(BOARD, steps=5, games=8, sizes=(12, 16, 24, 32)), []

    def report(_):
        totals.append(transfers.copy())

    steps = Steps(Learner(settings), Ranks(), Mock(), report, threading.Event())
    train._work(steps, Threads(1), None, [], 0)
    assert totals[-1] - totals[-2] == {"sent": 7, "read": 4}


def test_all_threads_share_one_pass_to_act_and_one_to_learn(transfers, monkeypatch):
    passes, counts, threads = spy(monkeypatch, BoardNetwork, "estimate"), [], Threads(3)
    learner = Learner(replace(BOARD, steps=3, games=6))
    steps = Steps(learner, Ranks(), Mock(), lambda _: counts.append(len(passes)), threading.Event())
    threads.run(lambda index: train._work(steps, threads, None, [], index))
    assert [len(sight.grid.shapes) for _, sight, _ in passes[counts[-2] :]] == [6, 6]


def test_a_shared_pass_gives_the_gradient_of_separate_ones(monkeypatch):
    descents = spy(monkeypatch, Learner, "descend")
    for pools in (False, True):
        monkeypatch.setattr("luxkit.trainer.run.worker.is_worth_pooling", Mock(return_value=pools))
        tiny_run(str(pools), BOARD, steps=2, games=16, threads=2, sizes=(12, 16, 12))
    separate, shared = (gradient for _, gradient, *_ in descents)
    assert (shared - separate).norm() < 1e-3 * separate.norm()
