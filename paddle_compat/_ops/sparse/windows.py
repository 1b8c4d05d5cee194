"""Convolution and pooling of points on a grid. Their indices are the batch and the spatial axes."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from ..._core.op_table import Meta, op
from .structure import distinct, found, keys_of, recounted

Sizes = Sequence[int]
#: Up to here, one product of whole windows, zeros and all, is quicker than one for each tap.
_FEW_PRODUCTS = 1 << 23


def _reach(
    indices: Tensor, kernel: Sizes, strides: Sizes, paddings: Sizes, dilations: Sizes, sizes: Sizes
) -> tuple[Tensor, Tensor, Tensor]:
    """Each tap of the kernel that takes a point to a cell of the result: the tap, the point and the cell."""
    lands = indices.new_ones(1, indices.shape[1], dtype=torch.bool)
    targets = []
    for row, taps, stride, padding, dilation, size in zip(
        indices[1:], kernel, strides, paddings, dilations, sizes
    ):
        shifted = row + padding - dilation * torch.arange(taps, device=row.device)[:, None]
        targets.append(shifted // stride)
        fits = (shifted >= 0) & (shifted < size * stride) & (shifted % stride == 0)
        lands = (lands[:, None] & fits).flatten(0, 1)
    tap, point = lands.nonzero().T
    cells = [target[tap // math.prod(kernel[i + 1 :]) % kernel[i], point] for i, target in enumerate(targets)]
    return tap, point, torch.stack([indices[0, point].long(), *cells])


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
    tap, point, cells = _reach(indices, kernel, strides, paddings, dilations, sizes)
    if subm:
        hits, places = found(keys_of(indices, [1, *sizes]), keys_of(cells, [1, *sizes]))
        tap, point, positions = tap[hits], point[hits], indices
    else:
        positions, places = distinct(cells)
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
    _, point, cells = _reach(indices, kernel, strides, paddings, [1] * len(kernel), sizes)
    positions, places = distinct(cells)
    seen = values.index_select(0, point)
    zeros = values.new_zeros(positions.shape[1], values.shape[1])
    peaks = zeros.scatter_reduce(
        0, places[:, None].expand_as(seen), seen.detach(), "amax", include_self=False
    )
    if seen.requires_grad:
        is_peak = (seen == peaks[places]) & seen.isfinite()
        peaks = peaks.index_add(0, places, torch.where(is_peak, seen - seen.detach(), 0))
    return positions.to(indices.dtype), peaks
