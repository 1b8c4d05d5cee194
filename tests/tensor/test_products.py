import numpy as np
import pytest

import paddle_compat as paddle
from sample_table import Sample, check, each, wave

SAMPLES = [
    Sample(paddle.matmul, (wave(2, 3), wave(3, 4)), np.matmul),
    Sample(paddle.matmul, (wave(3), wave(3)), np.matmul),
    Sample(paddle.matmul, (wave(3), wave(2, 3, 4)), np.matmul),
    Sample(paddle.matmul, (wave(5, 2, 3), wave(3)), np.matmul),
    Sample(paddle.matmul, (wave(5, 2, 3), wave(1, 3, 4)), np.matmul),
    Sample(paddle.matmul, (wave(5, 1, 2, 3), wave(2, 3, 4)), np.matmul),
    Sample(paddle.matmul, (wave(3, 2), wave(4, 3), True, True), lambda x, y, *_: x.T @ y.T),
    Sample(paddle.matmul, (wave(2, 3), wave(3, 2) * 1j), np.matmul, grad=False),
    Sample(paddle.mm, (wave(2, 3), wave(3, 4)), np.matmul),
    Sample(paddle.bmm, (wave(2, 2, 3), wave(2, 3, 4)), np.matmul),
    Sample(paddle.mv, (wave(2, 3), wave(3)), np.matmul),
    Sample(
        paddle.addmm, (wave(4), wave(2, 3), wave(3, 4), 0.5, 2.0), lambda i, x, y, b, a: b * i + a * x @ y
    ),
    Sample(
        paddle.baddbmm, (wave(2, 1, 4), wave(2, 2, 3), wave(2, 3, 4), 0.5), lambda i, x, y, b: b * i + x @ y
    ),
    Sample(paddle.linalg.multi_dot, ([wave(3), wave(3, 4), wave(4, 2)],), np.linalg.multi_dot),
    Sample(paddle.dot, (wave(2, 3), wave(2, 3, phase=2)), lambda x, y: (x * y).sum(-1)),
    Sample(paddle.dot, (np.int32([1, 2]), np.int32([3, 4])), np.int32(11)),
    Sample(paddle.vecdot, (wave(3) * 1j, wave(3) + 1j), np.vdot),
    Sample(paddle.inner, (wave(2, 3), wave(4, 3)), np.inner),
    Sample(paddle.outer, (wave(2, 2), wave(3)), np.outer),
    Sample(paddle.kron, (wave(2, 3), wave(2)), np.kron),
    Sample(paddle.cross, (wave(3, 3), wave(3, 3, phase=2)), lambda x, y: np.cross(x, y, axis=0)),
    Sample(paddle.t, (wave(2, 3),), np.transpose),
    Sample(paddle.matrix_transpose, (wave(2, 3, 4),), lambda x: x.swapaxes(1, 2)),
    Sample(paddle.trace, (wave(3, 2, 4), 1, 0, -1), np.trace),
    Sample(paddle.tensordot, (wave(2, 3, 4), wave(3, 4, 2)), np.tensordot),
    Sample(
        paddle.tensordot,
        (wave(2, 3, 4), wave(3, 5, 4), [[1, 2], [0]]),
        lambda x, y, _: np.einsum("abc,bdc", x, y),
    ),
    Sample(paddle.tensordot, (wave(2, 3), wave(1, 4), 1), lambda x, y, _: x.sum(1, keepdims=True) @ y),
    Sample(paddle.einsum, ("...ij,jk,k->...i", wave(2, 2, 3), wave(3, 4), wave(4)), np.einsum),
    Sample(paddle.einsum, ("ii", wave(3, 3)), np.einsum),
    Sample(paddle.einsum, ("aB", wave(2, 3)), wave(2, 3)),
    Sample(paddle.einsum, ("...i->...ii", wave(2, 3)), lambda _, x: x[..., None] * np.eye(3)),
    Sample(
        paddle.ops.fc,
        (wave(2, 2, 2), wave(4, 3), wave(3)),
        lambda x, w, b: np.maximum(x.reshape(2, 4) @ w + b, 0),
        {"activation_type": "relu"},
    ),
]


@each(SAMPLES)
def test_product(sample):
    check(sample)


def test_old_matmul_makes_a_vector_a_matrix_before_transposing():
    x, y = wave(3), wave(1, 4)
    out = paddle.ops.matmul(paddle.to_tensor(x), paddle.to_tensor(y), transpose_X=True, alpha=2.0)
    np.testing.assert_allclose(out.numpy(), 2 * x[:, None] @ y)


def test_dot_of_rows_keeps_an_axis_before_2_5(level):
    level("2.4")
    x = paddle.to_tensor(wave(2, 3))
    assert paddle.dot(x, x).shape == [2, 1]


def test_in_place_forms():
    x = paddle.to_tensor(wave(2, 3))
    assert x.t_() is x and x.shape == [3, 2]
    x.addmm_(paddle.ones([3, 1], "float64"), paddle.ones([1, 2], "float64"), alpha=2.0)
    np.testing.assert_allclose(x.numpy(), wave(2, 3).T + 2)


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (paddle.bmm, [(1, 2, 3), (2, 3, 2)]),
        (paddle.mv, [(2, 3), (3, 1)]),
        (paddle.dot, [(2, 3), (3,)]),
        (paddle.cross, [(2, 2), (2, 2)]),
        (paddle.addmm, [(3, 2), (2, 3), (3, 2)]),
        (paddle.t, [(2, 2, 2)]),
    ],
)
def test_wrong_shapes_are_refused(function, shapes):
    with pytest.raises(ValueError):
        function(*map(paddle.ones, shapes))


@pytest.mark.parametrize("equation", ["i", "ij->j->i", "ij,j", "i_", "i...->i", "ii"])
def test_bad_equations_are_refused(equation):
    with pytest.raises(AssertionError):
        paddle.einsum(equation, paddle.ones([2, 3]))
