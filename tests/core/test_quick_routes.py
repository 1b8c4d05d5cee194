"""Large CPU tensors take routes around torch's slow kernels. Each must give what the plain route gives."""

import numpy as np
import pytest
import torch
from both_routes import assert_routes_agree, plain_routes
from hypothesis import given
from hypothesis import strategies as st

import paddle_compat as paddle
from paddle_compat._ops import find_op
from paddle_compat._ops.constants import operand

pytestmark = pytest.mark.cpu
ALL = (0, 1, 2)


def ties(*shape):
    return torch.randint(-6, 6, shape) / 2


def with_oddities(x):
    for value in torch.nan, -torch.nan, torch.inf, -torch.inf, -0.0:
        x.view(-1)[torch.randint(x.numel(), (5,))] = value
    return x


@given(
    st.sampled_from(["max", "avg"]),
    st.tuples(*[st.integers(1, 4)] * 4),
    st.lists(st.integers(0, 1), min_size=2, max_size=2) | st.just([0, 1, 2, 0]),
    st.tuples(*[st.booleans()] * 3),
)
def test_pooling(kind, sizes, paddings, flags):
    torch.manual_seed(0)
    attrs = {"ksize": sizes[:2], "strides": sizes[2:], "paddings": paddings, "pooling_type": kind}
    attrs |= {"ceil_mode": flags[0], "exclusive": flags[1], "data_format": "NHWC" if flags[2] else "NCHW"}
    assert_routes_agree("pool2d", ties(2, 17, 18, 19), orders=(0, 1), **attrs)
    assert_routes_agree("pool2d", ties(1, 5, 5, 6), **attrs)


def test_other_pools():
    x, window = with_oddities(ties(2, 8, 24, 24)), {"ksize": [3, 3], "strides": [2, 2], "paddings": [1, 1]}
    assert_routes_agree("pool2d", x, pooling_type="max", **window)
    assert_routes_agree("max_pool2d_with_index", x, **window)
    assert_routes_agree("pool2d", ties(2, 8, 24, 24), orders=ALL, pooling_type="max", global_pooling=True)
    for kind in "max", "avg":
        assert_routes_agree("pool2d", ties(4, 32, 6, 7), orders=(0, 1), ksize=[6, 7], pooling_type=kind)
        cube = ties(2, 8, 8, 9, 10)
        assert_routes_agree("pool3d", cube, orders=ALL, ksize=[2, 3, 2], strides=[2, 1, 2], pooling_type=kind)


def test_patches():
    window = {"kernel_sizes": [3, 2], "strides": [1, 2], "paddings": [1, 0, 2, 1], "dilations": [2, 1]}
    x = torch.randn(2, 12, 20, 21)
    assert_routes_agree("unfold", x, orders=ALL, **window)
    assert_routes_agree(
        "fold", find_op("unfold").fn(x, **window), orders=ALL, output_sizes=[20, 21], **window
    )


