"""Frames of a signal, and the short-time Fourier transform."""

from typing import Any

from ._core.checks import check_choice, check_dtype, require
from ._core.dtype import COMPLEX, torch_dtype
from ._core.namespace import lazy_names as _lazy_names
from ._core.tensor import Tensor
from ._ops import ops
from .tensor._methods import method

__all__ = ["frame", "istft", "overlap_add", "stft"]


def _check_length(value: Any, name: str) -> None:
    if not isinstance(value, int) or value <= 0:
        raise ValueError(f"{name} must be a positive integer, not {value!r}.")


def _check_window(window: Tensor | None, win_length: int, n_fft: int) -> None:
    require(0 < win_length <= n_fft, f"win_length must be in (0, {n_fft}], not {win_length}.")
    if window is not None:
        require(
            list(window.shape) == [win_length],
            f"window must have the shape [{win_length}], not {list(window.shape)}.",
        )


def _is_complex(x: Tensor | None) -> bool:
    return x is not None and torch_dtype(x.dtype) in COMPLEX


def frame(x: Tensor, frame_length: int, hop_length: int, axis: int = -1, name: str | None = None) -> Tensor:
    """Overlapping frames: `[..., frame_length, count]`, or `[count, frame_length, ...]` if `axis` is 0."""
    check_choice(axis, "axis", (0, -1))
    _check_length(frame_length, "frame_length")
    _check_length(hop_length, "hop_length")
    return ops.frame(x, frame_length=frame_length, hop_length=hop_length, axis=axis)


def overlap_add(x: Tensor, hop_length: int, axis: int = -1, name: str | None = None) -> Tensor:
    """The sum of frames that are laid out as `frame` gives them, each at its place in the signal."""
    check_choice(axis, "axis", (0, -1))
    _check_length(hop_length, "hop_length")
    return ops.overlap_add(x, hop_length=hop_length, axis=axis)


@method
def stft(
    x: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """The spectrum of each windowed frame, as `[..., frequencies, frames]`. A real signal's is one-sided by default."""
    require(x.ndim in (1, 2), f"stft takes 1 or 2 dimensions, not {x.ndim}.")
    hop_length = n_fft // 4 if hop_length is None else hop_length
    win_length = n_fft if win_length is None else win_length
    require(hop_length > 0, f"hop_length must be positive, not {hop_length}.")
    require(n_fft > 0 and not 0 <= x.shape[-1] < n_fft, f"n_fft must be in (0, {x.shape[-1]}], not {n_fft}.")
    _check_window(window, win_length, n_fft)
    real = not (_is_complex(x) or _is_complex(window))
    onesided = real if onesided is None else onesided
    require(real or not onesided, "onesided must be False for a complex signal or window.")
    if window is None:
        window = ops.fill_constant(shape=[win_length], value=1.0, dtype=x.dtype)
    if center:
        require(
            pad_mode in ("constant", "reflect"),
            f"pad_mode must be 'reflect' or 'constant', not {pad_mode!r}.",
        )
        x = ops.pad_signal(x, width=n_fft // 2, mode=pad_mode)
    return ops.stft(x, window, n_fft=n_fft, hop_length=hop_length, normalized=normalized, onesided=onesided)


@method
def istft(
    x: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool = True,
    length: int | None = None,
    return_complex: bool = False,
    name: str | None = None,
) -> Tensor:
    """The signal whose `stft` is nearest to `x`."""
    check_dtype(x.dtype, "x", COMPLEX)
    require(x.ndim in (2, 3), f"istft takes 2 or 3 dimensions, not {x.ndim}.")
    hop_length = n_fft // 4 if hop_length is None else hop_length
    win_length = n_fft if win_length is None else win_length
    require(0 < hop_length <= win_length, f"hop_length must be in (0, {win_length}], not {hop_length}.")
    _check_window(window, win_length, n_fft)
    bins = n_fft // 2 + 1 if onesided else n_fft
    require(x.shape[-2] in (bins, -1), f"x must have {bins} frequencies, not {x.shape[-2]}.")
    require(not (return_complex and onesided), "onesided must be False if return_complex is True.")
    require(return_complex or not _is_complex(window), "A complex window needs return_complex=True.")
    return ops.istft(
        x,
        window,
        n_fft=n_fft,
        hop_length=hop_length,
        win_length=win_length,
        center=center,
        normalized=normalized,
        length=-1 if length is None else length,
        return_complex=return_complex,
    )


__getattr__ = _lazy_names(__name__)
