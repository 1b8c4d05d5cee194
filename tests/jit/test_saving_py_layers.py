"""A model's file holds the forward pass of a PyLayer."""

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat.distributed.fleet.utils import recompute

X = np.array([[0.3, -0.7], [1.1, 0.4], [-0.2, 0.9]], "float32")


class Rounded(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x, steps=1):
        ctx.save_for_backward(x)
        if x.sum() > 0:
            x = x * steps
        return paddle.round(x), x + 1

    @staticmethod
    def backward(ctx, grad, other):
        return grad * 7


class Model(paddle.nn.Layer):
    def __init__(self, step):
        super().__init__()
        self.step = step

    def forward(self, x):
        return self.step(x)


def rounded(x):
    return Rounded.apply(x, steps=4)[0]


def recomputed(x):
    return recompute(rounded, x)


def rerouted(x):
    return paddle.static.nn.static_pylayer(rounded, [x], lambda grad: grad * 7)


def slope(x):
    x.stop_gradient = False
    return paddle.grad(rounded(x), x)[0]


def static(step):
    return paddle.jit.to_static(Model(step), [paddle.static.InputSpec([None, 2])], full_graph=True)


@pytest.mark.parametrize("step", [rounded, recomputed, rerouted])
def test_the_forward_pass_is_saved_and_training_keeps_the_backward_one(step, tmp_path):
    model = static(step)
    paddle.jit.save(model, str(tmp_path / "model"))
    loaded = paddle.jit.load(str(tmp_path / "model"))
    np.testing.assert_array_equal(loaded(X), np.round(4 * X))
    np.testing.assert_array_equal(loaded(-X), np.round(-X))

    x = paddle.to_tensor(X, stop_gradient=False)
    model(x).sum().backward()
    np.testing.assert_array_equal(x.grad, np.full_like(X, 7))


def test_a_derivative_through_one_is_refused(tmp_path):
    with pytest.raises(NotImplementedError, match="Python objects"):
        paddle.jit.save(static(slope), str(tmp_path / "model"))
