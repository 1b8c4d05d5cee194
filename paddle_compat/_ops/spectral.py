"""Fourier transforms, and the framing of signals."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .._core.dtype import COMPLEX, FLOAT, HALF, NUMBER, torch_dtype
from .._core.op_table import Meta, op
from .._core.place import current_device


def _resized(shape: Sequence[int], axes: Sequence[int], sizes: Sequence[int]) -> tuple[int, ...]:
    new = {axis % len(shape): size for axis, size in zip(axes, sizes)}
    return tuple(new.get(axis, size) for axis, size in enumerate(shape))


def _resize_rule(x: Meta, *, axes: Sequence[int], sizes: Sequence[int]) -> Meta:
    return x._replace(shape=_resized(x.shape, axes, sizes))


@op("fft_resize", "X -> Out", infer=_resize_rule)
def fft_resize(x: Tensor, *, axes: Sequence[int] = (), sizes: Sequence[int] = ()) -> Tensor:
    """`x` cut short, or padded with zeros, at the end of each axis."""
    changes = [new - old for old, new in zip(x.shape, _resized(x.shape, axes, sizes))]
    return functional.pad(x, [side for change in reversed(changes) for side in (0, change)])


@op("fft_c2c", "X -> Out", dtypes=COMPLEX, infer=lambda x, **_: x)
def fft_c2c(x: Tensor, *, axes: Sequence[int] = (-1,), normalization: str, forward: bool) -> Tensor:
    return (torch.fft.fftn if forward else torch.fft.ifftn)(x, dim=axes, norm=normalization)


def _r2c_rule(x: Meta, *, axes: Sequence[int], onesided: bool, **_: Any) -> Meta:
    size = x.shape[axes[-1]]
    shape = _resized(x.shape, axes[-1:], [size // 2 + 1 if onesided and size >= 0 else size])
    return Meta(shape, torch.complex128 if x.dtype is torch.float64 else torch.complex64)


@op("fft_r2c", "X -> Out", dtypes=FLOAT, infer=_r2c_rule)
def fft_r2c(
    x: Tensor, *, axes: Sequence[int] = (-1,), normalization: str, forward: bool, onesided: bool
) -> Tensor:
    if x.dtype in HALF:
        x = x.float()
    if onesided:
        transform = torch.fft.rfftn if forward else torch.fft.ihfftn
    else:
        transform = torch.fft.fftn if forward else torch.fft.ifftn
    return transform(x, dim=axes, norm=normalization).resolve_conj()


def _real_size(bins: int, last_dim_size: int) -> int:
    size = last_dim_size or (2 * (bins - 1) if bins >= 0 else -1)
    if size == 0:
        raise ValueError("The transform of a single frequency needs the length of its result.")
    return size


def _c2r_rule(x: Meta, *, axes: Sequence[int], last_dim_size: int, **_: Any) -> Meta:
    return Meta(
        _resized(x.shape, axes[-1:], [_real_size(x.shape[axes[-1]], last_dim_size)]), x.dtype.to_real()
    )


@op("fft_c2r", "X -> Out", dtypes=COMPLEX, infer=_c2r_rule)
def fft_c2r(
    x: Tensor, *, axes: Sequence[int] = (-1,), normalization: str, forward: bool, last_dim_size: int = 0
) -> Tensor:
    sizes = [*(x.shape[axis] for axis in axes[:-1]), _real_size(x.shape[axes[-1]], last_dim_size)]
    return (torch.fft.hfftn if forward else torch.fft.irfftn)(x, sizes, axes, normalization)


@op("fft_shift", "X -> Out", infer=lambda x, **_: x)
def fft_shift(x: Tensor, *, axes: Sequence[int] = (), inverse: bool = False) -> Tensor:
    return (torch.fft.ifftshift if inverse else torch.fft.fftshift)(x, axes) if axes else x


@op("fft_frequencies", "-> Out", differentiable=False)
def fft_frequencies(*, n: int, d: float = 1.0, onesided: bool = False, dtype: int = 5) -> Tensor:
    make = torch.fft.rfftfreq if onesided else torch.fft.fftfreq
    return make(n, d, dtype=torch_dtype(dtype), device=current_device())


@op("frame", "X -> Out", dtypes=NUMBER)
def frame(x: Tensor, *, frame_length: int, hop_length: int, axis: int = -1) -> Tensor:
    frames = x.unfold(axis, frame_length, hop_length).movedim(-1, 1 if axis == 0 else -2)
    return frames.clone(memory_format=torch.contiguous_format)


def _overlapped(frames: Tensor, hop_length: int) -> Tensor:
    """The sum of frames `[..., count, length]`, each `hop_length` after the last."""
    *batch, count, length = frames.shape
    shape = [*batch, (count - 1) * hop_length + length]
    return torch.ops.aten.unfold_backward(frames, shape, len(batch), length, hop_length)


@op("overlap_add", "X -> Out", dtypes=NUMBER)
def overlap_add(x: Tensor, *, hop_length: int, axis: int = -1) -> Tensor:
    if x.ndim < 2:
        raise ValueError(f"overlap_add needs at least 2 dimensions, not {x.ndim}.")
    if axis == 0:
        return _overlapped(x.movedim((0, 1), (-2, -1)), hop_length).movedim(-1, 0)
    return _overlapped(x.mT, hop_length)


def _centered_window(window: Tensor | None, like: Tensor, win_length: int, n_fft: int) -> Tensor:
    if window is None:
        window = like.new_ones(win_length, dtype=like.dtype.to_real())
    window = window.to(like.dtype.to_complex() if window.is_complex() else like.dtype.to_real())
    left = (n_fft - len(window)) // 2
    return functional.pad(window, (left, n_fft - len(window) - left))


@op("stft", "X Window? -> Out", dtypes=FLOAT | COMPLEX)
def stft(
    x: Tensor,
    window: Tensor | None,
    *,
    n_fft: int,
    hop_length: int,
    normalized: bool = False,
    onesided: bool = True,
) -> Tensor:
    window = _centered_window(window, x, n_fft, n_fft)
    return torch.stft(
        x,
        n_fft,
        hop_length,
        window=window,
        center=False,
        normalized=normalized,
        onesided=onesided,
        return_complex=True,
    )


@op("pad_signal", "X -> Out")
def pad_signal(x: Tensor, *, width: int, mode: str = "reflect") -> Tensor:
    """`width` more samples at each end of the last axis."""
    return functional.pad(x.unsqueeze(0), (width, width), mode).squeeze(0)


@op("istft", "X Window? -> Out", dtypes=COMPLEX)
def istft(
    x: Tensor,
    window: Tensor | None,
    *,
    n_fft: int,
    hop_length: int,
    win_length: int,
    center: bool = True,
    normalized: bool = False,
    length: int = -1,
    return_complex: bool = False,
) -> Tensor:
    window = _centered_window(window, x, win_length, n_fft)
    invert = torch.fft.ifft if return_complex else torch.fft.irfft
    frames = invert(x.mT, n_fft, norm="ortho" if normalized else "backward") * window
    start = n_fft // 2 if center else 0
    kept = slice(start, start + length if length >= 0 else -start or None)
    envelope = _overlapped(window.square().expand(x.shape[-1], -1), hop_length)[kept]
    if not x.is_meta and (envelope.abs() < 1e-11).any():
        raise ValueError(
            "The windows don't overlap enough (the NOLA condition): some samples have no weight."
        )
    return _overlapped(frames, hop_length)[..., kept] / envelope
