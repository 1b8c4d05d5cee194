import numpy as np
import pytest
import torch

import paddle_compat as paddle
from paddle_compat import nn, ops
from paddle_compat._core.level import LEVELS
from paddle_compat._core.state import state
from paddle_compat.nn import functional as F
from sample_table import Sample, check, each, wave

X, SCALE, BIAS = wave(3, 4, 2, 5), wave(4, phase=2), wave(4, phase=3)


def standard(x, axes):
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


def affine(y):
    return y * SCALE[:, None, None] + BIAS[:, None, None]


def batch_norm(x, scale, bias, **options):
    mean, variance = (paddle.full([4], value, "float64") for value in (0.5, 4.0))
    return F.batch_norm(x, mean, variance, scale, bias, **options)


def instance_norm(x, scale, bias):
    return F.instance_norm(x, weight=scale, bias=bias)


def spectral_norm(weight):
    return ops.spectral_norm(
        weight, paddle.ones([3], "float64"), paddle.ones([4], "float64"), power_iters=200
    )


SQUARES = np.pad(X**2, [(0, 0), (1, 0), (0, 0), (0, 0)])
MEAN_SQUARE = (X**2).mean(3, keepdims=True) + 1e-5
SAMPLES = [
    Sample(batch_norm, (X, SCALE, BIAS), affine(standard(X, (0, 2, 3))), {"training": True}),
    Sample(batch_norm, (X, SCALE, BIAS), affine((X - 0.5) / np.sqrt(4 + 1e-5))),
    Sample(
        batch_norm,
        (wave(5, 3, 4), None, None),
        standard(wave(5, 3, 4), (0, 1)),
        {"use_global_stats": False, "data_format": "NLC"},
    ),
    Sample(F.layer_norm, (X, [2, 5], wave(10), None), standard(X, (2, 3)) * wave(2, 5)),
    Sample(instance_norm, (X, SCALE, BIAS), affine(standard(X, (2, 3)))),
    Sample(
        F.group_norm, (X, 2, 1e-5, SCALE, BIAS), affine(standard(X.reshape(3, 2, -1), 2).reshape(X.shape))
    ),
    Sample(
        F.rms_norm,
        (X, [5], wave(5)),
        (X / MEAN_SQUARE**0.5 * wave(5), MEAN_SQUARE[..., 0] ** -0.5),
        grad=False,
    ),
    Sample(F.normalize, (X, 1, 2), X / np.abs(X).sum(2, keepdims=True)),
    Sample(
        F.local_response_norm,
        (X.astype("float32"), 2, 0.5),
        (X / (1 + 0.25 * (SQUARES[:, 1:] + SQUARES[:, :-1])) ** 0.75).astype("float32"),
    ),
    Sample(spectral_norm, (wave(3, 4),), lambda w: w / np.linalg.norm(w, 2)),
    Sample(ops.affine_channel, (X, SCALE, BIAS), affine(X), {"data_layout": "NCHW"}),
]


@each(SAMPLES)
def test_samples(sample):
    check(sample)


@pytest.mark.parametrize("kind", [nn.BatchNorm2D, nn.BatchNorm, nn.SyncBatchNorm])
@pytest.mark.cpu
def test_running_variance_is_biased_and_momentum_weighs_the_old(kind):
    layer, x = kind(4, momentum=0.8), paddle.to_tensor(X, "float32")
    layer(x)
    layer.eval()
    out = layer(x).numpy()
    mean, variance = 0.2 * X.mean((0, 2, 3)), 0.8 + 0.2 * X.var((0, 2, 3))
    np.testing.assert_allclose(layer._variance.numpy(), variance, rtol=1e-6)
    np.testing.assert_allclose(
        out, (X - mean[:, None, None]) / np.sqrt(variance + 1e-5)[:, None, None], atol=1e-6
    )
    assert list(layer.state_dict()) == ["weight", "bias", "_mean", "_variance"]


def test_a_lone_sample_passes_through():
    layer = nn.BatchNorm1D(3)
    assert layer(paddle.to_tensor([[1.0, 2.0, 3.0]])).tolist() == [[1, 2, 3]]
    assert layer._mean.tolist() == [0, 0, 0]


@pytest.mark.parametrize(("level", "batch", "group"), [("2.5", 4, 2), ("2.6", 3, 2), ("3.3", 3, 1)])
def test_older_levels_freeze_a_weight_that_is_turned_off(level, batch, group):
    with state.changed(level=LEVELS[level]):
        layers = nn.BatchNorm2D(4, weight_attr=False), nn.GroupNorm(2, 4, weight_attr=False)
    assert [len(layer.parameters()) for layer in layers] == [batch, group]
    assert all(layer.weight is None or layer.weight.stop_gradient for layer in layers)


