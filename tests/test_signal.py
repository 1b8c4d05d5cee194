import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import paddle_compat as paddle
from paddle_compat import signal
from sample_table import Sample, check, each, wave

WINDOW = np.hamming(6)


def numpy_stft(x, *_):
    frames = sliding_window_view(np.pad(x, [(0, 0), (4, 4)], "reflect"), 8, -1)[:, ::2]
    return np.fft.rfft(frames * np.pad(WINDOW, 1)).swapaxes(1, 2)


def round_trip(x, window):
    options = {"n_fft": 8, "win_length": 6, "window": window, "normalized": True}
    return x.stft(**options).istft(**options)


def complex_round_trip(x):
    return signal.istft(signal.stft(x, 8), 8, onesided=False, length=10, return_complex=True)


SAMPLES = [
    Sample(signal.frame, (np.arange(5.0), 3, 2), np.array([[0.0, 2], [1, 3], [2, 4]])),
    Sample(signal.frame, (wave(5, 2), 3, 2, 0), lambda x, *_: np.stack([x[:3], x[2:]])),
    Sample(signal.overlap_add, (np.array([[0.0, 2], [1, 3], [2, 4]]), 2), np.array([0.0, 1, 4, 3, 4])),
    Sample(signal.overlap_add, (np.array([[1, 2], [3, 4]]), 3, 0), np.array([1, 2, 0, 3, 4])),
    Sample(signal.stft, (wave(2, 16), 8, 2, 6, WINDOW), numpy_stft, grad=False),
    Sample(round_trip, (wave(2, 16), WINDOW), wave(2, 16)),
    Sample(complex_round_trip, (wave(16) + 1j,), lambda x: x[:10]),
]


@each(SAMPLES)
def test_signal(sample):
    check(sample)


def test_a_window_that_leaves_gaps_cannot_be_inverted():
    spectrum = signal.stft(paddle.ones([16]), 4, 4)
    with pytest.raises(ValueError, match="overlap"):
        signal.istft(spectrum, 4, 4, window=paddle.to_tensor([0.0, 1.0, 1.0, 1.0]))
