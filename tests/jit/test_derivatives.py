"""`paddle.grad` inside a converted function, as solvers of differential equations use it."""

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import nn
from paddle_compat.jit.api import declarative

X = np.array([[0.3, -0.7], [1.1, 0.4], [-0.2, 0.9]], "float32")


class Solver(nn.Layer):
    def __init__(self, activation, order):
        super().__init__()
        self.first, self.second, self.activation, self.order = (
            nn.Linear(2, 3),
            nn.Linear(3, 1),
            activation,
            order,
        )
        for i, p in enumerate(self.parameters()):
            p.set_value(np.sin(np.arange(np.prod(p.shape)) + i + 1, dtype="float32").reshape(p.shape))

    def forward(self, x):
        u = self.second(self.activation(self.first(x)))
        (slope,) = paddle.grad([u], [x], create_graph=True)
        for _ in range(self.order - 1):
            (slope,) = paddle.grad([slope * slope], [x], create_graph=True)
        return slope + u


def looped(h):
    i = paddle.zeros([1])
    while i < 2:
        h, i = paddle.tanh(h * 1.5), i + 1
    return h


def partly_detached(h):
    return h * paddle.tanh(h).detach() * h


def value_and_gradients(solver):
    x = paddle.to_tensor(X, stop_gradient=False)
    out = solver(x)
    (out * out).sum().backward()
    return [out, x.grad, *(p.grad for p in solver.parameters())]


def test_a_second_derivative_is_paddles():
    out, *_ = value_and_gradients(declarative(Solver(paddle.tanh, 2)))
    np.testing.assert_allclose(out[0], [-1.3044052, -0.23236823], atol=1e-6)


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("activation", [paddle.tanh, nn.functional.softmax, looped, partly_detached])
def test_derivatives_and_their_gradients_are_dygraphs(activation, order):
    converted = declarative(Solver(activation, order))
    for got, wanted in zip(value_and_gradients(converted), value_and_gradients(Solver(activation, order))):
        np.testing.assert_allclose(got, wanted, atol=1e-5 * max(1, float(wanted.abs().max())))


def slopes_and_curvature(x):
    y = paddle.sin(x[:, 0] * x[:, 1])
    slopes = paddle.autograd.jacobian(y, x, batch_axis=0)[:, 0]
    return slopes, paddle.autograd.hessian(y, x, batch_axis=0)[:, 0, 1]


def test_jacobian_and_hessian_with_a_free_batch_size():
    spec = paddle.static.InputSpec([None, 2])
    slopes, mixed = declarative(slopes_and_curvature, [spec])(paddle.to_tensor(X, stop_gradient=False))
    product = X.prod(1)
    np.testing.assert_allclose(slopes, np.cos(product)[:, None] * X[:, ::-1], atol=1e-6)
    np.testing.assert_allclose(mixed, np.cos(product) - product * np.sin(product), atol=1e-6)


def through_the_outside(x, detaches):
    u = paddle.sin(x).detach() if detaches else paddle.sin(x)
    if x.sum() > 0:
        (u,) = paddle.grad([u * x], [x])
    return u


def test_a_gradient_in_a_branch_does_not_lose_its_path_outside():
    x, converted = paddle.to_tensor(X, stop_gradient=False), declarative(through_the_outside)
    np.testing.assert_allclose(converted(x, True), np.sin(X), atol=1e-6)
    with pytest.raises(NotImplementedError, match="can't continue outside"):
        converted(x, False)
