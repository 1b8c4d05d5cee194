"""The steps around Fourier transforms."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._core.tensor import Tensor
from ..._ops import ops
from .table import END, Results, constant, lowers, padded, sliced, unsqueezed


@lowers("fft_resize")
def _fft_resize(x: Tensor, *, axes: Sequence[int], sizes: Sequence[int]) -> Results:
    for axis, size in zip(axes, sizes):
        x = sliced(x if x.shape[axis] >= size else padded(x, axis, 0, size), axis, 0, size)
    return x


@lowers("fft_shift")
def _fft_shift(x: Tensor, *, axes: Sequence[int], inverse: bool) -> Results:
    if any(x.shape[axis] < 0 for axis in axes):
        return None
    shifts = [x.shape[axis] // 2 * (-1 if inverse else 1) for axis in axes]
    return ops.roll(x, shifts=shifts, axis=list(axes)) if axes else x


@lowers("fft_frequencies")
def _fft_frequencies(*, n: int, d: float, onesided: bool, dtype: int) -> Results:
    return constant((np.fft.rfftfreq if onesided else np.fft.fftfreq)(n, d).tolist(), dtype)


@lowers("pad_signal")
def _pad_signal(x: Tensor, *, width: int, mode: str) -> Results:
    extra = list(range(5 - x.ndim))
    wider = ops.pad3d(unsqueezed(x, *extra), paddings=[width, width, 0, 0, 0, 0], mode=mode)
    return ops.squeeze2(wider, axes=extra)


@lowers("istft")
def _istft(x: Tensor, window: Tensor | None, **attrs: Any) -> Results:
    size, hop, width = attrs["n_fft"], attrs["hop_length"], attrs["win_length"]
    if attrs["return_complex"]:
        return None
    scaling = "ortho" if attrs["normalized"] else "backward"
    bins = sliced(x, -2, 0, size // 2 + 1)
    frames = ops.fft_c2r(bins, axes=[x.ndim - 2], normalization=scaling, forward=False, last_dim_size=size)
    window = ops.fill_constant(shape=[width], value=1.0, dtype=frames.dtype) if window is None else window
    window = unsqueezed(padded(window, 0, (size - width) // 2, (size - width + 1) // 2), 1)
    weights = ops.elementwise_mul(ops.fill_any_like(frames, value=1.0), ops.square(window))
    start = size // 2 if attrs["center"] else 0
    end = start + attrs["length"] if attrs["length"] >= 0 else -start or END
    signal, envelope = (
        sliced(ops.overlap_add(parts, hop_length=hop), -1, start, end)
        for parts in (ops.elementwise_mul(frames, window), weights)
    )
    return ops.elementwise_div(signal, envelope)