@pytest.mark.parametrize("batch, shift, affine", [(4, 0, True), (4, 30, False), (1, 3, True)])
def test_batch_and_instance_norm(batch, shift, affine):
    x = torch.randn(batch, 4, 128 // batch, 128) + shift
    scale, bias = torch.randn(2, 4) if affine else (None, None)

    def results():
        leaf, running = x.clone().requires_grad_(), (torch.zeros(4), torch.ones(4))
        y, *statistics = find_op("batch_norm").fn(leaf, scale, bias, *running, all_outputs=True)
        return y, *statistics, *torch.autograd.grad(y, leaf, x.cos())

    with plain_routes():
        wanted = results()
    torch.testing.assert_close(results(), wanted, rtol=1e-5, atol=2e-5)
    assert_routes_agree("instance_norm", x[..., :9] - shift, scale, bias, orders=(0, 1))


def test_batch_norm_gives_its_parameters_gradients():
    layer, x = paddle.nn.BatchNorm2D(4), paddle.randn([4, 4, 64, 64])

    def gradients():
        return [g.numpy() for g in paddle.grad((layer(x) * x.exp()).mean(), [layer.weight, layer.bias])]

    with plain_routes():
        wanted = gradients()
    np.testing.assert_allclose(gradients(), wanted, rtol=1e-4)


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("odd", [False, True])
def test_sorting_and_extremes(axis, odd):
    x = with_oddities(ties(20, 16, 30)) if odd else ties(20, 16, 30)
    for flag in False, True:
        assert_routes_agree("argsort", x, axis=axis, descending=flag)
        assert_routes_agree("arg_max", x, axis=axis, keepdims=flag)
        assert_routes_agree("arg_min", x, axis=axis, flatten=flag, keepdims=odd, dtype=2)
        assert_routes_agree("kthvalue", x, k=16 if flag else 3, axis=axis, keepdim=flag)
    assert_routes_agree("median", x, axis=[axis])


def test_masks():
    x, mask = ties(4, 64, 64), torch.rand(4, 64, 64) < 0.5
    assert_routes_agree("where", mask, x, ties(64), orders=ALL)
    assert_routes_agree("where", mask, torch.tensor(-torch.inf), with_oddities(x.clone()))
    assert_routes_agree("masked_select", x, mask, orders=ALL)
    assert_routes_agree("where_index", mask)
    values, rows = paddle.to_tensor(x.numpy()), np.array([[3, 0], [0, 2]])
    for key in mask.numpy(), mask[..., 0].numpy(), rows, -rows:
        np.testing.assert_array_equal(values[paddle.to_tensor(key)].numpy(), x.numpy()[key])
    values[paddle.to_tensor(mask.numpy())] = 0.5
    np.testing.assert_array_equal(values.numpy(), x.masked_fill(mask, 0.5).numpy())


@pytest.mark.parametrize("least", [0, -9])
@pytest.mark.parametrize("width", [3, 128])
def test_rows(least, width):
    x, rows, updates = ties(9, 9, width), torch.randint(least, 9, (80, 2)), ties(80, width)
    assert_routes_agree("gather_nd", x, rows, orders=ALL)
    assert_routes_agree("scatter_nd_add", x, rows, updates, orders=ALL)
    for overwrite in False, True:
        assert_routes_agree("scatter", x[0], rows[:, 0], updates, orders=(0, 1), overwrite=overwrite)


def test_ids():
    ids = torch.randint(0, 9, (16, 16))
    for padding in -1, 2:
        assert_routes_agree("lookup_table_v2", ties(9, 4), ids, orders=ALL, padding_idx=padding)
    for depth in 9, 100:
        assert_routes_agree("one_hot_v2", ids.int(), depth=depth, dtype=3)
        assert_routes_agree("one_hot_v2", ids - 1, depth=depth, allow_out_of_range=True)
        with pytest.raises(ValueError, match="one_hot needs ids"):
            find_op("one_hot_v2").fn(ids - 1, depth=depth)


def test_losses():
    x, label = torch.rand(2, 64, 64)
    assert_routes_agree("huber_loss", x, 3 * label, orders=ALL, all_outputs=True)
    assert_routes_agree("kldiv_loss", x, label, orders=(0, 1))
    assert_routes_agree("sigmoid_cross_entropy_with_logits", x, label, None, orders=(0, 1), normalize=True)
    assert_routes_agree("softmax_with_cross_entropy", x, label.softmax(1), orders=(0, 1), soft_label=True)
    assert_routes_agree("bce_loss", x, label, orders=(1,))
    x[0, :2] = torch.tensor([0.0, 1.0])
    assert_routes_agree("bce_loss", x, label, orders=(0, 1))


def test_sums():
    assert_routes_agree("reduce_mean", torch.rand(4, 256, 256), orders=(1, 2), dim=[0, 2])
    assert_routes_agree("cumsum", torch.rand(64, 256), orders=(0, 1), axis=0)


def test_dropout_draws_the_same_on_both_routes():
    def dropped():
        paddle.seed(1)
        return paddle.nn.functional.dropout(paddle.ones([5, 7]), 0.3).numpy()

    with plain_routes():
        wanted = dropped()
    np.testing.assert_array_equal(dropped(), wanted)


@pytest.mark.parametrize("shape", [(4, 5), (1, 7), (2, 3, 1), (0, 3), (3,), ()])
def test_small_calls(shape):
    x = torch.randn(shape)
    for values in (x, with_oddities(x.clone())) if x.numel() else (x,):
        assert_routes_agree("mean", values)
        assert_routes_agree("reduce_mean", values, dim=[-1], keep_dim=True)
        assert_routes_agree("masked_select", values, values > 0)
    assert_routes_agree("gelu", x, orders=ALL)
    assert_routes_agree("hard_sigmoid", x, orders=(0, 1))


def test_a_small_gelu_keeps_an_infinity():
    got = find_op("gelu").fn(torch.tensor([[torch.inf, -torch.inf], [0.0, torch.nan]]))
    np.testing.assert_array_equal(got, [[np.inf, np.nan], [0, np.nan]])


@pytest.mark.parametrize("shape", [(4,), (1, 4), (4, 1), (64, 64), (4096,)])
def test_gelu_keeps_an_infinity_in_any_shape(shape):
    values = np.zeros(shape, "float32")
    values.flat[:3] = np.inf, -np.inf, 20
    x = paddle.to_tensor(values, stop_gradient=False)
    (y := paddle.nn.functional.gelu(x)).backward()
    np.testing.assert_array_equal(y.numpy().flat[:4], [np.inf, np.nan, 20, 0])
    np.testing.assert_array_equal(x.grad.numpy().flat[:4], [np.nan, np.nan, 1, 0.5])


@pytest.mark.parametrize("dtype", [torch.float32, torch.int64, torch.int32, torch.float64])
@pytest.mark.parametrize("number", [0, -0.0, 0.1, 3, -2.0, 2**40 + 1, 1e30])
def test_a_kept_number_acts_as_the_number(dtype, number):
    for x in (torch.tensor([-3, 0, 7], dtype=dtype), torch.tensor(5, dtype=dtype)):
        for function in (torch.mul, torch.add, torch.div):
            got, wanted = function(x, operand(number, x)), function(x, number)
            torch.testing.assert_close(got, wanted, rtol=0, atol=0, equal_nan=True)
            assert torch.equal(got.signbit(), wanted.signbit())


def test_small_masked_writes_and_rows():
    x, mask = ties(4, 5), torch.rand(4, 5) > 0.5
    written = paddle.to_tensor(x.numpy())
    written[paddle.to_tensor(mask.numpy())] = 2.5
    np.testing.assert_array_equal(written.numpy(), x.masked_fill(mask, 2.5))
    for padding in -1, 2:
        assert_routes_agree("lookup_table_v2", x, torch.tensor([2, 0, 2]), orders=ALL, padding_idx=padding)
    assert_routes_agree("scatter", ties(90, 70), torch.randint(-90, 90, (80,)).int(), ties(80, 70))
    assert_routes_agree("pool2d", ties(2, 3, 4, 5), ksize=[1, 1], adaptive=True, pooling_type="avg")
