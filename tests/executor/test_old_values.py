"""A result keeps the value that it had, though the program then changes the weight that it came from."""

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import nn
from paddle_compat.nn import functional as F
from paddle_compat.static import Executor, create_parameter, data, default_startup_program

pytestmark = pytest.mark.usefixtures("static")
START = np.array([[1, 2], [3, 4]], "float32")


def through_an_array(w):
    first = paddle.zeros([1], "int64")
    return paddle.tensor.array_read(paddle.tensor.array_write(w, first), first)


SAME_VALUES = {
    "reshape": lambda w: w.reshape([-1]),
    "views in a row": lambda w: paddle.unsqueeze(paddle.flatten(w), 0),
    "slice": lambda w: w[0:2],
    "dropout": lambda w: F.dropout(w, training=False),
    "conj": paddle.conj,
    "array": through_an_array,
}


def weight():
    return create_parameter([2, 2], "float32", default_initializer=nn.initializer.Assign(START))


def steps(fetch, feed=None):
    executor = Executor()
    executor.run(default_startup_program())
    return [executor.run(feed=feed, fetch_list=[fetch])[0].ravel() for _ in range(2)]


@pytest.mark.parametrize("use", [lambda x: x, lambda x: x + 0, paddle.flatten], ids=["fetch", "add", "view"])
@pytest.mark.parametrize("name", SAME_VALUES)
def test_read_after_an_update(name, use):
    w = weight()
    old = SAME_VALUES[name](w)
    paddle.optimizer.SGD(0.5).minimize(w.sum())
    np.testing.assert_array_equal(steps(use(old)), [START.ravel(), START.ravel() - 0.5])


def test_read_by_a_gradient_after_an_update():
    w, x = weight(), data("x", [4])
    x.stop_gradient = False
    y = paddle.sin(w.reshape([-1]) * x)
    paddle.optimizer.SGD(0.5).minimize(w.sum())
    (grad,) = paddle.static.gradients(y, x)
    first, _ = steps(grad, {"x": np.zeros(4, "float32")})
    np.testing.assert_array_equal(first, START.ravel())


def test_read_after_an_update_in_a_branch():
    w = weight()
    old, loss, optimizer = w.reshape([-1]), w.sum(), paddle.optimizer.SGD(0.5)
    paddle.incubate.optimizer.GradientMergeOptimizer(optimizer, k_steps=1).minimize(loss)
    np.testing.assert_array_equal(steps(old + 0), [START.ravel(), START.ravel() - 0.5])


def test_read_after_a_batch_norm_has_moved_its_mean():
    norm = nn.BatchNorm1D(2, momentum=0.5)
    old = norm._mean.reshape([-1])
    norm(data("x", [2, 2]))
    np.testing.assert_allclose(steps(norm._mean - old, {"x": START}), [[1, 1.5], [0.5, 0.75]])
