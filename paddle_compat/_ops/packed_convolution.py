"""A predictor's convolution on an x86 CPU: oneDNN's kernel, with the ops that follow it taken in."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _torch_private as private
from .._core.op_table import op
from .packed_linear import on_blas


def _packed(weight: Tensor, geometry: tuple[Any, ...], x: Tensor) -> Tensor:
    """A constant filter in oneDNN's layout, to which `torch.conv2d` converts it at every call.

    The layout depends on the input's shape, and going from one layout to another takes ten times as long as the
    convolution. So the filter keeps one packed copy, for the last shape that came twice in a row.
    """
    fields, key = vars(weight), (x.shape, x.dtype, geometry, torch.get_num_threads())
    kept_for, kept = fields.get("packed", (None, weight))
    last, fields["last_key"] = fields.get("last_key"), key
    if key == kept_for:
        return kept
    if key != last:
        return weight.to(x.dtype)
    kept = private.onednn_pack_filter(weight.to(x.dtype), *geometry, list(x.shape))
    fields["packed"] = key, kept
    return kept


def _matrix(weight: Tensor) -> Tensor:
    """A 1 × 1 filter as a linear layer's weight."""
    matrix: Tensor | None = vars(weight).get("matrix")
    if matrix is None:
        matrix = vars(weight)["matrix"] = weight.detach().flatten(1).t().contiguous()
    return matrix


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
    bfloat16: bool = False,
) -> Tensor:
    """`activation(conv(x) + residual) * scale + shift`. The activation is "none" or "relu" if there is a residual.

    The result's channels are last in memory, as the next convolution wants them. With `owns_residual`
    nothing else needs the residual, and the result may take its memory.
    """
    (filters, depth, high, wide), given = weight.shape, x.shape
    if len(given) != 4 or x.dtype is not torch.float32 or given[1] != depth * groups:
        raise ValueError(
            f"Expected float32 images with {depth * groups} channels, not {x.dtype} {list(given)}."
        )
    rows = (given[2] + 2 * paddings[0] - dilations[0] * (high - 1) - 1) // strides[0] + 1
    columns = (given[3] + 2 * paddings[1] - dilations[1] * (wide - 1) - 1) // strides[1] + 1
    if rows < 1 or columns < 1 or 0 in given:
        # oneDNN checks less than torch, which gives the empty result or says what is wrong.
        return torch.conv2d(x, weight, bias, strides, paddings, dilations, groups)
    shape, last = (given[0], filters, rows, columns), torch.channels_last
    is_product = given[2] == given[3] == high == wide == groups == 1 and not any(paddings)
    if is_product and residual is None:
        out = on_blas(x.flatten(1), _matrix(weight), bias, activation, bounds).view(*shape)
    else:
        x = x.to(torch.bfloat16, memory_format=last) if bfloat16 else x
        x, geometry = x.contiguous(memory_format=last), (paddings, strides, dilations, groups)
        operands = x, _packed(weight, geometry, x), bias, *geometry
        fits = residual is not None and residual.shape == shape
        if residual is None:
            out = private.onednn_convolution(*operands, activation, bounds, "")
            out = out.float() if bfloat16 else out
        elif owns_residual and fits and not bfloat16 and residual.is_contiguous(memory_format=last):
            after = "relu" if activation == "relu" else None
            out = private.onednn_convolution_into(residual, *operands, "add", None, after, [], None)
        else:
            out = private.onednn_convolution(*operands, "none", [], "").float()
            out = out.add_(residual) if fits else out + residual
            out = out.relu_() if activation == "relu" else out
    if shift:
        return torch.add(out.new_full((), shift), out, alpha=scale, out=out)
    return out if scale == 1 else out.mul_(scale)
