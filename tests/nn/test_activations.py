import inspect

import numpy as np
import pytest
from scipy import special

import paddle_compat as paddle
from paddle_compat import nn
from paddle_compat.nn import functional as F
from sample_table import Sample, check, each, wave

X = wave(2, 4, 3, low=-7, high=7)
SLOPES = wave(4)


def softplus(x):
    return np.logaddexp(0, x)


SAMPLES = [
    Sample(F.relu, (X,), np.maximum(X, 0)),
    Sample(F.relu6, (X,), X.clip(0, 6)),
    Sample(F.gelu, (X,), X * special.ndtr(X)),
    Sample(F.gelu, (X, True), X / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (X + 0.044715 * X**3)))),
    Sample(F.elu, (X, 0.5), np.where(X > 0, X, 0.5 * np.expm1(X))),
    Sample(F.celu, (X, 2.0), np.where(X > 0, X, 2 * np.expm1(X / 2))),
    Sample(F.selu, (X, 1.5, 2.0), 1.5 * np.where(X > 0, X, 2 * np.expm1(X))),
    Sample(F.leaky_relu, (X,), np.where(X > 0, X, 0.01 * X)),
    Sample(F.prelu, (X, SLOPES), np.where(X > 0, X, X * SLOPES[:, None])),
    Sample(F.prelu, (X, SLOPES[:3], "NLC"), np.where(X > 0, X, X * SLOPES[:3])),
    Sample(F.rrelu, (X, 0.1, 0.3, False), np.where(X > 0, X, 0.2 * X)),
    Sample(F.thresholded_relu, (X, 2.0, -1.0), np.where(X > 2, X, -1)),
    Sample(F.hardtanh, (X, -2.0, 3.0), X.clip(-2, 3)),
    Sample(F.hardshrink, (X, 2.0), X * (abs(X) > 2)),
    Sample(F.softshrink, (X, 2.0), X - X.clip(-2, 2)),
    Sample(F.tanhshrink, (X,), X - np.tanh(X)),
    Sample(F.hardsigmoid, (X, 0.2, 0.4), (0.2 * X + 0.4).clip(0, 1)),
    Sample(F.hardswish, (X,), X * (X + 3).clip(0, 6) / 6),
    Sample(F.log_sigmoid, (X,), -softplus(-X)),
    Sample(F.softplus, (X, 2, 6), np.where(X > 3, X, softplus(2 * X) / 2)),
    Sample(F.softsign, (X,), X / (1 + abs(X))),
    Sample(F.silu, (X,), X * special.expit(X)),
    Sample(F.swish, (X,), X * special.expit(X)),
    Sample(F.mish, (X,), X * np.tanh(softplus(X))),
    Sample(F.maxout, (X[..., None], 2), X.reshape(2, 2, 2, 3, 1).max(2)),
    Sample(F.glu, (X, 1), X[:, :2] * special.expit(X[:, 2:])),
    Sample(F.swiglu, (X[..., :2],), X[..., :1] * special.expit(X[..., :1]) * X[..., 1:2]),
    Sample(F.softmax, (X, 1), special.softmax(X, 1)),
    Sample(F.log_softmax, (X,), special.log_softmax(X, -1)),
]


@each(SAMPLES)
def test_sample(sample):
    check(sample)


@pytest.mark.cpu
def test_log_softmax_has_paddles_floor_but_the_full_gradient():
    x = paddle.to_tensor([100.0, -1.0], stop_gradient=False)
    out = F.log_softmax(x)
    out.sum().backward()
    assert (out.tolist(), x.grad.tolist()) == ([0, -64], [-1, 1])


def test_hard_gumbel_softmax_draws_each_class_by_its_probability():
    paddle.seed(0)
    draws = F.gumbel_softmax(paddle.to_tensor([[0.1, 0.2, 0.7]] * 5000).log(), hard=True).numpy()
    assert set(draws.flat) == {0, 1}
    np.testing.assert_allclose(draws.mean(0), [0.1, 0.2, 0.7], atol=0.03)


def test_a_layer_passes_its_options_and_its_mode():
    x, layer = paddle.to_tensor([-1.0]), nn.RReLU(0.1, upper=0.3)
    assert -0.3 <= float(layer(x)) <= -0.1
    layer.eval()
    assert float(layer(x=x)) == pytest.approx(-0.2)
    assert repr(nn.ELU(0.2)) == "ELU(alpha=0.2)"
    assert list(inspect.signature(nn.Maxout).parameters) == ["groups", "axis", "name"]
    with pytest.raises(TypeError, match="slope"):
        nn.ReLU(slope=1)
