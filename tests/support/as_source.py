"""Converting small models to torch source, and running what comes out."""

import runpy
from typing import NamedTuple

import numpy as np
import torch

import paddle_compat as paddle
from paddle_compat import nn
from paddle_compat._formats.functions import read_functions
from paddle_compat.interop.checking import Reference
from paddle_compat.interop.source import write_source
from paddle_compat.static import InputSpec


class Source(NamedTuple):
    text: str
    module: torch.nn.Module


class Applying(nn.Layer):
    """`function(self, x)`, with the given sublayers."""

    def __init__(self, function, **layers):
        super().__init__()
        self.function = function
        for name, layer in layers.items():
            self.add_sublayer(name, layer)

    def forward(self, x):
        return self.function(self, x)


def read(folder):
    return Source((folder / "model.py").read_text(), runpy.run_path(str(folder / "model.py"))["load"]())


def from_layer(layer, shape, folder, dtype="float32"):
    paddle.to_source(layer, [InputSpec(shape, dtype, "x")], folder)
    return read(folder)


def from_export(path, folder):
    models, details = read_functions(str(path), None, None)
    assert "NOT CHECKED" not in write_source(folder, models["forward"], details, Reference(models["forward"]))
    return read(folder)


def assert_same(layer, module, x, tolerance=1e-5):
    wanted, got = layer(paddle.to_tensor(x.numpy())), module(x)
    for ours, theirs in zip(paddle.utils.flatten(got), paddle.utils.flatten(wanted), strict=True):
        np.testing.assert_allclose(ours.detach().numpy(), theirs.numpy(), tolerance, tolerance, strict=True)
