"""Convolution and pooling of points on a grid. Their indices are the batch and the spatial axes."""

import math
from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor

from ..._core.op_table import Meta, op
from ..peeking import is_plain
from .structure import found, keys_of, recounted

Sizes = Sequence[int]
#: Up to here, one product of whole windows, zeros and all, is quicker than one for each tap.
_FEW_PRODUCTS = 1 << 23
#: Added to a key for each of up to three axes, it leaves the key below 0.
_NOWHERE = -(2**61)


def _axis_keys(taps: int, stride: int, padding: int, dilation: int, size: int, weight: int) -> Tensor:
    """For each tap and coordinate, what the cell that it reaches adds to a key. The last coordinate reaches none."""
    coordinates = torch.arange(size * stride + dilation * taps, device="cpu")
    shifted = coordinates + padding - dilation * torch.arange(taps, device="cpu")[:, None]
    fits = (shifted >= 0) & (shifted < size * stride) & (shifted % stride == 0)
    return torch.where(fits, shifted // stride * weight, _NOWHERE)


_kept_axis_keys = lru_cache(maxsize=32)(_axis_keys)


def _reach(
    indices: Tensor, kernel: Sizes, strides: Sizes, paddings: Sizes, dilations: Sizes, sizes: Sizes
) -> tuple[Tensor, Tensor, Tensor]:
    """Each tap of the kernel that takes a point to a cell of the result: the tap, the point and the cell's key."""
    if (weight := math.prod(sizes)) >= 2**48:
        raise ValueError(f"A grid of shape {list(sizes)} has more than 2^48 cells.")
    batch, *rows = indices.long().unbind()
    keys, find = batch * weight, _kept_axis_keys if is_plain(indices) else _axis_keys
    for row, taps, stride, padding, dilation, size in zip(rows, kernel, strides, paddings, dilations, sizes):
        weight //= max(size, 1)
        table = find(taps, stride, padding, dilation, size, weight).to(row.device)
        keys = keys.unsqueeze(-2) + table.index_select(1, row.clamp(max=table.shape[1] - 1))
    keys = keys.flatten(0, -2)
    tap, point = (keys >= 0).nonzero().unbind(1)
    return tap, point, keys[tap, point]


def _cells(keys: Tensor, sizes: Sizes) -> tuple[Tensor, Tensor]:
    """The sorted positions of the keys without repeats, and where each key is among them."""
    rest, places = torch.unique(keys, return_inverse=True)
    rows = []
    for size in reversed(sizes):
        rows.append(rest % size)
        rest = rest // size
    return torch.stack([rest, *reversed(rows)]), places


def _convolution_rule(indices: Meta, values: Meta, weight: Meta, **_: object) -> tuple[Meta, Meta]:
    return recounted(indices, values._replace(shape=(-1, weight.shape[-1])))


@op("sparse_convolve", "Indices Values Filter -> OutIndices OutValues", infer=_convolution_rule)
def convolve(
    indices: Tensor,
    values: Tensor,
    weight: Tensor,
    *,
    strides: Sizes = (),
    paddings: Sizes = (),
    dilations: Sizes = (),
    sizes: Sizes = (),
    subm: bool = False,
) -> tuple[Tensor, Tensor]:
    """`sizes` are the result's spatial ones. With `subm`, it has the input's points and no others."""
    kernel = weight.shape[:-2]
    tap, point, keys = _reach(indices, kernel, strides, paddings, dilations, sizes)
    if subm:
        hits, places = found(keys_of(indices, [1, *sizes]), keys)
        tap, point, positions = tap[hits], point[hits], indices
    else:
        positions, places = _cells(keys, sizes)
    seen, taps, count = values.index_select(0, point), math.prod(kernel), positions.shape[1]
    if count * weight.numel() <= _FEW_PRODUCTS:
        windows = seen.new_zeros(count * taps, seen.shape[1]).index_add_(0, places * taps + tap, seen)
        out = windows.view(count, taps * seen.shape[1]) @ weight.flatten(0, -2)
    else:
        parts = zip(seen.split(torch.bincount(tap, minlength=taps).tolist()), weight.flatten(0, -3))
        products = torch.cat([rows @ matrix for rows, matrix in parts])
        out = products.new_zeros(count, weight.shape[-1]).index_add_(0, places, products)
    return positions.to(indices.dtype), out


@op("sparse_pool_max", "Indices Values -> OutIndices OutValues", infer=recounted)
def pool_max(
    indices: Tensor,
    values: Tensor,
    *,
    kernel: Sizes = (),
    strides: Sizes = (),
    paddings: Sizes = (),
    sizes: Sizes = (),
) -> tuple[Tensor, Tensor]:
    """Over the stored points alone. As in Paddle, each of several equal maxima takes the whole gradient."""
    _, point, keys = _reach(indices, kernel, strides, paddings, [1] * len(kernel), sizes)
    positions, places = _cells(keys, sizes)
    seen = values.index_select(0, point)
    zeros = values.new_zeros(positions.shape[1], values.shape[1])
    peaks = zeros.scatter_reduce(
        0, places[:, None].expand_as(seen), seen.detach(), "amax", include_self=False
    )
    if seen.requires_grad:
        is_peak = (seen == peaks[places]) & seen.isfinite()
        peaks = peaks.index_add(0, places, torch.where(is_peak, seen - seen.detach(), 0))
    return positions.to(indices.dtype), peaks
