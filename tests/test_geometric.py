import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import geometric as G
from sample_table import Sample, check, each, wave

A = np.array
X, SOURCE, TARGET = wave(3, 2), A([0, 1, 2, 0]), A([1, 1, 1, 0])
Y = wave(4, low=1, high=2)
ROW, STARTS = A([3, 7, 0, 9, 1, 4, 2, 9, 3]), A([0, 2, 4, 4, 9])


def received(messages, pool, rows=3):
    return A([pool(messages[TARGET == i], 0) if i in TARGET else [0, 0] for i in range(rows)], "float64")


@each(
    [
        Sample(G.segment_sum, (X, A([0, 0, 2])), A([X[0] + X[1], [0, 0], X[2]])),
        Sample(G.segment_min, (X, A([1, 1, 1])), A([[0, 0], X.min(0)])),
        Sample(G.segment_mean, (A([[1], [2], [4]]), A([0, 0, 2])), A([[1], [0], [4]])),
        Sample(G.send_u_recv, (X, SOURCE, TARGET, "max"), received(X[SOURCE], np.max)),
        Sample(G.send_u_recv, (X, SOURCE, TARGET, "mean", 2), received(X[SOURCE], np.mean, 2)),
        Sample(paddle.incubate.graph_send_recv, (X, SOURCE, TARGET), received(X[SOURCE], np.sum)),
        Sample(
            G.send_ue_recv, (X, Y, SOURCE, TARGET, "div", "min"), received(X[SOURCE] / Y[:, None], np.min)
        ),
        Sample(G.send_uv, (Y[:3], X, SOURCE, TARGET, "sub"), Y[SOURCE, None] - X[TARGET]),
        Sample(
            G.reindex_heter_graph,
            (A([0, 1, 2]), [A([8, 9, 0, 4]), A([2, 3, 8])], [A([2, 1, 1], "int32"), A([1, 0, 2], "int32")]),
            (A([3, 4, 0, 5, 2, 6, 3]), A([0, 0, 1, 2, 0, 2, 2]), A([0, 1, 2, 8, 9, 4, 3])),
        ),
        Sample(
            G.sample_neighbors,
            (ROW, STARTS, A([1, 2, 0]), 2, np.arange(9), True),
            (A([0, 9, 3, 7]), A([2, 0, 2], "int32"), A([2, 3, 0, 1])),
        ),
    ]
)
def test_values(sample):
    check(sample)


def test_each_tied_row_gets_the_whole_gradient():
    x = paddle.to_tensor([[1.0, -2], [1, -3], [-4, -5]], stop_gradient=False)
    G.send_u_recv(x, paddle.to_tensor(SOURCE), paddle.to_tensor(TARGET), "max").sum().backward()
    assert x.grad.tolist() == [[2, 2], [1, 0], [0, 0]]


def test_neighbours_are_drawn_by_weight():
    weights = paddle.to_tensor([1.0, 3, 1, 1, 1, 1, 1, 1, 1])
    nodes = paddle.zeros([4000], "int64")
    drawn, _ = G.weighted_sample_neighbors(paddle.to_tensor(ROW), paddle.to_tensor(STARTS), weights, nodes, 1)
    assert np.mean(drawn.numpy() == 7) == pytest.approx(0.75, abs=0.03)


def test_unsorted_segments_are_refused():
    with pytest.raises(ValueError, match="sorted"):
        G.segment_sum(paddle.to_tensor(X), paddle.to_tensor([1, 0, 2]))
