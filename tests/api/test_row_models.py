"""Exporting a module that scores rows."""

from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import luxkit
from luxkit.arena.env.batch import BatchEnv
from luxkit.bot.features.names import FEATURE_NAMES
from luxkit.bot.policy.file import Policy

pytestmark = pytest.mark.slow


class Rows(nn.Linear):
    """One score a row, and then a function of the scores."""

    def __init__(self, function):
        super().__init__(len(FEATURE_NAMES), 1)
        self.function = function

    def forward(self, rows):
        return self.function(super().forward(rows))


@pytest.mark.parametrize("function", [torch.tanh, lambda x: (x.sum(), x[:, 0])])
def test_the_file_gives_the_modules_scores_and_can_be_written_again(function):
    luxkit.export(Rows(torch.neg), "rows.onnx")
    luxkit.export(model := Rows(function), "rows.onnx", temperature=0.5)
    rows = BatchEnv([12, 32], np.random.default_rng(0)).observe().rows
    expected = model(torch.from_numpy(rows))
    expected = expected[1] if isinstance(expected, tuple) else expected[:, 0]
    policy = Policy(Path("rows.onnx"), use_onnxruntime=False)
    assert policy(rows) == pytest.approx(expected.tolist(), abs=1e-5) and policy.temperature == 0.5


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x - x.mean(), "depends on the other rows"),
        (lambda x: x / 0, "NaN or infinity"),
        (lambda x: x.repeat(1, 3), r"on rows it gives \[\d+, 3\]"),
        (lambda x: x if x.sum() < 1e9 else -x, "into a Python value"),
        (lambda x: x.reshape(len(x)), "once exported"),
    ],
)
def test_a_module_that_would_play_differently_is_refused(function, message):
    with pytest.raises(luxkit.LuxkitError, match=message):
        luxkit.export(Rows(function), "rows.onnx")
    assert not Path("rows.onnx").exists()
