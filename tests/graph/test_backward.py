"""Expected lists are what Paddle 2.4.2 and 2.6.2 both printed, unless a test derives its own."""

import weakref

import numpy as np
import pytest
import torch

import paddle_compat as paddle
from paddle_compat import static as S
from paddle_compat._core.op_table import parse_slots
from paddle_compat._fx.tape import replay, taped

pytestmark = pytest.mark.usefixtures("static")
X = np.array([0.5, -1, 2], "float32")


@pytest.fixture
def x(static):
    var = S.data("x", [3], "float32")
    var.stop_gradient = False
    return var


def assert_fetches(fetches, want, program=None):
    executor = S.Executor()
    executor.run(S.default_startup_program())
    for got, right in zip(executor.run(program, {"x": X}, fetches), want, strict=True):
        np.testing.assert_allclose(got, right, rtol=1e-4)


def counted_loop(times, step, start):
    counter = paddle.zeros([1], "int64")
    return S.nn.while_loop(lambda i, _: i < times, lambda i, s: [i + 1, step(s)], [counter, start])[1]


def test_gradient_of_a_gradient(x):
    (first,) = S.gradients(paddle.tanh(x) * x * x, x)
    assert_fetches(
        [first, *S.gradients(first, x)], [[0.65873, 1.94316, 4.13871], [2.31541, -2.56339, 1.94839]]
    )


def test_third_order(x):
    (third,) = S.gradients(S.gradients(S.gradients(paddle.tanh(x), x), x), x)
    assert_fetches([third], [[-0.56521, 0.62163, 0.25265]])


def test_through_a_while_loop(x):
    out = counted_loop(3, lambda s: s * x + 1, x * 1.0)
    S.append_backward(out.mean())
    assert_fetches([out, "x@GRAD"], [[1.8125, 2, 23], [0.83333, -1.66667, 12.33333]])


def test_a_loop_overwrites_its_variables(x):
    S.append_backward(counted_loop(2, lambda s: s * s, x).mean())
    assert_fetches([x, "x@GRAD"], [[0.0625, 1, 16], [0.16667, -1.33333, 10.66667]])


def test_a_loop_variable_that_stops_gradients_goes_on_doing_so(x):
    out = counted_loop(3, lambda s: s + x * x, paddle.zeros([3]))
    S.append_backward((out + x).mean())
    assert_fetches([out, "x@GRAD"], [[0.75, 3, 12], [1 / 3] * 3])


def test_a_loop_may_swap_its_variables(x):
    start = [paddle.zeros([1], "int64"), x * 1.0, x * 2.0]
    _, a, b = S.nn.while_loop(lambda i, a, b: i < 3, lambda i, a, b: [i + 1, b, a], start)
    assert_fetches([a, b], [2 * X, X])


@pytest.mark.parametrize(("threshold", "want"), [(0, [X * X, 2 * X]), (9, [-X, [-1, -1, -1]])])
def test_through_the_branch_taken(x, threshold, want):
    y = S.nn.cond(x.sum() > threshold, lambda: x * x, lambda: -x)
    assert_fetches([y, *S.gradients(y, x)], want)


def test_reassigning_leaves_earlier_readers_alone(x):
    y = x * 2
    earlier = y + 1
    paddle.assign(earlier * 3, y)
    assert_fetches([y, earlier, y * x], [[6, -3, 15], [2, -1, 5], [3, 3, 30]])


def test_reassigning_gives_the_true_derivative(x):
    y = x * 2
    paddle.assign(y * y + 1, y)
    S.append_backward(y.sum())
    assert_fetches(["x@GRAD"], [8 * X])


def test_assigning_into_a_constant_stops_the_gradient(x):
    y = paddle.assign(x * x, paddle.zeros([3]))
    S.append_backward((y + x).sum())
    assert_fetches(["x@GRAD"], [[1, 1, 1]])


def test_dropout_is_not_drawn_again(x):
    y = paddle.nn.functional.dropout(paddle.tile(x, [50]), 0.5)
    (grad,) = S.gradients(y, x)
    kept, slope = S.Executor().run(feed={"x": X}, fetch_list=[y, grad])
    np.testing.assert_allclose(slope, kept.reshape(50, 3).sum(0) / X, rtol=1e-6)


def test_a_clone_keeps_its_grad_ops_working(x):
    S.append_backward(paddle.sin(x).sum())
    assert_fetches(["x@GRAD"], [np.cos(X)], S.default_main_program().clone())


def test_blocked_and_unrelated_inputs(x):
    blocked, unrelated = x * 2, paddle.ones([3])
    grads = S.gradients(blocked + x * x, [x, unrelated], no_grad_set={blocked})
    assert grads[1] is None
    assert_fetches(grads[:1], [2 * X])


def test_a_second_backward_after_an_update(x):
    weight = paddle.create_parameter([3], "float32", default_initializer=paddle.nn.initializer.Constant(2.0))
    y = paddle.sin(x) * weight * weight
    paddle.optimizer.SGD(0.0).minimize(y.sum())
    assert_fetches(S.gradients(y, x), [4 * np.cos(X)])


def test_a_static_pylayer_replaces_the_gradient(x):
    y = S.nn.static_pylayer(paddle.exp, [x], lambda grad: 7 * grad)
    blocked = S.nn.static_pylayer(paddle.square, [x])
    assert_fetches([y, *S.gradients(2 * y + blocked, x)], [np.exp(X), [14] * 3])


def test_a_tape_lets_go_of_a_large_output():
    x, out, seed, grad = parse_slots("X Out Out@GRAD X@GRAD")
    result, tape = taped(lambda x: x * 2, [x], [out], {("X", 0)}, True, torch.ones(1 << 12))
    output = weakref.ref(result)
    del result
    assert output() is None
    (found,) = replay([(seed, "Out")], [(grad, "X", 1)], None, False, tape, torch.ones(64, 64))
    assert found.tolist() == [2] * (1 << 12)


def test_a_merged_sparse_gradient_gives_its_rows():
    ids = S.data("ids", [3], "int64")
    ((_, grad),) = S.append_backward(paddle.nn.Embedding(5, 2, sparse=True)(ids).sum())
    rows = paddle.nn.clip.get_tensor_from_selected_rows(paddle.nn.clip.merge_selected_rows(grad))
    executor = S.Executor()
    executor.run(S.default_startup_program())
    assert executor.run(feed={"ids": np.array([4, 1, 4])}, fetch_list=[rows])[0].tolist() == [[1, 1], [2, 2]]
