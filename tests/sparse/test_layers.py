import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import sparse
from paddle_compat.nn import functional as F


def cloud():
    random = np.random.RandomState(0)
    return paddle.to_tensor(random.rand(2, 4, 5, 6, 3) * (random.rand(2, 4, 5, 6, 1) < 0.2), "float32")


@pytest.mark.parametrize(
    ("kind", "window"),
    [
        (sparse.nn.Conv3D, {"stride": 2, "padding": 1}),
        (sparse.nn.Conv3D, {"dilation": [1, 2, 2], "padding": [0, 1, 2]}),
        (sparse.nn.SubmConv3D, {"padding": 1}),
    ],
)
def test_a_convolution_is_the_dense_one(kind, window):
    x, layer = cloud(), kind(3, 2, 3, bias_attr=False, **window)
    got = layer(x.to_sparse_coo(4)).to_dense()
    want = F.conv3d(x, layer.weight.transpose([4, 3, 0, 1, 2]), data_format="NDHWC", **window)
    if kind is sparse.nn.SubmConv3D:
        want = want * (x[..., :1] != 0).astype("float32")
    np.testing.assert_allclose(got.numpy(), want.numpy(), atol=1e-5)
    grads = (paddle.grad(y.square().sum(), layer.weight)[0].numpy() for y in (got, want))
    np.testing.assert_allclose(*grads, atol=1e-4)


def test_pooling_of_positive_values_is_the_dense_one():
    got = sparse.nn.MaxPool3D(2, 2, 1)(cloud().to_sparse_coo(4)).to_dense()
    np.testing.assert_array_equal(got.numpy(), F.max_pool3d(cloud(), 2, 2, 1, data_format="NDHWC").numpy())


def test_a_network_trains_on_a_grid_too_large_to_hold():
    points = np.unique(np.random.RandomState(0).randint(0, 8, (4, 300)) * [[0], [1], [1], [1]], axis=1)
    x = sparse.sparse_coo_tensor(points, paddle.randn([points.shape[1], 2]), [1, 400, 16000, 14000, 2])
    parts = (
        sparse.nn.SubmConv3D(2, 4, 3),
        sparse.nn.BatchNorm(4),
        sparse.nn.ReLU(),
        sparse.nn.Conv3D(4, 1, 3, 2),
    )
    model = sparse.nn.SyncBatchNorm.convert_sync_batchnorm(paddle.nn.Sequential(*parts))
    opt, losses = paddle.optimizer.Adam(0.05, parameters=model.parameters()), []
    for _ in range(5):
        losses.append(model(x).values().square().mean())
        losses[-1].backward()
        opt.step()
        opt.clear_grad()
    assert model(x).shape == [1, 199, 7999, 6999, 1] and losses[-1] < losses[0] / 2


def test_attention_is_the_dense_one_under_the_same_masks():
    q, k, v = paddle.randn([3, 2, 2, 4, 3])
    allowed, kept = paddle.ones([4, 4, 4]).tril(), paddle.to_tensor([[1.0, 1, 0, 1], [1, 0, 1, 1]])
    got = sparse.nn.functional.attention(q, k, v, allowed.to_sparse_csr(), kept)
    scores = paddle.matmul(q, k, transpose_y=True) / 3**0.5 + (allowed[0] * kept[:, None, None]).log()
    np.testing.assert_allclose(got.numpy(), (F.softmax(scores) @ v).numpy(), atol=1e-6)


def test_a_program_takes_the_parts_as_feeds(static):
    indices, values = paddle.static.data("i", [2, 3], "int32"), paddle.static.data("v", [3])
    out = sparse.nn.functional.softmax(sparse.sparse_coo_tensor(indices, values, [2, 2])).to_dense()
    feed = {"i": np.array([[0, 0, 1], [0, 1, 1]], "int32"), "v": np.ones(3, "float32")}
    assert paddle.static.Executor().run(feed=feed, fetch_list=[out])[0].tolist() == [[0.5, 0.5], [0, 1]]
