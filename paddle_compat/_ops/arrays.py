"""Tensor arrays. An array is a Python list that ops copy and never change, so a tape may keep one."""

from typing import Any

import torch
from torch import Tensor

from .._core.op_table import Meta, op
from .._core.place import current_device


def _position(array: list[Any], index: int) -> int:
    if not -len(array) <= index < len(array) or array[index] is None:
        raise IndexError(f"The array has {len(array)} items, and none at index {index}.")
    return index


def _write_rule(x: Meta, index: Meta, array: Meta | None) -> Meta:
    if array is not None and array.shape and len(array.shape) == len(x.shape):
        x = x._replace(shape=tuple(m if m == n else -1 for m, n in zip(x.shape, array.shape)))
    return x._replace(is_array=True)


@op("write_to_array", "X I Array? -> Out", infer=_write_rule, passes_lod=True, kernels="array_write")
def write_to_array(x: Tensor, index: Tensor, array: list[Any] | None) -> list[Any]:
    """Writing past the end leaves gaps."""
    at = int(index.item())
    items = [*(array or ()), *[None] * (at + 1 - len(array or ()))]
    items[at] = x
    return items


@op(
    "read_from_array",
    "X I -> Out",
    infer=lambda x, _: x._replace(is_array=False),
    passes_lod=True,
    kernels="slice_array_dense array_read",
    spellings="starts=I",
)
def read_from_array(array: list[Any], index: Tensor) -> Tensor:
    return array[_position(array, int(index.item()))]


@op(
    "pop_from_array",
    "X I -> Out Item",
    infer=lambda x, _: (x, x._replace(is_array=False)),
    passes_lod=True,
    kernels="array_pop",
    spellings="index=I array_out=Out out=Item",
)
def pop_from_array(array: list[Any], index: Tensor) -> tuple[list[Any], Tensor]:
    rest = list(array)
    return rest, rest.pop(_position(array, int(index.item())))


@op(
    "lod_array_length",
    "X -> Out",
    infer=lambda _: Meta((1,), torch.int64),
    differentiable=False,
    passes_lod=True,
    kernels="array_length",
)
def array_length(array: list[Any]) -> Tensor:
    return torch.tensor([len(array)], device=current_device())


@op("rows_to_array", "X -> Out", infer=lambda x: Meta(x.shape[1:], x.dtype, 0, True), passes_lod=True)
def rows_to_array(x: Tensor) -> list[Tensor]:
    return list(x.unbind(0))
