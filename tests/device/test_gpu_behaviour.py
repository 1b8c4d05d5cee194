"""Where a GPU differs from a CPU. `pytest --gpu` runs these on one."""

import numpy as np
import pytest
import torch

import paddle_compat as paddle
from paddle_compat._core.state import state
from paddle_compat.fluid import core
from paddle_compat.nn import functional as F
from sample_table import Sample, check, wave

# A meta tensor refuses to mix with a CPU tensor, as a GPU's does.
OTHER_DEVICE = "cuda" if torch.cuda.is_available() else "meta"


@pytest.mark.parametrize("observers", [(), (lambda *_: None,)], ids=["direct", "observed"])
def test_cpu_inputs_follow_the_others_to_their_device(observers):
    near, far = paddle.from_torch(torch.ones(2, 2)), paddle.from_torch(torch.ones(2, 2, device=OTHER_DEVICE))
    with state.changed(observers=observers):
        for out in (near * far, far + near, paddle.concat([near, far])):
            assert paddle.to_torch(out).device.type == OTHER_DEVICE
        with pytest.raises(ValueError, match="elementwise_mul"):
            paddle.from_torch(torch.ones(3)) * far
    assert near.place.is_cpu_place()


@pytest.mark.skipif(OTHER_DEVICE == "meta", reason="needs a GPU")
def test_a_gradient_returns_to_the_cpu():
    near = paddle.to_tensor([1.0, 2.0], place="cpu", stop_gradient=False)
    (near * paddle.to_tensor([3.0, 4.0])).sum().backward()
    assert near.grad.tolist() == [3, 4] and near.grad.place.is_cpu_place()


def test_padded_channels_last_average_pooling_has_the_right_gradient():
    x = wave(2, 5, 5, 3)
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]), (3, 3), (1, 2)
    )
    options = {"exclusive": False, "data_format": "NHWC"}
    check(Sample(F.avg_pool2d, (x, 3, 1, 1), windows.mean((4, 5)), options))


@pytest.mark.parametrize(
    "function",
    [
        lambda x: paddle.cumsum(x, 0),
        lambda x: paddle.logcumsumexp(x, 0),
        lambda x: paddle.logsumexp(x, 0),
        lambda x: paddle.lerp(x, x.flip(0), 0.75),
        paddle.angle,
    ],
)
def test_float16_results_are_rounded_once(function):
    x = paddle.to_tensor(wave(300, 2, low=-0.2), "float16")
    np.testing.assert_array_equal(
        function(x).numpy(), function(x.astype("float32")).numpy().astype("float16")
    )


@pytest.mark.parametrize(("library", "switches"), [("cublas", "cuda.matmul"), ("cudnn", "cudnn.conv")])
def test_the_tf32_switches_are_torchs(library, switches):
    read, write = getattr(core, f"get_{library}_switch"), getattr(core, f"set_{library}_switch")
    module, name = switches.split(".")
    before = read()
    for allowed in (not before, before):
        write(allowed)
        assert read() == allowed == (getattr(getattr(torch.backends, module), name).fp32_precision == "tf32")
