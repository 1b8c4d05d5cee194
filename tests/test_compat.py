import numpy as np
import pytest
import torch

import paddle_compat as paddle
from paddle_compat import compat

X = np.random.RandomState(0).randn(2, 3, 5).astype("float32")


def same(got, want):
    got, want = (x if isinstance(x, tuple) else (x,) for x in (got, want))
    for ours, theirs in zip(got, want, strict=True):
        got, want = ours.numpy(), theirs.detach().numpy()
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    "call",
    [
        lambda m, x: m.max(x),
        lambda m, x: m.max(x, 1, True),
        lambda m, x: m.min(x, dim=-1),
        lambda m, x: m.min(x, -x),
        lambda m, x: m.median(x[..., :4], 2),
        lambda m, x: m.sort(x, dim=1, descending=True),
        lambda m, x: m.split(x, 2, -1),
        lambda m, x: m.slogdet(x[..., :3]),
        lambda m, x: m.nn.functional.pad(x, [1, 2]),
        lambda m, x: m.nn.functional.pad(x, [1, 2, 0, 1], "reflect"),
        lambda m, x: m.nn.functional.linear(x, x[0]),
        lambda m, x: m.nn.functional.scaled_dot_product_attention(x[None], x[None], x[None], is_causal=True),
        lambda m, x: m.nn.Unfold(2, padding=1, stride=2)(x[None]),
        lambda m, x: m.nn.AvgPool1d(2, padding=1)(x),
        lambda m, x: m.nn.AvgPool2d(2, 1, 1, count_include_pad=False)(x[None]),
        lambda m, x: m.nn.Softmax(1)(x),
    ],
)
def test_the_result_is_torchs(call):
    same(call(compat, paddle.to_tensor(X)), call(torch, torch.from_numpy(X)))


@pytest.mark.parametrize("options", [{}, {"batch_first": True, "add_bias_kv": True, "add_zero_attn": True}])
def test_attention_is_torchs(options):
    ours, theirs = compat.nn.MultiheadAttention(4, 2, **options), torch.nn.MultiheadAttention(4, 2, **options)
    ours.set_state_dict({key: value.numpy() for key, value in theirs.state_dict().items()})
    x = np.random.RandomState(0).randn(3, 3, 4).astype("float32")
    masks = np.eye(3, dtype=bool)[[2, 2, 1]], np.triu(np.ones((3, 3), bool), 1)

    def attend(layer, convert):
        return layer(convert(x), convert(x), convert(x), convert(masks[0]), attn_mask=convert(masks[1]))

    same(attend(ours, paddle.to_tensor), attend(theirs, torch.from_numpy))


def test_a_generator_is_the_devices_own_stream():
    generator = paddle.Generator().manual_seed(3)
    first = paddle.rand([2]).tolist()
    paddle.seed(3)
    assert paddle.rand([2]).tolist() == first
    assert isinstance(generator, paddle.Generator) and paddle.random.initial_seed() == 3


def test_only_a_static_variable_is_a_pir_value():
    assert not isinstance(paddle.ones([1]), paddle.pir.Value)
    paddle.enable_static()
    assert isinstance(paddle.ones([1]), paddle.pir.Value)


def test_a_device_is_a_name_and_a_block(virtual_gpus):
    device = paddle.device("cuda", 1)
    assert (device, device.type, device.index) == ("cuda:1", "cuda", 1)
    with device:
        assert paddle.ones([1]).device == paddle.device.get_default_device() == device
    with paddle.device("cpu"):
        assert paddle.ones([1]).device.type == "cpu"
    assert paddle.ones([1]).to(device).place.gpu_device_id() == 1


@pytest.mark.parametrize(("name", "rank"), [("AvgPool1D", 4), ("AvgPool2D", 3), ("AvgPool3D", 4)])
def test_a_pool_refuses_another_pools_input(name, rank):
    with pytest.raises(ValueError):
        getattr(compat.nn, name)(2)(paddle.ones([4] * rank))
