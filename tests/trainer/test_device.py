"""What can be known of the GPU path without a GPU. torch's `meta` device stands in for one: it
refuses to mix with the CPU's tensors, and gives up no value but through the calls counted here."""

import threading
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from unittest.mock import Mock

import pytest
import torch

from luxkit.trainer import shards
from luxkit.trainer.learner import Learner
from luxkit.trainer.run import train
from luxkit.trainer.run.ranks import Ranks
from luxkit.trainer.run.recorder import RunInputs
from luxkit.trainer.run.steps import Steps
from luxkit.trainer.run.threads import Threads, thread_pool
from tests.trainer.helpers import BOARD, on_both_networks, same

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
            made_up = torch.ones(self.shape, dtype=self.dtype)
            if self.dim() == 2:  # Of an [actor, action] table, only staying is sure to be legal.
                made_up[:, 1:] = 0
            return real(made_up if self.is_meta else self)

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
    learner.join_league()
    report = Mock(side_effect=lambda _: totals.append(transfers.copy()))
    steps = Steps(learner, Ranks(), Mock(), report, threading.Event())
    with ExitStack() as stack:
        shared = train.share_cores(cores, learner.online.device, stack)
        shared.threads.run(
            lambda at: train.work(steps, shared, RunInputs(None, [], None, None), at)
        )
    return totals[-1] - totals[-2]


def test_a_step_reads_once_a_turn_and_never_between_its_updates(transfers):
    few, many = (transfers_of_a_step(transfers, minibatches=count) for count in (1, 4))
    assert few["read"] == many["read"] == BOARD.chunk_turns + 4


@pytest.mark.parametrize(
    "changes", [{"n_step": 2, "replay_chunks": 2, "bootstrap": "double"}, {"league_share": 0.5}]
)
def test_replay_and_the_league_keep_to_the_device(transfers, changes):
    assert transfers_of_a_step(transfers, 2, **changes)["read"] >= BOARD.chunk_turns


def test_more_cores_make_no_more_transfers(transfers, monkeypatch):
    monkeypatch.setattr(shards, "GAMES_PER_SHARD", 3)
    transfers_of_a_step(transfers)  # Tables are sent once, and kept.
    assert transfers_of_a_step(transfers, cores=8) == transfers_of_a_step(transfers, cores=2)


@on_both_networks
def test_training_is_the_same_when_the_cores_share_the_games(monkeypatch, base):
    monkeypatch.setattr(shards, "GAMES_PER_SHARD", 3)

    def weights(helpers):
        learner = Learner(replace(base, games=8, sizes=(12, 16), restart_chance=0.2))
        steps = Steps(learner, Ranks(), Mock(), Mock(), threading.Event())
        cores = train.Cores(Threads(1), helpers)
        cores.threads.run(lambda at: train.work(steps, cores, RunInputs(None, [], None, None), at))
        return learner.online.state_dict()

    with thread_pool(3) as helpers:
        assert same(weights(helpers), weights(None))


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
