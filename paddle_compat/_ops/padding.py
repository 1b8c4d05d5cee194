"""Padding with a constant, or with a tensor's own values."""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .._core.dtype import BOOL, NUMBER, REAL
from .._core.op_table import UNKNOWN, Meta, op
from .windows import Pairs, channels_first, image_meta, in_layout, padded, split_shape


def _pairs(paddings: Sequence[Any], rank: int) -> Pairs:
    if len(paddings) != 2 * rank:
        raise ValueError(f"paddings must have {2 * rank} items, not {len(paddings)}.")
    return list(zip(paddings[::2], paddings[1::2]))


def _grown(sizes: Sequence[int], pairs: Pairs) -> list[int]:
    return [-1 if n < 0 or UNKNOWN in pair else n + sum(pair) for n, pair in zip(sizes, pairs)]


def _pad_rule(x: Meta, *, paddings: Sequence[Any], **_: Any) -> Meta:
    return x._replace(shape=tuple(_grown(x.shape, _pairs(paddings, len(x.shape)))))


@op("pad", "X -> Out", dtypes=NUMBER | BOOL, infer=_pad_rule)
def pad(x: Tensor, *, paddings: Sequence[int] = (), pad_value: float = 0.0) -> Tensor:
    return padded(x, _pairs(paddings, x.ndim), pad_value)


@op(
    "pad_constant_like",
    "X Y -> Out",
    dtypes={"X": REAL, "Y": REAL},
    no_grad="X",
    infer=lambda x, y, **_: y._replace(shape=x.shape),
)
def pad_constant_like(x: Tensor, y: Tensor, *, pad_value: float = 0.0) -> Tensor:
    if x.ndim != y.ndim or any(m < n for m, n in zip(x.shape, y.shape)):
        raise ValueError(f"The shape {list(y.shape)} can't be padded to {list(x.shape)}.")
    return padded(y, [(0, m - n) for m, n in zip(x.shape, y.shape)], pad_value)


def _padded_image(x: Tensor, pairs: Pairs, mode: str, value: float, layout: str) -> Tensor:
    if x.ndim != len(pairs) + 2:
        raise ValueError(f"The input must have {len(pairs) + 2} dimensions, not {x.ndim}.")
    x = channels_first(x, layout)
    if mode == "constant":
        return in_layout(padded(x, pairs, value), layout)
    if 0 in x.shape[2:]:
        raise ValueError(f"The mode {mode!r} needs values to copy, but the sizes are {list(x.shape[2:])}.")
    if mode != "circular":
        return in_layout(F.pad(x, [width for pair in reversed(pairs) for width in pair], mode), layout)
    for axis, (before, after) in enumerate(pairs, 2):  # torch's own mode wraps around only once.
        if before or after:
            x = x.index_select(
                axis, torch.arange(-before, x.shape[axis] + after, device=x.device) % x.shape[axis]
            )
    return in_layout(x, layout)


def _image_rule(x: Meta, pairs: Pairs, layout: str) -> Meta:
    _, channels, sizes = split_shape(x, layout)
    if len(sizes) != len(pairs):
        raise ValueError(f"The input must have {len(pairs) + 2} dimensions, not {len(x.shape)}.")
    return image_meta(x, channels, _grown(sizes, pairs), layout)


def _pad2d_rule(x: Meta, *, paddings: Sequence[Any], data_format: str, **_: Any) -> Meta:
    return _image_rule(x, _pairs([UNKNOWN] * 4 if UNKNOWN in paddings else paddings, 2), data_format)


def _pad3d_rule(x: Meta, *, paddings: Sequence[Any], data_format: str, **_: Any) -> Meta:
    return _image_rule(x, _pairs([UNKNOWN] * 6 if UNKNOWN in paddings else paddings, 3)[::-1], data_format)


@op("pad2d", "X -> Out", dtypes=REAL, attr_slots={"paddings": "Paddings"}, infer=_pad2d_rule)
def pad2d(
    x: Tensor,
    *,
    paddings: Sequence[int] = (),
    pad_value: float = 0.0,
    mode: str = "constant",
    data_format: str = "NCHW",
) -> Tensor:
    """`paddings` is top, bottom, left, right."""
    return _padded_image(
        x, _pairs(paddings, 2), "replicate" if mode == "edge" else mode, pad_value, data_format
    )


@op("pad3d", "X -> Out", dtypes=NUMBER | BOOL, attr_slots={"paddings": "Paddings"}, infer=_pad3d_rule)
def pad3d(
    x: Tensor,
    *,
    paddings: Sequence[int] = (),
    mode: str = "constant",
    value: float = 0.0,
    data_format: str = "NCDHW",
) -> Tensor:
    """`paddings` is left, right, top, bottom, front, back."""
    return _padded_image(x, _pairs(paddings, 3)[::-1], mode, value, data_format)
