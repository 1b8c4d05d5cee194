import numpy as np

import paddle_compat as paddle
from paddle_compat import ops
from paddle_compat.incubate import layers
from paddle_compat.vision.models.features import IntermediateLayerGetter
from sample_table import Sample, check, each, wave

X, WEIGHT = wave(3, 2), wave(8, 5, phase=2)
#: Rows 0 and 1 share a page, at ranks 2 and 1. Row 2 has no rank.
RANKS = np.array([[2, 1, 1, 2, 0], [1, 1, 1, 2, 0], [0, -1, -1, -1, -1]], "int32")
ATTENDED = np.stack(
    [X[1] @ WEIGHT[4:6] + X[0] @ WEIGHT[6:], X[1] @ WEIGHT[:2] + X[0] @ WEIGHT[2:4], np.zeros(5)]
)

SAMPLES = [
    Sample(ops.batch_fc, (wave(2, 3, 4), wave(2, 4, 5), wave(2, 5)), lambda x, w, b: x @ w + b[:, None]),
    Sample(ops.rank_attention, (X, RANKS, WEIGHT), ATTENDED, {"MaxRank": 2}, grad=False),
    Sample(layers.partial_concat, ([X, 2 * X], 1), np.hstack([X[:, 1:], 2 * X[:, 1:]])),
    Sample(layers.partial_sum, ([X, 2 * X], 0, 1), 3 * X[:, :1]),
]


@each(SAMPLES)
def test_function(sample):
    check(sample)


def test_shuffle_batch_keeps_the_rows():
    rows = layers.shuffle_batch(paddle.arange(40.0).reshape([20, 2]), seed=3).tolist()
    assert rows != sorted(rows) == np.arange(40.0).reshape(20, 2).tolist()


def test_inner_features():
    net = paddle.nn.Sequential(paddle.nn.ReLU(), paddle.nn.Tanh(), paddle.nn.Linear(9, 9))
    found = IntermediateLayerGetter(net, {"0": "a", "1": "b"})(paddle.to_tensor(X))
    np.testing.assert_allclose([found["a"].numpy(), found["b"].numpy()], [X.clip(0), np.tanh(X.clip(0))])
