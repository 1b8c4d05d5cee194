"""A predictor's convolution on an x86 CPU: oneDNN's kernel, with the ops that follow it taken in."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _torch_private as private
from .._core.op_table import op


def _packed(weight: Tensor, geometry: tuple[Any, ...], shape: torch.Size) -> Tensor:
    """A constant filter in oneDNN's layout, to which `torch.conv2d` converts it at every call.

    The layout depends on the input's shape, and going from one layout to another takes ten times as long as the
    convolution. So the filter keeps one packed copy, for the last shape that came twice in a row.
    """
    fields, key = vars(weight), (shape, geometry, torch.get_num_threads())
    kept_for, kept = fields.get("packed", (None, weight))
    last, fields["last_key"] = fields.get("last_key"), key
    if key == kept_for:
        return kept
    if key != last:
        return weight
    kept = private.onednn_pack_filter(weight, *geometry, list(shape))
    fields["packed"] = key, kept
    return kept


@op("packed_conv2d", "Input Filter Bias? Residual? -> Output", differentiable=False)
def packed_conv2d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    residual: Tensor | None,
    *,
    strides: Sequence[int] = (1, 1),
    paddings: Sequence[int] = (0, 0),
    dilations: Sequence[int] = (1, 1),
    groups: int = 1,
    activation: str = "none",
    bounds: Sequence[float] = (),
    scale: float = 1.0,
    shift: float = 0.0,
    owns_residual: bool = False,
) -> Tensor:
    """`activation(conv(x) + residual) * scale + shift`. The activation is "none" or "relu" if there is a residual.

    The result's channels are last in memory, as the next convolution wants them. With `owns_residual`
    nothing else needs the residual, and the result may take its memory.
    """
    if x.ndim != 4 or x.dtype is not torch.float32 or x.shape[1] != weight.shape[1] * groups:
        channels = weight.shape[1] * groups
        raise ValueError(f"Expected float32 images with {channels} channels, not {x.dtype} {list(x.shape)}.")
    windows = zip(x.shape[2:], paddings, dilations, weight.shape[2:], strides)
    sizes = [
        (n + 2 * padding - dilation * (k - 1) - 1) // stride + 1
        for n, padding, dilation, k, stride in windows
    ]
    if not x.numel() or min(sizes) < 1:
        # oneDNN checks less than torch, which gives the empty result or says what is wrong.
        return torch.conv2d(x, weight, bias, strides, paddings, dilations, groups)
    x = x.contiguous(memory_format=torch.channels_last)
    geometry = paddings, strides, dilations, groups
    shape, operands = (
        (x.shape[0], weight.shape[0], *sizes),
        (x, _packed(weight, geometry, x.shape), bias, *geometry),
    )
    if residual is None:
        out = private.onednn_convolution(*operands, activation, bounds, "")
    elif (
        owns_residual
        and residual.shape == shape
        and residual.is_contiguous(memory_format=torch.channels_last)
    ):
        after = "relu" if activation == "relu" else None
        out = private.onednn_convolution_into(residual, *operands, "add", None, after, [], None)
    else:
        out = private.onednn_convolution(*operands, "none", [], "")
        out = out.add_(residual) if residual.shape == shape else out + residual
        out = out.relu_() if activation == "relu" else out
    if shift:
        return torch.add(out.new_full((), shift), out, alpha=scale, out=out)
    return out if scale == 1 else out.mul_(scale)