def test_conversion_keeps_the_parameters():
    model = nn.Sequential(nn.Conv2D(1, 4, 1), nn.BatchNorm2D(4))
    before = model.parameters()
    assert isinstance(nn.SyncBatchNorm.convert_sync_batchnorm(model)[1], nn.SyncBatchNorm)
    assert [id(p) for p in model.parameters()] == [id(p) for p in before]


def step(layer, rows):
    x = paddle.to_tensor(X[rows], "float32", stop_gradient=False)
    out = layer(x)
    (out * paddle.to_tensor(wave(*X.shape, phase=4)[rows], "float32")).sum().backward()
    return out.numpy(), x.grad.numpy(), layer._variance.numpy()


def compare_rank(rank, store):
    paddle.set_device("cpu")
    torch.distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    rows = slice(0, 1) if rank == 0 else slice(1, 3)
    out, grad, variance = step(nn.BatchNorm2D(4), slice(None))
    for ours, right in zip(step(nn.SyncBatchNorm(4), rows), (out[rows], grad[rows], variance)):
        np.testing.assert_allclose(ours, right, atol=1e-5)
    torch.distributed.destroy_process_group()


def test_ranks_with_unequal_batches_match_one_process(tmp_path):
    torch.multiprocessing.spawn(compare_rank, (tmp_path / "store",), nprocs=2)


def test_bad_arguments():
    x = paddle.to_tensor(X, "float32")
    with pytest.raises(ValueError, match="normalized_shape"):
        F.layer_norm(x, 4)
    with pytest.raises(ValueError, match="dimensions"):
        nn.BatchNorm1D(4)(x)


def test_instance_norm_takes_axis_1_for_the_channels_in_any_layout():
    x = paddle.to_tensor(X, "float32")
    got = F.instance_norm(x, use_input_stats=False, data_format="NHWC")
    np.testing.assert_array_equal(got.numpy(), F.instance_norm(x).numpy())


def test_the_running_variance_is_unbiased_on_a_gpu(virtual_gpus):
    for device, variance in (("cpu", 1), ("gpu", 2)):
        paddle.set_device(device)
        layer = nn.BatchNorm1D(1, momentum=0.0)
        layer(paddle.to_tensor([[1.0], [3.0]]))
        assert layer._variance.tolist() == pytest.approx([variance], rel=1e-5)


@pytest.mark.parametrize("shape", [(1, 4, 1, 5), (1, 4, 3, 5), (2, 4, 1, 5), (1, 4, 2, 3, 2)])
@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("tokens", ["before", "after"])
def test_batch_norm_gradients_beside_a_change_between_images_and_tokens(shape, stored, tokens):
    def gradients(settle):
        layer = (nn.BatchNorm2D if len(shape) == 4 else nn.BatchNorm3D)(4, use_global_stats=stored)
        x = paddle.to_tensor(np.asarray(wave(*shape), "float32"), stop_gradient=False)
        rows = x.flatten(2).transpose([0, 2, 1])
        if tokens == "before":
            y = layer(settle(in_order(rows).transpose([0, 2, 1]).reshape(shape)))
        else:
            y = settle(layer(x)).flatten(2).transpose([0, 2, 1])
        (in_order(y) * paddle.to_tensor(np.asarray(wave(*y.shape, phase=1), "float32"))).sum().backward()
        return [x.grad.numpy(), layer.weight.grad.numpy(), layer.bias.grad.numpy()]

    def in_order(x):
        return x.flatten().reshape(x.shape)

    def both_ways_in_order(x):
        return paddle.gather(x.flatten(), paddle.arange(int(np.prod(shape)))).reshape(shape)

    for got, want in zip(gradients(lambda x: x), gradients(both_ways_in_order)):
        np.testing.assert_allclose(got, want, atol=1e-4)


@pytest.mark.usefixtures("virtual_gpus")
@pytest.mark.parametrize("affine", [None, False])
def test_on_a_gpu_the_running_variance_is_unbiased(affine):
    paddle.set_device("gpu")
    layer = nn.BatchNorm2D(4, momentum=0.8, weight_attr=affine, bias_attr=affine)
    (layer(x := paddle.to_tensor(X, "float32", stop_gradient=False)) + layer(x)).sum().backward()
    np.testing.assert_allclose(layer._mean.numpy(), 0.36 * X.mean((0, 2, 3)), atol=1e-7)
    np.testing.assert_allclose(layer._variance.numpy(), 0.64 + 0.36 * X.var((0, 2, 3), ddof=1), rtol=1e-6)
