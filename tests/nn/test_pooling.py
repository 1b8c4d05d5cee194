"""Lists of numbers are what Paddle printed."""

import numpy as np
import pytest

import paddle_compat as paddle
from paddle_compat import nn
from paddle_compat._core.level import LEVELS
from paddle_compat._core.state import state
from paddle_compat.nn import functional as F
from sample_table import Sample, check, each, wave

ROW = np.arange(1.0, 8.0).reshape(1, 1, 7)
IMAGE, VOLUME = wave(2, 3, 4, 6), wave(1, 2, 4, 2, 6)


def row(*values, dtype=float):
    return np.array([[values]], dtype)


def blocks(reduce, side=2):
    def want(x, *_):
        split = x.reshape(*x.shape[:2], *(m for n in x.shape[2:] for m in (n // side, side)))
        return reduce(split, axis=tuple(range(3, split.ndim, 2)))

    return want


def scattered(x, index, *_):
    out = np.zeros((1, 1, 2 ** (x.ndim - 2) * x.size))
    out[0, 0, index.ravel()] = x.ravel()
    return out.reshape(1, 1, *(2 * n for n in x.shape[2:]))


SAMPLES = [
    Sample(F.avg_pool2d, (IMAGE, 2), blocks(np.mean)),
    Sample(F.avg_pool2d, (IMAGE, 2), blocks(np.sum), {"divisor_override": 1}),
    Sample(F.avg_pool3d, (VOLUME, 2), blocks(np.mean)),
    Sample(F.max_pool2d, (IMAGE, 2), blocks(np.max)),
    Sample(F.max_pool3d, (VOLUME, 2), blocks(np.max)),
    Sample(
        F.max_pool2d,
        (IMAGE.transpose(0, 2, 3, 1), 2),
        blocks(np.max)(IMAGE).transpose(0, 2, 3, 1),
        {"data_format": "NHWC"},
    ),
    Sample(F.avg_pool1d, (ROW, 2, 2, 1), row(1, 2.5, 4.5, 6.5)),
    Sample(F.avg_pool1d, (ROW, 2, 2, 1), row(0.5, 2.5, 4.5, 6.5, 0), {"ceil_mode": True, "exclusive": False}),
    Sample(F.avg_pool1d, (ROW, 4, 2, [0, 2]), row(2.5, 4.5, 6), {"exclusive": False}),
    Sample(
        F.avg_pool1d, (ROW, 4, 2, [2, 0]), row(0.75, 2.5, 4.5, 4.5), {"exclusive": False, "ceil_mode": True}
    ),
    Sample(F.max_pool1d, (ROW, 2, 2, "SAME"), row(2, 4, 6, 7)),
    Sample(F.max_pool1d, (ROW, 8, 2), row(7)),
    Sample(F.max_pool1d, (ROW, 3, 2, 2, True), (row(1, 3, 5, 7, 7), row(0, 2, 4, 6, 6, dtype="int32"))),
    Sample(F.lp_pool1d, (ROW, 2, 2), row(5, 25, 61, 49) ** 0.5, {"ceil_mode": True}),
    Sample(F.lp_pool2d, (IMAGE, float("inf"), 2), blocks(np.max)),
    Sample(F.adaptive_avg_pool1d, (ROW, 3), row(2, 4, 6)),
    Sample(F.adaptive_avg_pool2d, (IMAGE, [None, 1]), IMAGE.mean(3, keepdims=True)),
    Sample(F.adaptive_avg_pool3d, (VOLUME, [2, 1, 3]), blocks(np.mean)),
    Sample(F.adaptive_max_pool1d, (ROW, 3, True), (row(3, 5, 7), row(2, 4, 6, dtype="int32"))),
    Sample(F.adaptive_max_pool2d, (IMAGE, [2, 3]), blocks(np.max)),
    Sample(F.adaptive_max_pool3d, (VOLUME, [2, 1, 3]), blocks(np.max)),
    Sample(
        F.fractional_max_pool2d,
        (ROW[None], [1, 4], None, 0.3, True),
        (row([2, 3, 5, 7]), row([1, 2, 4, 6], dtype="int32")),
    ),
    Sample(F.fractional_max_pool3d, (VOLUME, [2, 1, 3], 2, 0.4), blocks(np.max)),
    Sample(F.max_unpool1d, (row(5, 6), row(1, 2, dtype="int32"), 2), scattered),
    Sample(F.max_unpool2d, (row([5, 6]), row([4, 3], dtype="int32"), 2), scattered),
    Sample(F.max_unpool3d, (row([[5, 6]]), row([[9, 3]], dtype="int32"), 2), scattered),
]


@each(SAMPLES)
def test_samples(sample):
    check(sample)


@pytest.mark.parametrize(("level", "want"), [("2.6", [1, 3, 5]), ("3.3", [1, 3, 5, 6])])
def test_ceil_mode_beside_a_mask(level, want):
    with state.changed(level=LEVELS[level]):
        _, mask = F.max_pool1d(paddle.to_tensor(ROW), 2, return_mask=True, ceil_mode=True)
    assert mask.numpy().ravel().tolist() == want


def test_layers_keep_paddles_fields():
    pool, unpool = nn.MaxPool2D(2, return_mask=True), nn.MaxUnPool2D(kernel_size=2)
    restored = unpool(*pool(paddle.to_tensor(IMAGE))).numpy()
    np.testing.assert_array_equal(blocks(np.sum)(restored), blocks(np.max)(IMAGE))
    assert (pool.ksize, nn.AdaptiveAvgPool2D(3)._output_size, nn.AvgPool1D(4).kernel_size) == (2, 3, 4)


@pytest.mark.parametrize(
    "options",
    [{"stride": 0}, {"padding": "VALID", "ceil_mode": True}, {"return_mask": True, "data_format": "NHWC"}],
)
def test_bad_options(options):
    with pytest.raises(ValueError):
        F.max_pool2d(paddle.to_tensor(IMAGE), 2, **options)


@pytest.mark.cpu
def test_unpool_refuses_an_index_outside_the_result():
    with pytest.raises(ValueError, match="out of bounds"):
        F.max_unpool1d(paddle.to_tensor(row(5, 6)), paddle.to_tensor(row(1, 4, dtype="int32")), 2)
