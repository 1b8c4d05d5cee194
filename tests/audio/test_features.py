import numpy as np
import pytest
from scipy import fft, signal

import paddle_compat as paddle
from paddle_compat.audio import features, functional

WINDOWS = """bartlett blackman bohman cosine hamming hann nuttall taylor triang tukey""".split() + [
    ("exponential", None, 3.0),
    ("gaussian", 2.0),
    ("general_gaussian", 1.5, 2.0),
    ("kaiser", 5.0),
    ("tukey", 0.3),
]
WAVE = np.random.RandomState(0).randn(2, 96).astype("float32")


@pytest.mark.parametrize("window", WINDOWS, ids=str)
def test_windows_are_scipys(window):
    for size, periodic in [(8, True), (8, False), (7, True), (7, False), (1, True)]:
        got = functional.get_window(window, size, periodic).numpy()
        np.testing.assert_allclose(got, signal.get_window(window, size, periodic), atol=1e-12)


@pytest.mark.parametrize(("window", "cause"), [("gaussian", "parameters"), ("box", "no window"), (3, "name")])
def test_a_bad_window_is_named(window, cause):
    with pytest.raises(ValueError, match=cause):
        functional.get_window(window, 8)


@pytest.mark.parametrize(("htk", "mels"), [(False, [3, 15, 42]), (True, [283.23, 999.99, 2610.99])])
def test_the_mel_scale_and_its_inverse(htk, mels):
    hertz = [200.0, 1000.0, 6400.0]
    assert [functional.hz_to_mel(f, htk) for f in hertz] == pytest.approx(mels, abs=0.01)
    tensor = functional.hz_to_mel(paddle.to_tensor(hertz), htk)
    assert tensor.tolist() == pytest.approx(mels, abs=0.01)
    assert functional.mel_to_hz(tensor, htk).tolist() == pytest.approx(hertz, rel=1e-5)


def test_mfcc_is_the_cosine_transform_of_the_log_mel_spectrogram():
    options = {"sr": 8000, "n_fft": 64, "hop_length": 48, "n_mels": 3}
    x = paddle.to_tensor(WAVE, stop_gradient=False)
    power = (
        np.abs(signal.ShortTimeFFT(signal.get_window("hann", 64), 48, 1).stft(WAVE, p1=3, padding="even"))
        ** 2
    )
    decibels = 10 * np.log10(functional.compute_fbank_matrix(8000, 64, 3, 50.0).numpy() @ power)
    np.testing.assert_allclose(features.LogMelSpectrogram(**options)(x).numpy(), decibels, atol=1e-4)
    mfcc = features.MFCC(n_mfcc=2, **options)(x)
    np.testing.assert_allclose(mfcc.numpy(), fft.dct(decibels, axis=1, norm="ortho")[:, :2], atol=1e-4)
    mfcc.sum().backward()
    assert np.isfinite(x.grad.numpy()).all() and x.grad.abs().sum() > 0


def test_slaneys_filters_have_an_area_of_one():
    filters = functional.compute_fbank_matrix(8000, 8000, 10).numpy()
    np.testing.assert_allclose(filters.sum(1), 1, rtol=1e-3)


def test_top_db_counts_from_the_greatest_of_the_batch():
    got = functional.power_to_db(paddle.to_tensor([[1000.0], [10.0], [0.0]]), 10.0, top_db=30.0)
    assert got.flatten().tolist() == pytest.approx([20, 0, -10], abs=1e-5)
