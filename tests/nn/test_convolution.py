import numpy as np
import pytest
from scipy import signal

import paddle_compat as paddle
from paddle_compat import nn
from paddle_compat.nn import functional as F
from sample_table import Sample, check, each, wave


def spread(x, steps):
    """Zeros between the values of the last axes."""
    out = np.zeros((*x.shape[:2], *((n - 1) * s + 1 for n, s in zip(x.shape[2:], steps))))
    out[(..., *(slice(None, None, s) for s in steps))] = x
    return out


def biased(y, b):
    return y if b is None else y + b.reshape(-1, *[1] * (y.ndim - 2))


def correlated(pads, stride=1, dilation=1):
    def want(x, w, b=None):
        x, w = np.pad(x, [(0, 0), (0, 0), *pads]), spread(w, [dilation] * len(pads))
        groups = np.split(x, x.shape[1] // w.shape[1], 1)
        maps = [
            signal.correlate(groups[i * len(groups) // len(w)], f[None], "valid") for i, f in enumerate(w)
        ]
        return biased(np.concatenate(maps, 1)[(..., *[slice(None, None, stride)] * len(pads))], b)

    return want


def transposed(crops, stride=1):
    def want(x, w, b=None):
        x = spread(x, [stride] * len(crops))
        y = sum(signal.convolve(x[:, [c]], w[[c]]) for c in range(len(w)))
        return biased(y[(..., *(slice(a, -b or None) for a, b in crops))], b)

    return want


def channel_last(want):
    return lambda x, *rest: np.moveaxis(want(np.moveaxis(x, -1, 1), *rest), 1, -1)


X, W, B = wave(2, 4, 5, 6), wave(6, 4, 3, 2, phase=2), wave(6)
WT = wave(4, 6, 3, 3, phase=2)
SAMPLES = [
    Sample(F.conv2d, (X, W, B), correlated([(1, 1)] * 2, 2), {"stride": 2, "padding": 1}),
    Sample(F.conv2d, (X, W), correlated([(1, 0), (2, 1)], 1, 2), {"padding": [1, 0, 2, 1], "dilation": 2}),
    Sample(F.conv2d, (X, W), correlated([(1, 1), (0, 1)]), {"padding": "same", "dilation": 2}),
    Sample(F.conv2d, (X, wave(8, 1, 3, 3)), correlated([(0, 0)] * 2), {"groups": 4, "padding": "VALID"}),
    Sample(
        F.conv2d,
        (wave(2, 5, 6, 4), W, B),
        channel_last(correlated([(1, 2), (0, 1)])),
        {"padding": [[0, 0], [1, 2], [0, 1], [0, 0]], "data_format": "NHWC"},
    ),
    Sample(
        F.conv1d, (wave(2, 4, 7), wave(6, 2, 3), B), correlated([(2, 1)]), {"padding": [2, 1], "groups": 2}
    ),
    Sample(
        F.conv1d,
        (wave(2, 7, 4), wave(6, 4, 3), B),
        channel_last(correlated([(0, 0)])),
        {"data_format": "NLC"},
    ),
    Sample(F.conv3d, (wave(1, 2, 3, 4, 4), wave(6, 2, 2, 2, 3), B), correlated([(1, 1)] * 3), {"padding": 1}),
    Sample(
        F.conv2d_transpose,
        (X, WT, B),
        transposed([(1, 0)] * 2, 2),
        {"stride": 2, "padding": 1, "output_padding": 1},
    ),
    Sample(
        F.conv2d_transpose,
        (X, WT, B),
        transposed([(0, 1), (1, 0)], 2),
        {"stride": 2, "padding": [0, 2, 1, 0], "output_size": [10, 12]},
    ),
    Sample(
        F.conv1d_transpose,
        (wave(2, 4, 5), wave(4, 6, 3), B),
        transposed([(1, 1)], 3),
        {"stride": 3, "padding": 1},
    ),
    Sample(F.conv3d_transpose, (wave(1, 2, 2, 3, 2), wave(2, 3, 2, 2, 2)), transposed([(0, 0)] * 3)),
]


@each(SAMPLES)
def test_samples(sample):
    check(sample)


@pytest.mark.parametrize(
    ("mode", "numpy_mode"), [("reflect", "reflect"), ("replicate", "edge"), ("circular", "wrap")]
)
def test_layer_pads_with_the_input(mode, numpy_mode):
    layer = nn.Conv2D(4, 3, 3, padding=1, padding_mode=mode)
    want = correlated([(0, 0)] * 2)(
        np.pad(X, [(0, 0), (0, 0), (1, 1), (1, 1)], numpy_mode), layer.weight.numpy()
    )
    np.testing.assert_allclose(layer(paddle.to_tensor(X, "float32")).numpy(), want, atol=1e-5)


def test_layer_reads_changed_fields():
    layer = nn.Conv2D(4, 3, 1)
    layer._stride = [2, 2]
    assert layer(paddle.to_tensor(X, "float32")).shape == [2, 3, 3, 3]


def test_filters_start_with_he_spread_over_all_channels():
    assert nn.Conv2D(64, 64, 3, groups=2).weight.numpy().std() == pytest.approx((2 / 576) ** 0.5, rel=0.03)
    assert nn.Conv1DTranspose(4, 6, 3, 1, 0, 0, 2).weight.shape == [4, 3, 3]


@pytest.mark.parametrize(
    "options",
    [
        {"padding": "full"},
        {"padding": [1, 2, 3]},
        {"padding": -1},
        {"groups": 3},
        {"data_format": "NCL"},
        {"padding": [[1, 0]] * 4},
    ],
)
def test_bad_options(options):
    with pytest.raises(ValueError):
        F.conv2d(paddle.to_tensor(X), paddle.to_tensor(W), **options)


def test_output_size_must_be_reachable():
    with pytest.raises(ValueError, match="output_size"):
        F.conv2d_transpose(paddle.to_tensor(X), paddle.to_tensor(WT), stride=2, output_size=[13, 13])


@pytest.mark.parametrize("padding", [1, "SAME", [0, 1, 2, 0]])
def test_a_subclass_can_repeat_paddles_forward_from_the_fields(padding):
    layer, x = paddle.nn.Conv2D(2, 3, 2, 2, padding), paddle.randn([1, 2, 5, 5])
    fields = "stride padding_algorithm dilation groups data_format channel_dim op_type use_cudnn".split()
    options = {name: getattr(layer, f"_{name}") for name in fields}
    own = paddle.nn.functional.conv._conv_nd(
        x, layer.weight, layer.bias, padding=layer._updated_padding, **options
    )
    assert own.tolist() == layer(x).tolist()
