"""Convolutions and their transposes."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._core.dtype import FLOAT
from .._core.op_table import UNKNOWN, Meta, op
from .windows import (
    Pairs,
    channels_first,
    image_meta,
    in_layout,
    padded,
    padding_pairs,
    per_channel,
    split_shape,
    window_count,
)

_SIGNATURE = "Input Filter Bias? -> Output"
_DTYPES = {"Input": FLOAT, "Filter": FLOAT}


def _geometry(
    sizes: Sequence[int],
    kernel: Sequence[int],
    strides: Sequence[int],
    paddings: Sequence[int],
    algorithm: str,
    dilations: Sequence[int],
) -> tuple[Pairs, Sequence[int]]:
    """The paddings and dilations in force. Under "SAME", Paddle drops the dilations."""
    if len(dilations) != len(sizes) or min(dilations) < 1:
        raise ValueError(f"dilations must be {len(sizes)} positive numbers, not {list(dilations)}.")
    pairs = padding_pairs(paddings, algorithm, sizes, kernel, strides)
    return pairs, [1] * len(sizes) if algorithm == "SAME" else dilations


def _conv_rule(x: Meta, weight: Meta, _: Any, *, strides: Sequence[int], groups: int, **attrs: Any) -> Meta:
    _, channels, sizes = split_shape(x, attrs["data_format"])
    kernel = weight.shape[2:]
    pairs, dilations = _geometry(
        sizes, kernel, strides, attrs["paddings"], attrs["padding_algorithm"], attrs["dilations"]
    )
    if groups < 1 or weight.shape[0] == 0 or max(weight.shape[0], 0) % groups:
        raise ValueError(f"The {weight.shape[0]} filters can't be divided into {groups} groups.")
    if min(channels, weight.shape[1]) >= 0 and channels != weight.shape[1] * groups:
        raise ValueError(
            f"The input has {channels} channels, but the filter takes {weight.shape[1] * groups}."
        )
    spatial = [
        -1 if k < 0 else window_count(n, d * (k - 1) + 1, s, pair)
        for n, k, d, s, pair in zip(sizes, kernel, dilations, strides, pairs)
    ]
    return image_meta(x, weight.shape[0], spatial, attrs["data_format"])


def _transposed_sizes(
    sizes: Sequence[int],
    kernel: Sequence[int],
    strides: Sequence[int],
    dilations: Sequence[int],
    pairs: Pairs,
) -> list[int]:
    return [
        -1 if min(n, k) < 0 else (n - 1) * s - sum(pair) + d * (k - 1) + 1
        for n, k, s, d, pair in zip(sizes, kernel, strides, dilations, pairs)
    ]


def _output_margins(
    least: Sequence[int],
    strides: Sequence[int],
    dilations: Sequence[int],
    output_size: Sequence[int],
    output_padding: Sequence[int],
) -> list[int]:
    """What `output_size` or `output_padding` adds to the end of each axis."""
    if len(output_size or output_padding or least) != len(least):
        raise ValueError(f"output_size and output_padding must have {len(least)} items.")
    if output_size:
        margins = [0 if n < 0 or size is UNKNOWN else size - n for size, n in zip(output_size, least)]
        if not all(0 <= margin < s for margin, s in zip(margins, strides)):
            raise ValueError(
                f"output_size must be at least {list(least)}, and exceed that by less than the strides "
                f"{list(strides)}, but is {list(output_size)}."
            )
        return margins
    if not all(0 <= margin < max(s, d) for margin, s, d in zip(output_padding, strides, dilations)):
        raise ValueError(
            f"output_padding must be less than the stride or dilation, not {list(output_padding)}."
        )
    return list(output_padding) or [0] * len(least)


def _transpose_rule(
    x: Meta, weight: Meta, _: Any, *, strides: Sequence[int], groups: int, **attrs: Any
) -> Meta:
    _, channels, sizes = split_shape(x, attrs["data_format"])
    kernel, output_size = weight.shape[2:], attrs["output_size"]
    pairs, dilations = _geometry(
        sizes, kernel, strides, attrs["paddings"], attrs["padding_algorithm"], attrs["dilations"]
    )
    if min(channels, weight.shape[0]) >= 0 and channels != weight.shape[0]:
        raise ValueError(f"The input has {channels} channels, but the filter takes {weight.shape[0]}.")
    least = _transposed_sizes(sizes, kernel, strides, dilations, pairs)
    margins = _output_margins(least, strides, dilations, output_size, attrs["output_padding"])
    spatial = [-1 if n is UNKNOWN else n for n in output_size]
    spatial = spatial or [-1 if n < 0 else n + margin for n, margin in zip(least, margins)]
    return image_meta(x, max(weight.shape[1] * groups, -1), spatial, attrs["data_format"])


def _biased(out: Tensor, bias: Tensor | None) -> Tensor:
    """Added after the kernel, so that it rounds as a program's separate `elementwise_add` does."""
    return out if bias is None else out.add_(per_channel(bias, out.ndim))


