import pytest

import paddle_compat as paddle
from paddle_compat._core.flat_storage import assign_group_by_size, coalesce_tensor


@pytest.mark.parametrize(
    ("sparse", "limits", "paddles"),
    [
        (None, [32], [[0, 2], [1], [3, 4, 5], [6], [7]]),
        (None, [16, 48], [[0], [1], [2, 3, 4, 5], [6], [7]]),
        (3, [32], [[0, 2], [1], [3], [4, 5], [6], [7]]),
        (3, [16, 48], [[0], [1], [2, 4, 5], [3], [6], [7]]),
    ],
)
def test_buckets(sparse, limits, paddles):
    sizes = [4, 4, 4, 4, 1, 8, 2, 1]
    tensors = [paddle.zeros([size], "float64" if i in (1, 6) else "float32") for i, size in enumerate(sizes)]
    assert assign_group_by_size(tensors, [i == sparse for i in range(8)], limits) == paddles


@pytest.mark.cpu
@pytest.mark.parametrize(("aligned", "length"), [(False, 9), (True, 2048)])
def test_coalesced_parameters_follow_their_buffer(aligned, length):
    layer, fused = paddle.nn.Linear(2, 3), paddle.zeros([1])
    weight, parameters = layer.weight.numpy(), layer.parameters()
    coalesce_tensor(
        parameters, parameters, fused, "copy_data", True, "use_align", aligned, "dtype", fused.dtype
    )
    fused.add_(paddle.ones([length]))
    assert (layer.weight.numpy() == weight + 1).all() and layer.bias.tolist() == [1, 1, 1]
