import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import nn
from paddle_compat.nn import functional as F
from sample_table import Sample, check, each, wave

X = wave(2, 4, 4, 6)
ROW = np.arange(1.0, 8.0).reshape(1, 1, 1, 7)


def sampled(*points):
    """Linear interpolation at some points along each spatial axis."""

    def want(x, *_):
        for axis, own in enumerate(points, 2):
            x = np.apply_along_axis(lambda line, own=own: np.interp(own, np.arange(len(line)), line), axis, x)
        return x

    return want


def centres(count, step):
    return (np.arange(count) + 0.5) * step - 0.5


def padded(*pairs, **options):
    return lambda x, *_: np.pad(x, [(0, 0)] * (x.ndim - len(pairs)) + list(pairs), **options)


def size_from_tensor(x):
    return F.interpolate(x, paddle.to_tensor([8, 3]))


def size_with_a_tensor(x):
    return F.interpolate(x, [paddle.to_tensor([8]), 3])


def pad_from_tensor(x):
    return F.pad(x, paddle.to_tensor([1, 2, 0, 1], "int32"), "replicate")


SHIFTED = np.concatenate(
    [np.stack([0 * X[0, :1], X[0, :1]]), np.stack([X[1, 1:2], 0 * X[0, :1]]), X[:, 2:]], 1
)
PATCHES = X.reshape(2, 4, 2, 2, 3, 2).transpose(0, 1, 3, 5, 2, 4)
CORNER = np.array([[[[1.0, 2.0], [3.0, 4.0]]]])
SAMPLES = [
    Sample(F.interpolate, (X, [7, 4], None, "bilinear"), sampled(centres(7, 4 / 7), centres(4, 1.5))),
    Sample(
        F.interpolate,
        (X, [7, 4], None, "bilinear", True),
        sampled(np.linspace(0, 3, 7), np.linspace(0, 5, 4)),
    ),
    Sample(
        F.interpolate,
        (X, [7, 4], None, "bilinear", False, 1),
        sampled(np.arange(7) * 4 / 7, np.arange(4) * 1.5),
    ),
    Sample(
        F.interpolate,
        (X, None, [1.125, 1.75], "bilinear"),
        sampled(centres(4, 1 / 1.125), centres(10, 1 / 1.75)),
    ),
    Sample(F.interpolate, (X, [1, 1], None, "bilinear"), X[..., :1, :1]),
    Sample(F.interpolate, (X[0], [9], None, "linear"), sampled(centres(9, 6 / 9))),
    Sample(
        F.upsample,
        (X[None], None, 2, "trilinear"),
        sampled(centres(8, 0.5), centres(8, 0.5), centres(12, 0.5)),
    ),
    Sample(F.interpolate, (ROW, [1, 1], None, "bicubic"), np.full((1, 1, 1, 1), 0.90625)),
    Sample(F.interpolate, (ROW, None, [2, 1.1]), ROW[..., [0, 0, 1, 2, 3, 4, 5]].repeat(2, 2)),
    Sample(
        F.interpolate,
        (X.astype("float32"), None, 2),
        X.astype("float32").repeat(2, 1).repeat(2, 2),
        {"data_format": "NHWC"},
    ),
    Sample(F.interpolate, (X, [2, 3], None, "area"), PATCHES.mean((2, 3))),
    Sample(size_from_tensor, (X,), X.repeat(2, 2)[..., ::2]),
    Sample(size_with_a_tensor, (X,), X.repeat(2, 2)[..., ::2]),
    Sample(F.pad, (X, [1, 2, 0, 3], "constant", 5.0), padded((0, 3), (1, 2), constant_values=5)),
    Sample(F.pad, (X[0, 0], [1, 2, 0, 3]), padded((1, 2), (0, 3))),
    Sample(F.pad, (X[0, 0], [1, 2, 0, 3]), padded((0, 3), (1, 2)), {"pad_from_left_axis": False}),
    Sample(F.pad, (X, [1, 2]), padded((1, 2))),
    Sample(F.pad, (X[0], [3, 1], "reflect", 0, "NLC"), padded((3, 1), (0, 0), mode="reflect")),
    Sample(F.pad, (X[None], [7, 0, 1, 1, 0, 2], "circular"), padded((0, 2), (1, 1), (7, 0), mode="wrap")),
    Sample(pad_from_tensor, (X,), padded((0, 1), (1, 2), mode="edge")),
    Sample(F.zeropad2d, (X, [1, 0, 0, 2]), padded((0, 2), (1, 0))),
    Sample(F.pixel_unshuffle, (X, 2), PATCHES.reshape(2, 16, 2, 3)),
    Sample(F.pixel_shuffle, (PATCHES.reshape(2, 16, 2, 3), 2), X),
    Sample(F.channel_shuffle, (X, 2), X[..., [0, 3, 1, 4, 2, 5]], {"data_format": "NHWC"}),
    Sample(F.temporal_shift, (X, 2), SHIFTED),
    Sample(F.unfold, (X, 2, 2), PATCHES.reshape(2, 16, 6)),
    Sample(F.unfold, (CORNER, 1, 1, [1, 0, 0, 1]), np.array([[[0.0, 0, 0, 1, 2, 0, 3, 4, 0]]])),
    Sample(F.fold, (PATCHES.reshape(2, 16, 6), [4, 6], 2, 2), X),
    Sample(
        F.fold, (np.arange(9.0).reshape(1, 1, 9), 2, 1, 1, [1, 0, 0, 1]), np.array([[[[3.0, 4], [6, 7]]]])
    ),
    Sample(
        F.affine_grid,
        (np.array([[[2.0, 0, 1], [0, 1, 0]]]), [1, 1, 2, 2]),
        np.array([[[[-1.0, -1], [3, -1]], [[-1, 1], [3, 1]]]]),
    ),
    Sample(F.grid_sample, (CORNER, np.array([[[[0.0, 0.5], [2.0, 0.0]]]])), np.array([[[[3.0, 1.5]]]])),
]


@each(SAMPLES)
def test_samples(sample):
    check(sample)


@pytest.mark.parametrize(
    ("layer", "want"),
    [
        (lambda: nn.Upsample(scale_factor=2), lambda x: x.repeat(2, 2).repeat(2, 3)),
        (lambda: nn.UpsamplingBilinear2D(3), sampled(np.linspace(0, 3, 3), np.linspace(0, 5, 3))),
        (lambda: nn.Pad2D(1, "reflect"), padded((1, 1), (1, 1), mode="reflect")),
        (lambda: nn.ConstantPad2d([1, 0, 0, 0], 2.0), padded((1, 0), constant_values=2)),
        (lambda: nn.ReplicationPad2D([0, 0, 1, 0]), padded((1, 0), (0, 0), mode="edge")),
        (lambda: nn.ChannelShuffle(2), lambda x: x[:, [0, 2, 1, 3]]),
        (lambda: nn.Unfold(2, 1, 0, 2), lambda x: PATCHES.reshape(2, 16, 6)),
    ],
)
def test_layers(layer, want):
    np.testing.assert_allclose(layer()(paddle.to_tensor(X)).numpy(), want(X), atol=1e-12)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"size": [2, 2], "scale_factor": 2},
        {"size": [2]},
        {"scale_factor": -1},
        {"size": [2, 2], "align_corners": True},
        {"size": [2, 2], "mode": "linear"},
    ],
)
def test_bad_resizing(options):
    with pytest.raises(ValueError):
        F.interpolate(paddle.to_tensor(X), **options)