def _register(rank: int, types: str, transposed_types: str) -> None:
    ones, zeros = (1,) * rank, (0,) * rank
    kernel, transposed_kernel = getattr(torch, f"conv{rank}d"), getattr(torch, f"conv_transpose{rank}d")

    @op(
        types,
        _SIGNATURE,
        dtypes=_DTYPES,
        infer=_conv_rule,
        spellings="fuse_relu=fuse_relu_before_depthwise_conv",
    )
    def conv(
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        *,
        strides: Sequence[int] = ones,
        paddings: Sequence[int] = zeros,
        padding_algorithm: str = "EXPLICIT",
        dilations: Sequence[int] = ones,
        groups: int = 1,
        data_format: str = "NCHW",
        fuse_relu_before_depthwise_conv: bool = False,
    ) -> Tensor:
        x = channels_first(x.relu() if fuse_relu_before_depthwise_conv else x, data_format)
        if padding_algorithm != "EXPLICIT" or len(paddings) != rank or x.ndim != rank + 2:
            pairs, dilations = _geometry(
                x.shape[2:], weight.shape[2:], strides, paddings, padding_algorithm, dilations
            )
            paddings = [before for before, after in pairs if before == after]
            if len(paddings) < rank:
                x, paddings = padded(x, pairs), zeros
        return in_layout(
            _biased(kernel(x, weight, None, strides, paddings, dilations, groups), bias), data_format
        )

    @op(transposed_types, _SIGNATURE, dtypes=_DTYPES, infer=_transpose_rule)
    def conv_transpose(
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        *,
        strides: Sequence[int] = ones,
        paddings: Sequence[int] = zeros,
        output_padding: Sequence[int] = (),
        output_size: Sequence[int] = (),
        padding_algorithm: str = "EXPLICIT",
        groups: int = 1,
        dilations: Sequence[int] = ones,
        data_format: str = "NCHW",
    ) -> Tensor:
        x = channels_first(x, data_format)
        sizes, window = x.shape[2:], weight.shape[2:]
        pairs, dilations = _geometry(sizes, window, strides, paddings, padding_algorithm, dilations)
        least = _transposed_sizes(sizes, window, strides, dilations, pairs)
        margins = _output_margins(least, strides, dilations, output_size, output_padding)
        if all(before == after for before, after in pairs):
            out = transposed_kernel(
                x, weight, None, strides, [p for p, _ in pairs], margins, groups, dilations
            )
        else:
            out = transposed_kernel(x, weight, None, strides, zeros, zeros, groups, dilations)
            out = padded(out, [(-before, margin - after) for (before, after), margin in zip(pairs, margins)])
        return in_layout(_biased(out, bias), data_format)


_register(2, "conv2d depthwise_conv2d", "conv2d_transpose depthwise_conv2d_transpose")
_register(3, "conv3d", "conv3d_transpose")
