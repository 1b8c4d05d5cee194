import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import ops
from paddle_compat._core.level import LEVELS
from paddle_compat._core.state import state
from sample_table import Sample, check, each, wave

X, M, V = wave(2, 3, 4), wave(3, 4), wave(4)
N = wave(3, 4, phase=2.0)
PAIRS = wave(3, 2)


def with_part(x, key, value):
    out = x.copy()
    out[key] = value
    return out


def sizes_from_tensors(x):
    return paddle.reshape(x, [paddle.shape(x)[1], -1])


RESHAPING = [
    Sample(paddle.reshape, (X, [0, -1]), X.reshape(2, 12)),
    Sample(paddle.reshape, (X, np.array([4, 6], "int32")), X.reshape(4, 6)),
    Sample(sizes_from_tensors, (X,), X.reshape(3, 8)),
    Sample(paddle.transpose, (X, [2, 0, -2]), X.transpose(2, 0, 1)),
    Sample(paddle.permute, (X, [1, 2, 0]), np.transpose),
    Sample(paddle.swapaxes, (X, 0, -1), np.swapaxes),
    Sample(paddle.swapdims, (X, 1, 2), np.swapaxes),
    Sample(paddle.moveaxis, (X, [0, 1], [2, 0]), np.moveaxis),
    Sample(paddle.squeeze, (M[None, :, None], [0, 1]), M[:, None]),
    Sample(paddle.squeeze, (M[None, :, None],), M),
    Sample(paddle.unsqueeze, (M, [0, -1]), M[None, ..., None]),
    Sample(paddle.flatten, (X, 1), X.reshape(2, 12)),
    Sample(paddle.ravel, (X,), np.ravel),
    Sample(paddle.unflatten, (M, 1, [2, -1]), M.reshape(3, 2, 2)),
    Sample(paddle.atleast_1d, (wave(),), np.atleast_1d),
    Sample(paddle.atleast_2d, (V, M), np.atleast_2d),
    Sample(paddle.atleast_3d, (V, M), np.atleast_3d),
    Sample(paddle.as_complex, (PAIRS,), PAIRS @ [1, 1j]),
    Sample(paddle.as_real, (PAIRS @ [1, 1j],), PAIRS),
    Sample(paddle.view, (M, [2, 6]), np.reshape),
    Sample(paddle.view, (M, "int64"), M.view("int64")),
    Sample(paddle.view_as, (M, np.zeros((6, 2), "int64")), M.reshape(6, 2)),
    Sample(paddle.as_strided, (V, [2, 2], [1, 1], 8), V[[[1, 2], [2, 3]], ...].reshape(2, 2)),
    Sample(paddle.unfold, (V, 0, 2, 2), V.reshape(2, 2)),
    Sample(ops.flatten2, (X,), X.reshape(6, 4), {"axis": 2}),
]
JOINING = [
    Sample(paddle.concat, ([M, N], -1), np.concatenate),
    Sample(paddle.stack, ([M, N], 1), np.stack),
    Sample(paddle.hstack, ([V, V],), np.hstack),
    Sample(paddle.vstack, ([V, M],), np.vstack),
    Sample(paddle.dstack, ([M, N],), np.dstack),
    Sample(paddle.column_stack, ([M, wave(3)],), np.column_stack),
    Sample(paddle.block_diag, ([PAIRS, V],), np.block([[PAIRS, 0 * M], [np.zeros(2), V]])),
    Sample(paddle.split, (M, 2, 1), np.split),
    Sample(paddle.split, (M, [1, -1], 1), [M[:, :1], M[:, 1:]]),
    Sample(paddle.chunk, (M, 3), np.split),
    Sample(paddle.tensor_split, (V, 3), np.array_split),
    Sample(paddle.vsplit, (M, [2, 1]), [M[:2], M[2:]]),
    Sample(paddle.hsplit, (M, [1, 3]), np.hsplit),
    Sample(paddle.dsplit, (X, 2), np.dsplit),
    Sample(paddle.unbind, (M, 1), list(M.T)),
    Sample(paddle.unstack, (M,), list(M)),
    Sample(ops.partial_concat, ([M, N],), np.hstack([M[:, 1:3], N[:, 1:3]]), {"start_index": 1, "length": 2}),
    Sample(ops.partial_sum, ([M, N],), (M + N)[:, 2:], {"start_index": -2}),
]
REPEATING = [
    Sample(paddle.expand, (V, [3, -1]), np.broadcast_to(V, (3, 4))),
    Sample(paddle.broadcast_to, (V, [3, 4]), np.broadcast_to),
    Sample(paddle.expand_as, (V, np.zeros((3, 4), "int64")), np.broadcast_to(V, (3, 4))),
    Sample(paddle.broadcast_tensors, ([V, wave(3, 1)],), lambda xs: np.broadcast_arrays(*xs)),
    Sample(paddle.tile, (M, [2, 1, 2]), np.tile),
    Sample(ops.expand, (M,), np.tile(M, [2, 1]), {"expand_times": [2, 1]}),
    Sample(paddle.repeat_interleave, (M, 2), np.repeat),
    Sample(paddle.repeat_interleave, (M, np.array([2, 0, 1]), 0), np.repeat),
    Sample(paddle.flip, (X, [0, -1]), np.flip),
    Sample(paddle.roll, (M, 5), np.roll),
    Sample(paddle.roll, (M, [1, -1], [0, 1]), np.roll),
    *(Sample(paddle.rot90, (X, k, [2, 1]), np.rot90) for k in range(-1, 3)),
]
SLICING = [
    Sample(paddle.slice, (X, [1, -1], [1, -3], [99, -1]), X[:, 1:, -3:-1]),
    Sample(paddle.strided_slice, (M, [0, 1], [0, 3], [3, 0], [2, -2]), M[0:3:2, 3:0:-2]),
    Sample(paddle.strided_slice, (V, [0], [2], [-1], [-1]), V[2::-1]),
    Sample(paddle.narrow, (M, 1, -3, 2), M[:, 1:3]),
    Sample(paddle.crop, (M, [2, -1], [1, 1]), M[1:, 1:]),
    Sample(paddle.diagonal, (X, 1, 1, 2), np.diagonal),
    Sample(paddle.diagonal_scatter, (M, wave(3), 1), with_part(M, ([0, 1, 2], [1, 2, 3]), wave(3))),
    Sample(paddle.select_scatter, (M, V, 0, -1), with_part(M, -1, V)),
    Sample(paddle.slice_scatter, (M, PAIRS, [1], [0], [4], [2]), with_part(M, np.s_[:, ::2], PAIRS)),
]


