import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import nn
from paddle_compat.nn import functional as F
from sample_table import Sample, check, each, wave

TABLE, IDS, CUBE = wave(4, 3), np.array([[1, 3], [1, 0]]), wave(2, 3, 3)

SAMPLES = [
    Sample(F.embedding, (IDS, TABLE), TABLE[IDS]),
    Sample(F.embedding, (IDS, TABLE, -1), TABLE[IDS] * (IDS != 3)[..., None]),
    Sample(F.one_hot, (IDS, 5), np.eye(5, dtype="float32")[IDS]),
    Sample(F.sequence_mask, (np.array([1, 3]),), np.array([[1, 0, 0], [1, 1, 1]])),
    Sample(F.dropout, (TABLE, 0.25, None, False, "downscale_in_infer"), 0.75 * TABLE),
    Sample(F.dropout, (TABLE, 0.25, None, False), TABLE),
    Sample(F.dropout, (TABLE, 1.0), 0 * TABLE),
    Sample(F.linear, (TABLE, CUBE[0], TABLE[0]), TABLE @ CUBE[0] + TABLE[0]),
    Sample(F.bilinear, (TABLE, TABLE**2, CUBE), np.einsum("bi,oij,bj->bo", TABLE, CUBE, TABLE**2)),
]


@each(SAMPLES)
def test_sample(sample):
    check(sample)


def test_a_sparse_embedding_has_a_gradient_of_rows():
    layer = nn.Embedding(4, 2, padding_idx=0, sparse=True)
    layer(paddle.to_tensor(IDS)).sum().backward()
    grad = layer.weight._t.grad
    assert grad.is_sparse
    assert grad.to_dense()[:, 0].tolist() == [0, 2, 0, 1]
    assert layer.weight[0].tolist() == [0, 0]


@pytest.mark.parametrize("function", [lambda ids: F.one_hot(ids, 3), lambda ids: nn.Embedding(3, 2)(ids)])
@pytest.mark.cpu
def test_an_id_out_of_range_is_an_error(function):
    with pytest.raises(ValueError, match="range|ids"):
        function(paddle.to_tensor(IDS))


def test_dropout_keeps_the_mean_and_drops_whole_channels():
    paddle.seed(0)
    out = nn.Dropout2D(0.75)(paddle.ones([100, 50, 2, 2])).numpy()
    assert set(out.flat) == {0, 4}
    assert (out == out[..., :1, :1]).all()
    assert out.mean() == pytest.approx(1, abs=0.1)


def test_alpha_dropout_keeps_the_mean_and_the_variance():
    paddle.seed(0)
    out = nn.AlphaDropout(0.3)(paddle.randn([20000])).numpy()
    assert (out.mean(), out.std()) == pytest.approx((0, 1), abs=0.03)


def test_the_sparse_gradient_of_one_value_is_kept():
    table = paddle.nn.Embedding(3, 1, sparse=True)
    (table(paddle.to_tensor([0])).sum() * 10 + table.weight.sum()).backward()
    assert table.weight.grad.flatten().tolist() == [11, 1, 1]
