import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import ops
from sample_table import Sample, check, each, wave

M, N, V = wave(3, 4), wave(3, 4, phase=2.0), wave(4)
ROWS, ALONG = np.array([2, 0]), np.array([[3, 0], [1, 2], [0, 1]])
TWO = wave(2, 4, phase=3.0)
REPEATS = np.array([3, 1, 3, 3, 0, 1])


def changed(x, key, value):
    out = x.copy()
    out[key] = value
    return out


def ints(*arrays):
    return [np.array(x) for x in arrays]


ON_ROWS = np.arange(3)[:, None], ALONG
GATHERING = [
    Sample(paddle.gather, (M, np.array([3, -4, 3]), 1), np.take),
    Sample(paddle.gather, (M, np.array(1)), M[1]),
    Sample(paddle.gather_nd, (M, np.array([[0, 1], [2, 3]])), M[[0, 2], [1, 3]]),
    Sample(paddle.gather_nd, (M, np.array([1])), M[1]),
    Sample(paddle.index_select, (M, ROWS), M[ROWS]),
    Sample(paddle.index_sample, (M, ALONG), M[ON_ROWS]),
    Sample(paddle.take, (M, ALONG - 2), np.take),
    Sample(paddle.take, (V, ALONG * 3 - 2, "wrap"), np.take(V, ALONG * 3 - 2, mode="wrap")),
    Sample(paddle.take, (V, ALONG * 3 - 2, "clip"), np.take(V, ALONG * 3 - 2, mode="clip")),
    Sample(paddle.take_along_axis, (M, ALONG[:1], 1), np.take_along_axis),
    Sample(paddle.take_along_axis, (M[:1], ALONG, 1), np.take_along_axis),
    Sample(paddle.put_along_axis, (M, ALONG, 7.0, 1), changed(M, ON_ROWS, 7)),
    Sample(paddle.put_along_axis, (M, ALONG, N[:, :2], 1, "mul"), changed(M, ON_ROWS, M[ON_ROWS] * N[:, :2])),
    Sample(paddle.scatter_add, (M, 1, ALONG, N), changed(M, ON_ROWS, M[ON_ROWS] + N[:, :2])),
    Sample(paddle.scatter, (M, ROWS, TWO), changed(M, ROWS, TWO)),
    Sample(paddle.scatter, (M, np.array([1, 1]), TWO), changed(M, 1, TWO[1]), grad=False),
    Sample(paddle.scatter, (M, np.array([1, 1]), TWO, False), changed(M, 1, TWO.sum(0))),
    Sample(paddle.scatter_nd_add, (M, np.array([[1], [1]]), TWO), changed(M, 1, M[1] + TWO.sum(0))),
    Sample(paddle.scatter_nd, (ROWS[:, None], TWO, [3, 4]), changed(0 * M, ROWS, TWO)),
    Sample(paddle.index_add, (M, ROWS, 0, TWO), changed(M, ROWS, M[ROWS] + TWO)),
    Sample(paddle.index_put, (M, [ROWS], V), changed(M, ROWS, V)),
    Sample(paddle.index_fill, (M, ROWS, 1, 5), changed(M, np.s_[:, ROWS], 5)),
    Sample(paddle.where, (M > 0, N, V), np.where),
    Sample(paddle.where, (M > 0, N, 2), np.where),
    Sample(paddle.nonzero, (M > 0,), np.argwhere),
    Sample(paddle.nonzero, (M > 0, True), [column[:, None] for column in np.nonzero(M > 0)]),
    Sample(paddle.masked_select, (N, M > 0), N[M > 0]),
    Sample(paddle.masked_fill, (M, V > 0, -np.inf), np.where(V > 0, -np.inf, M), grad=False),
    Sample(paddle.masked_scatter, (M, M > 0, N), changed(M, M > 0, N.ravel()[: (M > 0).sum()])),
    Sample(paddle.multiplex, ([M, N], np.array([[1], [0], [1]])), changed(N, 1, M[1])),
    Sample(paddle.shard_index, (np.array([[16], [1]]), 20, 2, 1), np.array([[6], [-1]])),
]
SEARCHING = [
    Sample(paddle.argmax, (M,), np.argmax),
    Sample(paddle.argmin, (M, 1, True, "int32"), M.argmin(1, keepdims=True).astype("int32")),
    Sample(paddle.argsort, (REPEATS, 0, True), np.argsort(-REPEATS, kind="stable")),
    Sample(paddle.sort, (M, 0), np.sort),
    Sample(paddle.msort, (M,), np.sort(M, 0)),
    Sample(paddle.topk, (M, 2), [-np.sort(-M)[:, :2], np.argsort(-M)[:, :2]]),
    Sample(paddle.kthvalue, (M, 2, 0), [np.sort(M, 0)[1], np.argsort(M, 0)[1]]),
    Sample(paddle.mode, (np.array([1, 2, 2, 1, 3]),), ints(1, 3)),
    Sample(paddle.searchsorted, (np.sort(V), M), np.searchsorted),
    Sample(
        paddle.bucketize, (REPEATS, np.array([1, 3]), False, True), np.searchsorted([1, 3], REPEATS, "right")
    ),
]
COUNTING = [
    Sample(paddle.unique, (REPEATS, True, True, True), np.unique),
    Sample(paddle.unique, (REPEATS.reshape(3, 2) % 2,), np.array([[0, 1], [1, 1]]), {"axis": 0}),
    Sample(ops.unique_with_counts, (REPEATS,), ints([3, 1, 0], [0, 1, 0, 0, 2, 1], [3, 2, 1]), {"dtype": 3}),
    Sample(paddle.unique_consecutive, (REPEATS, False, True), ints([3, 1, 3, 0, 1], [1, 1, 2, 1, 1])),
    Sample(paddle.bincount, (REPEATS, wave(6), 6), np.bincount, grad=False),
    Sample(paddle.histogram, (M, 5), np.histogram(M, 5)[0]),
    Sample(paddle.histogram, (REPEATS, 2, 1, 3), np.array([2, 3])),
    Sample(paddle.histogram_bin_edges, (M, 5), np.histogram_bin_edges(M, 5).astype("float32")),
    Sample(paddle.histogramdd, (wave(9, 2), [2, 3]), np.histogramdd, grad=False),
]


@each(GATHERING + SEARCHING + COUNTING)
def test_sample(sample):
    check(sample)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: paddle.gather(x, paddle.to_tensor([3])),
        lambda x: paddle.gather(x, paddle.to_tensor(ALONG)),
        lambda x: paddle.scatter(x, paddle.to_tensor([3]), x[:1]),
        lambda x: paddle.put_along_axis(x, paddle.to_tensor(ALONG), 1.0, 1, "median"),
        lambda x: paddle.where(x > 0, x),
        lambda x: paddle.topk(x, 5),
        lambda x: paddle.histogram(x, 4, 2, 1),
    ],
)
@pytest.mark.cpu
def test_bad_arguments_are_refused(call):
    with pytest.raises(ValueError):
        call(paddle.to_tensor(M))


def test_top_p_sampling_draws_from_the_likeliest_entries():
    rows = paddle.to_tensor([[0.1, 0.5, 0.4]]).tile([4000, 1])
    chances, ids = paddle.top_p_sampling(rows, paddle.full([4000, 1], 0.75))
    np.testing.assert_allclose(np.bincount(ids.numpy().ravel()) / 4000, [0, 2 / 3, 1 / 3], atol=0.03)
    np.testing.assert_array_equal(chances.numpy(), rows[0].numpy()[ids.numpy()])
