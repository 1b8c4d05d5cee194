"""The kernels that pool float32 regions. A table is `[images, pixels, channels]`, so that channels fill vectors."""

import numpy as np

from ..native import Array, native, native_sums

_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)
#: A bin with more samples along an axis than this has next to none inside the image.
_MOST_SAMPLES = 1e7


@native
def transposed(x: Array) -> Array:
    """Swaps the last two of three axes, in strips that stay in the cache."""
    count, rows, columns = x.shape
    out = np.empty((count, columns, rows), x.dtype)
    for n in range(count):
        for first in range(0, rows, 16):
            for j in range(columns):
                for i in range(max(first, 0), min(first + 16, rows)):
                    out[n, j, i] = x[n, i, j]
    return out


@native
def _weigh_axis(low: float, high: float, ratio: int, aligned: bool, weights: Array, spans: Array) -> None:
    """For each bin along one axis: the share of each pixel in its samples, and the span of those that have one."""
    bins, extent = weights.shape
    size = (high - low if aligned else max(high - low, _ONE)) / np.float32(bins)  # type: ignore[operator]
    samples = ratio if ratio > 0 else int(np.ceil(size)) if 0 < size < _MOST_SAMPLES else 0
    for b in range(bins):
        for i in range(spans[b, 0], spans[b, 1]):
            weights[b, i] = 0
        first, end = extent, 0
        for step in range(samples):
            point = low + np.float32(b) * size + (np.float32(step) + _HALF) * (size / np.float32(samples))
            if -1 <= point <= extent:
                point = min(max(point, _ZERO), np.float32(extent - 1))
                below = int(point)
                above = min(below + 1, extent - 1)
                weights[b, below] += (1 - (point - below)) / samples
                weights[b, above] += (point - below) / samples
                first, end = min(first, below), max(end, above + 1)
        spans[b, 0], spans[b, 1] = first, end


@native_sums
def align(
    table: Array,
    width: int,
    boxes: Array,
    images: Array,
    out: Array,
    ratio: int,
    aligned: bool,
    is_backward: bool,
) -> None:
    """Fills `out` from the table or, backward, adds `out`'s gradient to the table's."""
    _, channels, rows, columns = out.shape
    down, across = (
        np.zeros((rows, table.shape[1] // width), np.float32),
        np.zeros((columns, width), np.float32),
    )
    ys, xs = np.zeros((rows, 2), np.int64), np.zeros((columns, 2), np.int64)
    cell = np.empty(channels, np.float32)
    for r in range(len(boxes)):
        _weigh_axis(boxes[r, 1], boxes[r, 3], ratio, aligned, down, ys)
        _weigh_axis(boxes[r, 0], boxes[r, 2], ratio, aligned, across, xs)
        image = table[images[r]]
        for i in range(rows):
            for j in range(columns):
                for c in range(channels):
                    cell[c] = out[r, c, i, j] if is_backward else _ZERO
                for y in range(ys[i, 0], ys[i, 1]):
                    for x in range(xs[j, 0], xs[j, 1]):
                        weight, pixel = down[i, y] * across[j, x], y * width + x
                        if weight != 0 and is_backward:
                            for c in range(channels):
                                image[pixel, c] += weight * cell[c]
                        elif weight != 0:
                            for c in range(channels):
                                cell[c] += weight * image[pixel, c]
                if not is_backward:
                    for c in range(channels):
                        out[r, c, i, j] = cell[c]


@native
def maxima(table: Array, width: int, ys: Array, xs: Array, images: Array, out: Array, where: Array) -> None:
    """Each bin's first greatest value and its pixel, or 0 and -1. `ys` and `xs` are `[regions, bins, 2]` spans."""
    regions, channels, rows, columns = out.shape
    best, found = np.empty(channels, np.float32), np.empty(channels, np.int32)
    for r in range(regions):
        image = table[images[r]]
        for i in range(rows):
            for j in range(columns):
                is_first = True
                for c in range(channels):
                    best[c], found[c] = 0, -1
                for y in range(ys[r, i, 0], ys[r, i, 1]):
                    for x in range(xs[r, j, 0], xs[r, j, 1]):
                        pixel = y * width + x
                        for c in range(channels):
                            value, most, place = image[pixel, c], best[c], found[c]
                            wins = is_first | (value > most)
                            best[c], found[c] = value if wins else most, np.int32(pixel) if wins else place
                        is_first = False
                for c in range(channels):
                    out[r, c, i, j], where[r, c, i, j] = best[c], found[c]


@native
def add_to_maxima(planes: Array, images: Array, where: Array, grad: Array) -> None:
    """The backward of `maxima`, with the pixels of `planes` and the bins of the others along one axis."""
    for r in range(len(grad)):
        for c in range(grad.shape[1]):
            for b in range(grad.shape[2]):
                if where[r, c, b] >= 0:
                    planes[images[r], c, where[r, c, b]] += grad[r, c, b]


@native
def sensitive_means(
    planes: Array, ys: Array, xs: Array, images: Array, out: Array, is_backward: bool
) -> None:
    """Each bin's mean over a plane of its own. Backward, it adds `out`'s gradient to the planes'."""
    regions, channels, rows, columns = out.shape
    cell, bins = np.empty(channels, np.float32), rows * columns
    for i in range(rows):
        for j in range(columns):
            for r in range(regions):
                top, bottom, left, right = max(ys[r, i, 0], 0), ys[r, i, 1], max(xs[r, j, 0], 0), xs[r, j, 1]
                n, area = max(images[r], 0), np.float32(max(max(bottom - top, 0) * max(right - left, 0), 1))
                for c in range(channels):
                    cell[c] = out[r, c, i, j] / area if is_backward else _ZERO
                for y in range(top, bottom):
                    for x in range(left, right):
                        for c in range(channels):
                            if is_backward:
                                planes[n, c * bins + i * columns + j, y, x] += cell[c]
                            else:
                                cell[c] += planes[n, c * bins + i * columns + j, y, x]
                for c in range(0 if is_backward else channels):
                    out[r, c, i, j] = cell[c] / area
