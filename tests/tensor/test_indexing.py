import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat._core.level import LEVELS
from paddle_compat._core.state import state
from sample_table import Sample, check, wave

X = wave(3, 4, 5)
A, B = np.array([2, 0]), np.array([1, -1])
KEYS = [
    np.s_[1],
    np.s_[-1, 2, -1],
    np.s_[1:, ..., :-1],
    np.s_[::-1, 3:0:-2],
    np.s_[None, 0, ::2, None],
    np.s_[...],
    np.s_[[2, 0]],
    np.s_[A, B],
    np.s_[:, A, B],
    np.s_[A, :, B],
    np.s_[::-1, A[:, None], B],
    np.s_[1:, None, A],
    np.s_[X > 0],
    np.s_[:, X[0, :, 0] > 0, 1:3],
    np.s_[True],
]


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_reading_follows_numpy(key):
    check(Sample(lambda x: x[key], (X,), X[key]))


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_writing_follows_numpy(key):
    def written(x, value):
        out = x * 1
        out[key] = value
        return out

    want, value = X.copy(), wave(*X[key].shape, phase=2.0)
    want[key] = value
    check(Sample(written, (X, value), want))


def test_tensors_serve_as_positions_and_bounds():
    check(Sample(lambda x, i: x[i, i:, :i], (X, np.array(2)), X[2, 2:, :2]))


def test_a_number_can_be_written():
    def written(x):
        x = x * 1
        x[0, 1:] = 7
        x[x < 0] = 0
        return x

    want = np.maximum(X, 0)
    want[0, 1:] = 7
    check(Sample(written, (X,), want))


def test_an_overlapping_write_reads_the_old_values():
    x = paddle.arange(5)
    x[1:] = x[:-1]
    assert x.tolist() == [0, 0, 1, 2, 3]


def test_a_write_through_a_view_carries_its_gradient_to_the_source():
    buffer, w = paddle.zeros([2, 2]), paddle.to_tensor(3.0, stop_gradient=False)
    buffer[0][1] = w * 2
    buffer.sum().backward()
    assert (buffer.tolist(), w.grad.item()) == ([[0, 6], [0, 0]], 2)


def test_a_trainable_leaf_is_written_only_without_gradients():
    w = paddle.to_tensor([1.0, 2.0], stop_gradient=False)
    with pytest.raises(ValueError, match="leaf"):
        w[0] = 5
    with paddle.no_grad():
        w[0] = 5
        assert w[:1].stop_gradient and w.reshape([2, 1]).stop_gradient
    assert (w.tolist(), w.stop_gradient) == ([5, 2], False)


@pytest.mark.parametrize("static", [False, True])
@pytest.mark.parametrize("key", [3, (0, 0, 0, 0), 1.5, np.ones(2, bool)], ids=str)
def test_a_key_that_does_not_fit_is_an_index_error(key, static):
    with state.changed(static=static), pytest.raises(IndexError):
        paddle.to_tensor(X)[key]


@pytest.mark.parametrize(
    ("level", "shapes"),
    [
        ("2.5", [[1], [4, 5], [2, 5], [3, 4, 5]]),
        ("2.6", [[], [1, 4, 5], [2, 2, 4, 5], [3, 4, 5]]),
        ("3.3", [[], [1, 4, 5], [2, 2, 4, 5], [0, 4, 5]]),
    ],
)
def test_keys_whose_meaning_changed(level, shapes):
    with state.changed(level=LEVELS[level]):
        x = paddle.to_tensor(X)
        found = x[0, 1, 2], x[paddle.to_tensor([0])], x[[[0, 1], [1, 0]]], x[2:-1:-1]
        assert [part.shape for part in found] == shapes
