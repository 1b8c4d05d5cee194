import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat.incubate.nn import FusedLinear
from paddle_compat.incubate.nn import functional as F
from sample_table import Sample, check, each, wave

X, W, B = wave(2, 3, 4), wave(4, 5, phase=2), wave(5, phase=3)


def gelu_tanh(x):
    return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


SAMPLES = [
    Sample(F.fused_linear, (X, W, B), X @ W + B),
    Sample(F.fused_linear, (X, W.T, B, True), X @ W + B),
    Sample(F.fused_linear, (X, W), X @ W),
    Sample(F.fused_matmul_bias, (X[0].T, W, B, True), X[0] @ W + B),
    Sample(F.fused_linear_activation, (X, W, B), np.maximum(X @ W + B, 0), {"activation": "relu"}),
    Sample(F.fused_linear_activation, (X, W, B), gelu_tanh(X @ W + B), {"activation": "gelu"}),
]


@each(SAMPLES)
def test_function(sample):
    check(sample)


def test_layer():
    layer = FusedLinear(4, 5, paddle.nn.initializer.Assign(W.T), transpose_weight=True)
    np.testing.assert_allclose(layer(paddle.to_tensor(X, "float32")).numpy(), X @ W, atol=1e-6)


def test_an_unknown_activation():
    with pytest.raises(ValueError, match="activation must be one of"):
        F.fused_linear_activation(*map(paddle.to_tensor, (X, W, B)), activation="tanh")
