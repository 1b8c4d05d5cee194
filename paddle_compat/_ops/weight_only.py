"""Products with weights that are stored in 8 or 4 bits.

Paddle stores such weights in the order that its GPU kernels read, and models are published so. The same bytes
are written and read here, and the product is an ordinary one with the restored weights.
"""

from typing import Any

import torch
from torch import Tensor

from .._core.checks import check_choice
from .._core.dtype import FLOAT
from .._core.op_table import op
from .rounding import rounded

_BITS = {"weight_only_int8": 8, "weight_only_int4": 4, "llm.int8": 8}


def _shuffled(weight: Tensor, bits: int, arch: int) -> Tensor:
    """The numbers of a `[rows, columns]` weight in the order in which they are stored."""
    (rows, columns), half_word = weight.shape, 16 // bits
    if rows % 64 or columns % 16:
        raise ValueError(
            f"A weight's rows must be a multiple of 64 and its columns of 16, but it is {rows} by {columns}."
        )
    if arch != 70:
        # Rows are shuffled in pairs for the tensor cores, and columns are interleaved in tiles of 64 rows.
        weight = weight.reshape(-1, half_word, 4, 2, columns).transpose(1, 2).reshape(rows, columns)
        weight = weight.T.reshape(-1, half_word, rows // 64, 64).transpose(1, 2)
    return weight.reshape(-1, half_word, 2).transpose(1, 2).flatten()  # A word's even numbers come first.


def _unshuffled(numbers: Tensor, rows: int, bits: int, arch: int) -> Tensor:
    columns, half_word = len(numbers) // rows, 16 // bits
    numbers = numbers.view(-1, 2, half_word).transpose(1, 2)
    if arch != 70:
        numbers = numbers.reshape(-1, rows // 64, half_word, 64).transpose(1, 2).reshape(columns, rows).T
        numbers = numbers.reshape(-1, 4, half_word, 2, columns).transpose(1, 2)
    return numbers.reshape(rows, columns)


def _groups(weight: Tensor, group_size: int) -> Tensor:
    return weight.unflatten(0, (1, -1) if group_size == -1 else (-1, group_size))


@op("weight_quantize", "x -> out scale", dtypes=FLOAT, differentiable=False)
def weight_quantize(
    x: Tensor, *, algo: str = "weight_only_int8", arch: int = 80, group_size: int = -1
) -> Any:
    check_choice(algo, "algo", tuple(_BITS))
    (rows, columns), bits, groups = x.shape, _BITS[algo], _groups(x.float(), group_size)
    limit = 2 ** (bits - 1) - 1
    scale = (groups.abs().amax(1, keepdim=True) / limit).to(torch.float32 if algo == "llm.int8" else x.dtype)
    ratio = (groups / scale.float()).nan_to_num(0.0)
    whole = rounded(ratio).clamp(-limit, limit).reshape(rows, columns)
    scale = scale.flatten() if group_size == -1 else scale.squeeze(1)
    if algo == "llm.int8":
        return whole.T.to(torch.int8).contiguous(), scale
    stored = _shuffled((whole + limit + 1).to(torch.uint8), bits, arch)
    if bits == 4:
        stored = stored[::2] | stored[1::2] << 4
    return stored.view(torch.int8).view(-1, rows), scale


def _restored(stored: Tensor, scale: Tensor, bits: int, arch: int, group_size: int) -> Tensor:
    rows, columns = stored.shape[1], stored.shape[0] * 8 // bits
    numbers = stored.contiguous().view(torch.uint8).flatten()
    if bits == 4:
        numbers = torch.stack([numbers & 15, numbers >> 4], 1).flatten()
    groups = _groups(_unshuffled(numbers, rows, bits, arch).float() - 2 ** (bits - 1), group_size)
    return (groups * scale.float().reshape(-1, 1, columns)).reshape(rows, columns)


@op("weight_dequantize", "x scale -> out", differentiable=False)
def weight_dequantize(
    x: Tensor, scale: Tensor, *, algo: str = "weight_only_int8", group_size: int = -1
) -> Tensor:
    check_choice(algo, "algo", tuple(_BITS))
    if algo == "llm.int8":
        return x.T * scale
    return _restored(x, scale, _BITS[algo], 80, group_size).to(scale.dtype)


@op("weight_only_linear", "x weight bias? weight_scale -> out")
def weight_only_linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    weight_scale: Tensor,
    *,
    weight_dtype: str = "int8",
    arch: int = 80,
    group_size: int = -1,
) -> Tensor:
    check_choice(weight_dtype, "weight_dtype", ("int8", "int4"))
    out = x @ _restored(weight, weight_scale.detach(), int(weight_dtype[-1]), arch, group_size).to(x.dtype)
    return out if bias is None else out + bias


@op("llm_int8_linear", "x weight bias? weight_scale -> out", differentiable=False)
def llm_int8_linear(
    x: Tensor, weight: Tensor, bias: Tensor | None, weight_scale: Tensor, *, threshold: float = 6.0
) -> Tensor:
    """Each row of `x` is rounded to 8 bits too, but for the features in which some value exceeds `threshold`."""
    rows = x.float().reshape(-1, x.shape[-1])
    large = rows.abs() > threshold
    step = rows.masked_fill(large, 0).abs().amax(1, keepdim=True) / 127
    rounded = torch.where(large.any(0), rows, (rows / step).nan_to_num(0.0).round() * step)
    out = (rounded @ (weight.T * weight_scale.float())).to(x.dtype).view(*x.shape[:-1], -1)
    return out if bias is None else out + bias
