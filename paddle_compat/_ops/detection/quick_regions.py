"""Region pooling on the CPU by kernels. Each function gives its results and their backward, for `shortcut`."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..native import Array, array_of
from .region_loops import add_to_maxima, align, maxima, sensitive_means, transposed


def _table(x: Tensor) -> Array:
    if x.is_contiguous(memory_format=torch.channels_last):
        return array_of(x.flatten(2).mT)
    return transposed(array_of(x.flatten(2)))


def _spans(corner: Array, size: Array, bins: int, extent: int, rounds_last: bool) -> Array:
    """The first pixel of each bin along one axis and the one past its last, as `[regions, bins, 2]`."""
    edges = np.arange(bins + 1, dtype=np.float32) * (size / np.float32(bins))[:, None]
    edges, shift = (edges + corner[:, None], np.float32(0)) if rounds_last else (edges, corner[:, None])
    spans = np.stack([np.floor(edges[:, :-1]) + shift, np.ceil(edges[:, 1:]) + shift], -1)
    return np.fmin(np.fmax(spans, 0), extent).astype(np.int64)


def _both_spans(
    x: Tensor, corner: Tensor, size: Tensor, grid: tuple[int, int], rounds_last: bool
) -> list[Array]:
    corners, sizes = array_of(corner), array_of(size)
    return [_spans(corners[:, 1 - a], sizes[:, 1 - a], grid[a], x.shape[2 + a], rounds_last) for a in (0, 1)]


def aligned_means(
    boxes: Tensor, images: Array, grid: tuple[int, int], ratio: int, aligned: bool, x: Tensor
) -> Any:
    (n, channels, height, width), regions = x.shape, array_of(boxes)
    out = torch.empty(len(boxes), channels, *grid, dtype=x.dtype)
    align(_table(x), width, regions, images, out.numpy(), ratio, bool(aligned), False)

    def backward(grad: Tensor) -> Any:
        table = np.zeros((n, height * width, channels), np.float32)
        align(table, width, regions, images, array_of(grad), ratio, bool(aligned), True)
        return [torch.from_numpy(transposed(table).reshape(n, channels, height, width))]

    return [out], backward


def greatest(corner: Tensor, size: Tensor, images: Array, grid: tuple[int, int], x: Tensor) -> Any:
    shape, pooled = x.shape, (len(corner), x.shape[1], *grid)
    out, where = np.empty(pooled, np.float32), np.empty(pooled, np.int64)
    maxima(_table(x), shape[3], *_both_spans(x, corner, size, grid, False), images, out, where)

    def backward(grad: Tensor, _: Any) -> Any:
        planes, grads = np.zeros((*shape[:2], shape[2] * shape[3]), np.float32), array_of(grad.flatten(2))
        add_to_maxima(planes, images, where.reshape(grads.shape), grads)
        return [torch.from_numpy(planes.reshape(shape))]

    return [torch.from_numpy(out), torch.from_numpy(where)], backward


def plane_means(corner: Tensor, size: Tensor, images: Array, grid: tuple[int, int], x: Tensor) -> Any:
    shape, spans = x.shape, _both_spans(x, corner, size, grid, True)
    out = np.empty((len(corner), shape[1] // (grid[0] * grid[1]), *grid), np.float32)
    sensitive_means(array_of(x), *spans, images, out, False)

    def backward(grad: Tensor) -> Any:
        planes = np.zeros(shape, np.float32)
        sensitive_means(planes, *spans, images, array_of(grad), True)
        return [torch.from_numpy(planes)]

    return [torch.from_numpy(out)], backward
