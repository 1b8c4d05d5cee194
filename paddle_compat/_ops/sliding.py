"""Windows as a few strided views of a whole tensor. On a CPU that beats torch's kernels, which go window by window."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import Any

from torch import Tensor


def _taps(x: Tensor, axis: int, size: int, stride: int) -> Sequence[Tensor]:
    """For each place in a window along an axis, what all the windows hold there."""
    return x.unfold(axis, size, stride).unbind(-1)


def combined(
    x: Tensor, kernel: Sequence[int], strides: Sequence[int], combine: Callable[..., Tensor]
) -> Tensor:
    """Each window's values under an associative function, one spatial axis at a time. It records no gradient."""
    x = x.detach()
    for axis, (size, stride) in enumerate(zip(kernel, strides), 2):
        first, *others = _taps(x, axis, size, stride)
        x = combine(first, others[0]) if others else first.clone()
        for tap in others[1:]:
            combine(x, tap, out=x)
    return x


def spread(sums: Tensor, sizes: Sequence[int], kernel: Sequence[int], strides: Sequence[int]) -> Tensor:
    """The transpose of summing windows: each value is added to all of its window."""
    for axis in reversed(range(2, sums.ndim)):
        out = sums.new_zeros(*sums.shape[:axis], sizes[axis - 2], *sums.shape[axis + 1 :])
        for tap in _taps(out, axis, kernel[axis - 2], strides[axis - 2]):
            tap += sums
        sums = out
    return sums


def patches(image: Tensor, kernel: Sequence[int], strides: Sequence[int], dilations: Sequence[int]) -> Tensor:
    """A view of shape `[N, C, *kernel, *windows]`."""
    for axis, (size, stride, gap) in enumerate(zip(kernel, strides, dilations), 2):
        image = image.unfold(axis, gap * (size - 1) + 1, stride)[..., ::gap]
    return image.permute(0, 1, 4, 5, 2, 3)


def summed_patches(columns: Tensor, sizes: Sequence[int], *window: Any) -> Tensor:
    """The transpose of `patches`, for `[N, C * kernel, windows]`."""
    kernel = window[0]
    out = columns.new_zeros(len(columns), columns.shape[1] // (kernel[0] * kernel[1]), *sizes)
    places = patches(out, *window)
    columns = columns.detach().reshape(places.shape)
    for i, j in product(*map(range, kernel)):
        places[:, :, i, j].add_(columns[:, :, i, j])
    return out
