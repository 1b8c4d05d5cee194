import numpy as np
import pytest
import scipy.fft

import paddle_compat as paddle
from paddle_compat import fft
from sample_table import Sample, check, each, wave

REAL = wave(3, 4, 5)
COMPLEX = REAL + 1j * wave(3, 4, 5, phase=2)
INPUTS = {"fft": COMPLEX, "ifft": REAL, "rfft": REAL, "irfft": COMPLEX, "hfft": COMPLEX, "ihfft": REAL}
OPTIONS = {"": (7, 1, "ortho"), "2": (), "n": ((6, 2), (2, 0), "forward")}


def power_spectrum(x):
    return fft.rfft(x, 6).abs()


def round_trip(x):
    return fft.irfft2(fft.rfft2(x), x.shape[-2:])


SAMPLES = [
    *(
        Sample(getattr(fft, stem + suffix), (x, *options), getattr(scipy.fft, stem + suffix), grad=False)
        for stem, x in INPUTS.items()
        for suffix, options in OPTIONS.items()
    ),
    Sample(fft.fft, (np.arange(4),), np.complex64([6, -2 + 2j, -2, -2 - 2j])),
    Sample(power_spectrum, (REAL,), np.abs(np.fft.rfft(REAL, 6))),
    Sample(round_trip, (REAL,), REAL),
    Sample(fft.fftshift, (REAL,), np.fft.fftshift),
    Sample(fft.ifftshift, (REAL, -1), np.fft.ifftshift),
    Sample(fft.fftfreq, (5, 0.5), np.float32(np.fft.fftfreq(5, 0.5))),
    Sample(fft.rfftfreq, (6, 2.0, "float64"), np.fft.rfftfreq(6, 2.0).astype("float32")),
]


@each(SAMPLES)
def test_transform(sample):
    check(sample)


@pytest.mark.parametrize("options", [{"s": [0]}, {"axes": [2]}, {"norm": "none"}, {"s": [2], "axes": [0, 1]}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError):
        fft.fftn(paddle.ones([2, 2]), **options)
