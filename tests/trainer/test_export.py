from pathlib import Path

import numpy as np
import pytest
import torch

from luxkit.arena.errors import LuxkitError
from luxkit.bot.policy.file import Policy
from luxkit.trainer.networks import trunk
from luxkit.trainer.networks.rows import RowNetwork
from luxkit.trainer.run.export import export_policy
from tests.trainer.helpers import BOARD, TINY, tiny_run


def test_export_refuses_a_network_that_onnx_computes_differently():
    class Moody(torch.nn.Module):
        def forward(self, rows):
            return rows[:, :8] + (0 if torch.onnx.is_in_onnx_export() else 100)

    network = RowNetwork(TINY)
    network.advantage.body = Moody()
    with pytest.raises(LuxkitError, match="differ"):
        export_policy(network, Path("policy.onnx"), 0, {})
    assert not Path("policy.onnx").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "layer", ["GELU", "SiLU", "Tanh", "LeakyReLU", "ELU", "Softplus", "LayerNorm"]
)
def test_numpy_runs_the_common_layers(layer):
    network = RowNetwork(TINY)
    network.advantage.body[1] = (
        torch.nn.LayerNorm(8) if layer == "LayerNorm" else getattr(torch.nn, layer)()
    )
    torch.nn.init.normal_(network.advantage.head.weight)
    export_policy(network, Path("policy.onnx"), 0, {})
    policy = Policy(Path("policy.onnx"), use_onnxruntime=False)
    rows = np.concatenate(policy.probes.rows)
    np.testing.assert_allclose(policy(rows), network.score_as_file(rows, None), atol=1e-4)


class Spectrum(torch.nn.Module):
    def forward(self, planes):
        return torch.fft.fft2(planes[:, :4]).real


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "message"),
    [(Spectrum(), "export"), (torch.nn.Conv2d(64, 4, 3), r"gives \[1, 4, 10, 10\], not")],
)
def test_a_trunk_that_could_not_play_is_refused_before_any_training(monkeypatch, module, message):
    monkeypatch.setattr(trunk, "trunk_network", lambda *_: module)
    with pytest.raises(LuxkitError, match=message):
        tiny_run(base=BOARD)
    assert not Path("run").exists()
