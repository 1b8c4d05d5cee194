"""Geometry that convolution, pooling and resizing share: layouts, paddings and output sizes."""

from collections.abc import Sequence
from typing import Any

import torch.nn.functional as F
from torch import Tensor

from .._core.op_table import Meta

CHANNEL_LAST = frozenset({"NLC", "NWC", "NHWC", "NDHWC"})

#: The padding before and after each spatial axis.
Pairs = list[tuple[int, int]]


def channels_first(x: Tensor, layout: str) -> Tensor:
    """A view in torch's axis order. torch's kernels see a channel-last tensor's strides, and keep them."""
    return x.movedim(-1, 1) if layout in CHANNEL_LAST else x


def in_layout(x: Tensor, layout: str) -> Tensor:
    """The inverse of `channels_first`."""
    return x.movedim(1, -1) if layout in CHANNEL_LAST else x


def per_channel(values: Tensor, ndim: int) -> Tensor:
    """A vector, shaped to broadcast along axis 1."""
    return values.reshape(-1, *[1] * (ndim - 2))


def split_shape(x: Meta, layout: str) -> tuple[int, int, tuple[int, ...]]:
    """The batch size, the channels and the spatial sizes."""
    if layout in CHANNEL_LAST:
        return x.shape[0], x.shape[-1], x.shape[1:-1]
    return x.shape[0], x.shape[1], x.shape[2:]


def image_meta(x: Meta, channels: int, spatial: Sequence[int], layout: str) -> Meta:
    inner = (*spatial, channels) if layout in CHANNEL_LAST else (channels, *spatial)
    return x._replace(shape=(x.shape[0], *inner))


def padding_pairs(
    paddings: Sequence[int],
    algorithm: str,
    sizes: Sequence[int],
    kernel: Sequence[int],
    strides: Sequence[int],
) -> Pairs:
    """From one number an axis, two numbers an axis, or the algorithms "SAME" and "VALID"."""
    if len(strides) != len(sizes) or len(kernel) != len(sizes):
        raise ValueError(
            f"An input with {len(sizes)} spatial axes doesn't fit the kernel {list(kernel)} "
            f"and the strides {list(strides)}."
        )
    if min(strides) < 1:
        raise ValueError(f"Each stride must be positive, but they are {list(strides)}.")
    if algorithm == "SAME":
        totals = [max((-(-n // s) - 1) * s + k - n, 0) for n, k, s in zip(sizes, kernel, strides)]
        return [(total // 2, total - total // 2) for total in totals]
    if algorithm == "VALID":
        return [(0, 0)] * len(sizes)
    if len(paddings) == len(sizes):
        return [(p, p) for p in paddings]
    if len(paddings) != 2 * len(sizes):
        raise ValueError(f"paddings must have {len(sizes)} or {2 * len(sizes)} items, not {list(paddings)}.")
    return list(zip(paddings[::2], paddings[1::2]))


def padded(x: Tensor, pairs: Pairs, value: Any = 0.0) -> Tensor:
    """Pad the last axes. A negative width crops."""
    return F.pad(x, [width for pair in reversed(pairs) for width in pair], value=value)


def window_count(size: int, extent: int, stride: int, pair: tuple[int, int], ceil_mode: bool = False) -> int:
    """How many windows fit along an axis, or -1 if its size is unknown."""
    if size < 0:
        return -1
    # Paddle divides towards zero, so a window that is a little too large still counts as one.
    span = size + sum(pair) - extent + (stride - 1 if ceil_mode else 0)
    count = (
        span // stride if span >= 0 else -(-span // stride)
    ) + 1  # Integers only, so a size may be symbolic.
    if count < 1:
        raise ValueError(f"A window of {extent} doesn't fit a size of {size} with the padding {pair}.")
    return count
