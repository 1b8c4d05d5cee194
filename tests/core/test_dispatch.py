import numpy as np
import pytest
import torch

import paddle_compat as paddle
from paddle_compat import ops
from sample_table import Sample, check, wave


@paddle.register_op("scaled_tanh", "X Bias? -> Out")
def scaled_tanh(x, bias, *, scale=1.0):
    return scale * torch.tanh(x if bias is None else x + bias)


def test_a_users_op_serves_both_modes_and_gradients():
    check(Sample(ops.scaled_tanh, (wave(2, 3), wave(3)), lambda x, b: 2 * np.tanh(x + b), {"scale": 2.0}))


def test_a_tensor_may_supply_any_attribute():
    def scaled(x, scale):
        return ops.scaled_tanh(x, scale=scale)

    check(Sample(scaled, (wave(4), np.array([3])), lambda x, _: 3 * np.tanh(x)))


def test_errors_name_the_op_and_its_inputs():
    with pytest.raises(ValueError, match=r"scaled_tanh\(float32\[2\], float32\[3\]\)"):
        ops.scaled_tanh(paddle.ones([2]), paddle.ones([3]))
    with pytest.raises(TypeError, match="input X must be a Tensor, not ndarray"):
        ops.scaled_tanh(np.ones(2))
    with pytest.raises(NotImplementedError, match="'scaled_tan' is not supported. Nearest: scaled_tanh"):
        ops.scaled_tan(paddle.ones([2]))


def test_a_gpu_place_needs_a_gpu():
    with pytest.raises(ValueError, match="no GPU 9.*--virtual-gpus"):
        paddle.CUDAPlace(9)


def test_results_stay_on_their_virtual_gpu(virtual_gpus):
    assert (paddle.to_tensor([1.0], place="gpu:1") * 2).place == paddle.CUDAPlace(1)
    assert (paddle.to_tensor([1.0], place="cpu") * 2).place == paddle.CPUPlace()
    assert paddle.ones([1]).place == paddle.CUDAPlace(0)


def test_stop_gradient_cuts_and_reconnects():
    x = paddle.to_tensor([2.0], stop_gradient=False)
    y = x * 3
    y.stop_gradient = True
    cut = y * x
    y.stop_gradient = False
    (cut + y).backward()
    assert x.grad.item() == 6 + 3


def test_a_tuple_stands_for_its_first_item_until_paddle_3(level):
    first, weight = paddle.ones([1, 2]), paddle.ones([2, 2])
    linear = paddle.nn.functional.linear
    for name in ("2.4", "2.6"):
        level(name)
        assert linear((first, first * 3), weight, weight[0]).tolist() == [[3, 3]]
        with pytest.raises(TypeError, match="not list"):
            linear([first], weight)
    level("3.3")
    with pytest.raises(TypeError, match="not tuple"):
        linear((first,), weight)
