"""Forms of convolution and pooling, where the entry would take one path for odd sizes and another for even."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ..._ops import find_op
from ..._ops.windows import channels_first, in_layout, padded, padding_pairs
from .forms import for_onnx, form, is_fixed


def _same_pairs(sizes: Sequence[int], kernel: Sequence[int], strides: Sequence[int]) -> list[tuple[int, int]]:
    totals = [torch.sym_max(k - 1 - (n - 1) % s, 0) for n, k, s in zip(sizes, kernel, strides)]
    return [(total // 2, total - total // 2) for total in totals]


def _convolution(type: str) -> None:
    @form(type)
    def convolution(x: Tensor, weight: Tensor, *others: Tensor | None, **attrs: Any) -> Tensor:
        first = channels_first(x, attrs["data_format"])
        if attrs["padding_algorithm"] != "SAME" or is_fixed(*first.shape[2:]):
            return NotImplemented
        x = padded(first, _same_pairs(first.shape[2:], weight.shape[2:], attrs["strides"]))
        attrs |= {"padding_algorithm": "VALID", "dilations": [1] * (x.ndim - 2)}
        return find_op(type).fn(in_layout(x, attrs["data_format"]), weight, *others, **attrs)


for _type in ("conv2d", "depthwise_conv2d", "conv3d"):
    _convolution(_type)


def _adaptive_along(x: Tensor, axis: int, count: int, is_max: bool) -> Tensor:
    size = x.shape[axis]
    if count == 1:
        return x.amax(axis, keepdim=True) if is_max else x.mean(axis, keepdim=True)
    bins, places = torch.arange(count)[:, None], torch.arange(size)
    covered = (places >= bins * size // count) & (places < ((bins + 1) * size + count - 1) // count)
    x = x.movedim(axis, -1)
    if is_max:
        return x.unsqueeze(-2).masked_fill(~covered, -torch.inf).amax(-1).movedim(-1, axis)
    weights = covered.to(x.dtype)
    return (x @ (weights / weights.sum(1, keepdim=True)).T).movedim(-1, axis)


def _adaptive(x: Tensor, counts: Sequence[int], is_max: bool) -> Tensor:
    """ONNX has no adaptive pooling."""
    axes = list(range(2, x.ndim))
    if set(counts) == {1}:
        return x.amax(axes, True) if is_max else x.mean(axes, True)
    for axis, count in zip(axes, counts):
        x = _adaptive_along(x, axis, count, is_max)
    return x


def _unevenly_pooled(x: Tensor, is_max: bool, attrs: dict[str, Any]) -> Tensor:
    """Pooling whose last window may reach past the end, by as much as the size leaves."""
    kernel, strides, sizes = attrs["ksize"], attrs["strides"], x.shape[2:]
    if attrs["padding_algorithm"] == "SAME":
        pairs = _same_pairs(sizes, kernel, strides)
    else:
        pairs = padding_pairs(attrs["paddings"], attrs["padding_algorithm"], sizes, kernel, strides)
    reach = [(before, after + (s - 1) * attrs["ceil_mode"]) for (before, after), s in zip(pairs, strides)]
    pool = getattr(F, f"{'max' if is_max else 'avg'}_pool{len(sizes)}d")
    if is_max:
        return pool(padded(x, reach, torch.finfo(x.dtype).min), kernel, strides)
    if attrs["exclusive"]:
        counted = padded(x.new_ones(1, 1, *sizes), reach)
    else:  # Paddle takes the far side's padding to equal the near side's.
        ones = x.new_ones(1, 1, *(n + 2 * before for n, (before, _) in zip(sizes, pairs)))
        counted = padded(ones, [(0, after - before) for before, after in reach])
    return pool(padded(x, reach), kernel, strides) / pool(counted, kernel, strides)


@form("pool2d pool3d")
def pool(x: Tensor, *, data_format: str, pooling_type: str, **attrs: Any) -> Tensor:
    x, is_max = channels_first(x, data_format), pooling_type == "max"
    if attrs["adaptive"] or attrs["global_pooling"]:
        if not for_onnx.get():
            return NotImplemented
        return in_layout(
            _adaptive(x, [1] if attrs["global_pooling"] else attrs["ksize"], is_max), data_format
        )
    is_even = len(attrs["paddings"]) == x.ndim - 2 or attrs["paddings"][::2] == attrs["paddings"][1::2]
    if is_even and not attrs["ceil_mode"] and attrs["padding_algorithm"] != "SAME":
        return NotImplemented
    return in_layout(_unevenly_pooled(x, is_max, attrs), data_format)