@each(RESHAPING + JOINING + REPEATING + SLICING)
def test_sample(sample):
    check(sample)


@pytest.mark.parametrize("static", [False, True])
@pytest.mark.parametrize(
    "call",
    [
        lambda x: paddle.reshape(x, [5, -1]),
        lambda x: paddle.reshape(x, [-1, -1]),
        lambda x: paddle.transpose(x, [0, 0]),
        lambda x: paddle.flatten(x, 1, 0),
        lambda x: paddle.split(x, 2),
        lambda x: paddle.split(x, [1, 1]),
        lambda x: paddle.concat([x, x.T]),
        lambda x: paddle.concat([x, x.astype("int32")]),
        lambda x: paddle.expand(x, [6, 4]),
        lambda x: paddle.unstack(x, 0, 2),
    ],
)
def test_sizes_that_do_not_fit_are_refused(call, static):
    with state.changed(static=static), pytest.raises(ValueError):
        call(paddle.to_tensor(M))


def test_unknown_sizes_stay_unknown():
    with state.changed(static=True):
        x = paddle.static.data("x", [-1, 6])
        assert paddle.reshape(x, [0, 2, 3]).shape == (-1, 2, 3)
        assert paddle.concat([x, x], 1).shape == (-1, 12)
        assert paddle.split(x, [2, -1], 1)[1].shape == (-1, 4)
        assert x[:5, 1:3].shape == (-1, 2)


@pytest.mark.parametrize(("level", "shared"), [("2.5", False), ("2.6", True)])
def test_strided_results_are_views_from_2_6(level, shared):
    with state.changed(level=LEVELS[level]):
        for derive in (lambda x: x.T, lambda x: x[0], lambda x: x.unbind()[0], lambda x: x.diagonal()):
            x = paddle.zeros([2, 2])
            derive(x)[0] = 1
            assert bool(x[0, 0]) is shared


def test_split_and_expand_give_copies():
    x = paddle.zeros([2, 2])
    x.split(2)[0][0] = 1
    x.expand([3, 2, 2])[0] = 1
    assert not x.numpy().any()


def test_fill_diagonal_wraps_in_a_tall_matrix():
    want = np.zeros((7, 3), "float32")
    np.fill_diagonal(want, 2, wrap=True)
    np.testing.assert_array_equal(paddle.zeros([7, 3]).fill_diagonal_(2, wrap=True).numpy(), want)
    np.testing.assert_array_equal(paddle.zeros([3, 3]).fill_diagonal_(1, offset=1).numpy(), np.eye(3, k=1))


def test_in_place_forms_leave_a_static_variable_alone():
    with state.changed(static=True):
        x = paddle.static.data("x", [2, 3])
        with pytest.warns(UserWarning, match="new variable"):
            assert x.reshape_([6]).shape == (6,)
        assert x.shape == (2, 3)


def test_level_3_3_takes_sizes_as_torch_does():
    with state.changed(level=LEVELS["3.3"]):
        x = paddle.to_tensor(M).reshape(2, 6).transpose(0, 1)
        assert (x.shape, x.shape.numel(), x.size, x.size(0)) == ((6, 2), 12, 12, 6)
        assert [part.shape[0] for part in paddle.vsplit(x, [2, 5])] == [2, 3, 1]


def test_a_short_perm_leaves_the_last_axes_in_place():
    x = np.arange(12, dtype="float32").reshape(1, 2, 3, 2)
    np.testing.assert_array_equal(paddle.to_tensor(x).transpose([0, 2, 1]), x.transpose(0, 2, 1, 3))
