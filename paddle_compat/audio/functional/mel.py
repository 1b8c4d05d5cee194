"""The mel scale, its filters, decibels and the cosine transform."""

import math
from typing import Any, TypeVar

from ... import tensor as T
from ..._core.tensor import Tensor
from ...nn.functional import normalize

__all__ = [
    "compute_fbank_matrix",
    "create_dct",
    "fft_frequencies",
    "hz_to_mel",
    "mel_frequencies",
    "mel_to_hz",
    "power_to_db",
]

Value = TypeVar("Value", Tensor, float)
#: Slaney's scale is linear up to this point, and logarithmic from there.
_KNEE_HZ, _KNEE_MEL = 1000.0, 15.0
_LOG_STEP = math.log(6.4) / 27


def hz_to_mel(freq: Value, htk: bool = False) -> Value:
    """On Slaney's scale, or with `htk` on HTK's."""
    if not isinstance(freq, Tensor):
        above = math.log(max(freq / _KNEE_HZ, 1)) / _LOG_STEP
        return 2595 * math.log10(1 + freq / 700) if htk else min(freq / _KNEE_HZ, 1) * _KNEE_MEL + above
    if htk:
        return 2595.0 * T.log10(1 + freq / 700)
    ratio = freq / _KNEE_HZ
    return T.where(ratio > 1, _KNEE_MEL + T.log(T.clip(ratio, min=1.0)) / _LOG_STEP, ratio * _KNEE_MEL)


def mel_to_hz(mel: Value, htk: bool = False) -> Value:
    if htk:
        return 700 * (10.0 ** (mel / 2595) - 1)
    linear, growth = mel * (_KNEE_HZ / _KNEE_MEL), (mel - _KNEE_MEL) * _LOG_STEP
    if isinstance(mel, Tensor):
        return T.where(mel > _KNEE_MEL, _KNEE_HZ * T.exp(growth), linear)
    return _KNEE_HZ * math.exp(growth) if mel > _KNEE_MEL else linear


def mel_frequencies(
    n_mels: int = 64, f_min: float = 0.0, f_max: float = 11025.0, htk: bool = False, dtype: Any = "float32"
) -> Tensor:
    """Frequencies in Hz that are evenly spaced in mels."""
    return mel_to_hz(T.linspace(hz_to_mel(f_min, htk), hz_to_mel(f_max, htk), n_mels, dtype), htk)


def fft_frequencies(sr: int, n_fft: int, dtype: Any = "float32") -> Tensor:
    return T.linspace(0, sr / 2, int(n_fft // 2 + 1), dtype)


def compute_fbank_matrix(
    sr: int,
    n_fft: int,
    n_mels: int = 64,
    f_min: float = 0.0,
    f_max: float | None = None,
    htk: bool = False,
    norm: str | float | None = "slaney",
    dtype: Any = "float32",
) -> Tensor:
    """A triangular filter in each row. `norm` gives each the same area ("slaney"), or the same p-norm."""
    bins = fft_frequencies(sr, n_fft, dtype)
    corners = mel_frequencies(n_mels + 2, f_min, sr / 2 if f_max is None else f_max, htk, dtype).unsqueeze(1)
    low, peak, high = corners[:-2], corners[1:-1], corners[2:]
    filters = T.clip(T.minimum((bins - low) / (peak - low), (high - bins) / (high - peak)), min=0.0)
    if norm == "slaney":
        return filters * (2 / (high - low))
    return normalize(filters, p=norm, axis=-1) if isinstance(norm, int | float) else filters


def power_to_db(
    spect: Tensor, ref_value: float = 1.0, amin: float = 1e-10, top_db: float | None = 80.0
) -> Tensor:
    """Decibels over `ref_value`. None is more than `top_db` under the greatest in the whole batch."""
    if amin <= 0 or ref_value <= 0 or (top_db or 0) < 0:
        raise ValueError(
            f"amin ({amin}) and ref_value ({ref_value}) must be positive, and top_db ({top_db}) not negative."
        )
    decibels = 10 * T.log10(T.clip(spect, min=amin)) - 10 * math.log10(max(ref_value, amin))
    return decibels if top_db is None else T.maximum(decibels, decibels.max() - top_db)


def create_dct(n_mfcc: int, n_mels: int, norm: str | None = "ortho", dtype: Any = "float32") -> Tensor:
    """The matrix of the type II cosine transform, of shape `[n_mels, n_mfcc]`."""
    if norm not in (None, "ortho"):
        raise ValueError(f"norm must be 'ortho' or None, not {norm!r}.")
    orders = T.arange(n_mfcc, dtype=dtype)
    basis = T.cos((T.arange(n_mels, dtype=dtype).unsqueeze(1) + 0.5) * (math.pi / n_mels) * orders)
    return basis * 2 if norm is None else basis * T.sqrt((1 + T.sign(orders)) / n_mels)
