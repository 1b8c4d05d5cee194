"""Calls that Paddle 3.3 reads as torch would. The expected values are what it printed."""

import numpy as np
import pytest

import paddle_compat as paddle
import paddle_compat.nn.functional as F
from paddle_compat import nn


@pytest.fixture(autouse=True)
def paddle_3(chosen):
    chosen("3.3")


def wave(*shape):
    return paddle.to_tensor(np.sin(np.arange(np.prod(shape)) * 1.7 + 1).reshape(shape), "float32")


def close(got, want):
    np.testing.assert_allclose(got.flatten(), want, atol=6e-4)


def test_a_bool_after_the_stride_is_ceil_mode():
    close(nn.LPPool1D(2, 2, 2, True)(wave(1, 1, 5)), [0.944, 0.969, 0.999])
    close(F.lp_pool1d(wave(1, 1, 5), 2, 2, 2, True), [0.944, 0.969, 0.999])


def test_weights_before_epsilon():
    got = F.group_norm(wave(1, 2, 3), 1, wave(2), wave(2), 1e-3)
    close(got, [1.683, 1.159, -0.586, 0.197, 0.956, 0.266])


def test_interpolate_without_align_mode():
    close(
        F.interpolate(wave(1, 1, 2, 3), None, 1.5, "bilinear", False, True)[0, 0, 0],
        [0.841, 0.583, -0.09, -0.952],
    )
    got = F.interpolate(wave(1, 1, 4, 6), None, 0.5, "bilinear", False, None, True)
    close(got, [0.083, -0.054, 0.088, 0.078, -0.047, 0.07])


def test_sizes_one_by_one():
    assert wave(2, 3).tile(2).shape == [2, 6]
    assert wave(2, 3).reshape(paddle.to_tensor(3), 2).view(paddle.to_tensor(1), 6).shape == [1, 6]
    assert wave(2, 3).expand(paddle.to_tensor(2), 2, 3).shape == [2, 2, 3]


def test_a_layers_state_with_a_prefix_is_detached():
    layer = nn.Linear(2, 2)
    assert layer.state_dict(prefix="a.")["a.weight"].stop_gradient
    assert layer.state_dict(None, "a.", True)["a.weight"] is layer.weight
    assert layer.type("float64").weight.dtype == paddle.float64


def test_an_axis_before_the_index():
    x, index = wave(2, 3), paddle.to_tensor([0, 2, 1])
    close(x.index_select(1, index), [0.841, -0.952, 0.427, -0.182, -0.075, 0.999])
    close(paddle.index_add(x, 1, index, source=x), [1.683, -0.524, -0.524, -0.364, 0.923, 0.923])
    close(x.clone().index_add_(1, index, x, alpha=2), [2.524, -1.476, -0.097, -0.546, 0.848, 1.922])
    assert paddle.topk(x, 2, dim=1).indices.tolist() == [[0, 1], [1, 2]]


def test_the_constructor_takes_sizes_or_makes_floats():
    assert (paddle.Tensor(2, 3).shape, paddle.Tensor(2).shape, paddle.Tensor().shape) == ([2, 3], [2], [0])
    assert paddle.Tensor([1, 2]).dtype == paddle.Tensor(data=[[1.5]], device="cpu").dtype == paddle.float32
    assert paddle.Tensor(np.array([1, 2])).dtype == paddle.LongTensor([1.0]).dtype == paddle.int64
    assert isinstance(None, paddle.LongTensor | None)


def test_a_layers_modules_are_its_sublayers():
    model = nn.Sequential(nn.Linear(3, 2))
    assert list(model._modules) == ["0"]
    model._modules = {"only": nn.ReLU()}
    close(model(wave(3)), [0.841, 0.427, 0])


@pytest.mark.parametrize(("release", "is_padding"), [("3.3", True), ("2.6", False)])
def test_a_layers_option_under_torchs_name(chosen, release, is_padding):
    chosen(release)
    table = nn.Embedding(3, 2, weight_attr=nn.initializer.Constant(1.0))
    table.padding_idx = 1
    assert table(paddle.to_tensor([1])).tolist() == [[0, 0] if is_padding else [1, 1]]
    assert hasattr(nn.CosineSimilarity(), "dim") == is_padding
