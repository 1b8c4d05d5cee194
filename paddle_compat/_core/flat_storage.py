"""Putting many tensors in one buffer, as hand-written data parallelism does."""

from collections.abc import Sequence
from typing import Any

import torch

from .dtype import torch_dtype
from .state import state
from .tensor import Tensor


def size_of_dtype(dtype: Any) -> int:
    return torch_dtype(dtype).itemsize


def assign_group_by_size(
    tensors: Sequence[Tensor],
    is_sparse_gradient: Sequence[bool],
    group_size_limits: Sequence[int] = (25 * 2**20,),
    tensor_indices: Sequence[int] = (),
) -> list[list[int]]:
    """The indices of each bucket. A bucket holds one type, and closes once it has its limit in bytes.

    Each type goes through the limits in turn, and then keeps the last. A sparse gradient is alone.
    """
    buckets: list[list[int]] = []
    filling: dict[torch.dtype, tuple[list[int], int, int]] = {}
    indices = tensor_indices or range(len(tensors))
    for index, tensor, is_sparse in zip(indices, tensors, is_sparse_gradient, strict=True):
        if is_sparse:
            buckets.append([index])
            continue
        members, size, turn = filling.get(tensor._t.dtype, ([], 0, 0))
        if not members:
            buckets.append(members)
        members.append(index)
        size += tensor._t.nbytes
        is_full = size >= group_size_limits[min(turn, len(group_size_limits) - 1)]
        filling[tensor._t.dtype] = ([], 0, turn + 1) if is_full else (members, size, turn)
    return buckets


eager_assign_group_by_size = assign_group_by_size


def _coalesce(
    inputs: Sequence[Tensor],
    outputs: Sequence[Tensor],
    *,
    dtype: Any,
    copy_data: bool = False,
    set_constant: bool = False,
    constant: float = 0.0,
    persist_output: bool = False,
    check_name: bool = False,
    use_align: bool = True,
    align_size: int = -1,
) -> torch.Tensor:
    values, kind = [tensor._t.detach() for tensor in inputs], torch_dtype(dtype)
    if any(value.dtype != kind for value in values):
        raise ValueError(f"coalesce_tensor needs tensors of the type {dtype}.")
    usual = 256 if values[0].is_cuda else 4096
    step = max((align_size if align_size > 0 else usual) // kind.itemsize, 1) if use_align else 1
    lengths = [-(-value.numel() // step) * step for value in values]
    flat = values[0].new_full([sum(lengths)], constant if set_constant and not copy_data else 0)
    for value, output, part in zip(values, outputs, flat.split(lengths), strict=True):
        view = part[: value.numel()].view(value.shape)
        if copy_data:
            view.copy_(value)
        elif persist_output and not set_constant and output._t.shape == view.shape:
            view.copy_(output._t.detach())
        output._t.data = view
    return flat


def coalesce_tensor(
    inputs: Sequence[Tensor], outputs: Sequence[Tensor], fused: Tensor, *attrs: Any
) -> tuple[Sequence[Tensor], Tensor]:
    """`outputs` become views of `fused`, with the shapes of `inputs`. `attrs` are names and values in turn."""
    if state.static:
        raise NotImplementedError("coalesce_tensor works in dygraph mode only.")
    fused._t.data = _coalesce(inputs, outputs, **dict(zip(attrs[::2], attrs[1::2], strict=True)))
    return outputs, fused
