from pathlib import Path

import numpy as np
import pytest
import torch

from luxkit.arena.errors import LuxkitError
from luxkit.bot.policy.file import Policy
from luxkit.trainer.networks.rows import Advantage
from luxkit.trainer.run.export import export_policy
from tests.trainer.helpers import TINY


def test_export_refuses_a_network_that_onnx_computes_differently():
    class Moody(torch.nn.Module):
        def forward(self, rows):
            return rows[:, :8] + (0 if torch.onnx.is_in_onnx_export() else 100)

    network = Advantage(TINY)
    network.body = Moody()
    with pytest.raises(LuxkitError, match="differ"):
        export_policy(network, Path("policy.onnx"), 0, {})
    assert not Path("policy.onnx").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "layer", ["GELU", "SiLU", "Tanh", "LeakyReLU", "ELU", "Softplus", "LayerNorm"]
)
def test_numpy_runs_the_common_layers(layer):
    network = Advantage(TINY)
    network.body[1] = torch.nn.LayerNorm(8) if layer == "LayerNorm" else getattr(torch.nn, layer)()
    torch.nn.init.normal_(network.head.weight)
    export_policy(network, Path("policy.onnx"), 0, {})
    policy = Policy(Path("policy.onnx"), use_onnxruntime=False)
    rows = np.concatenate(policy.probes.rows)
    np.testing.assert_allclose(policy(rows), network.score_array(rows), atol=1e-4)
