"""Tensor arrays whose length only the run will tell. Others stay Python lists, which the entries serve."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from .forms import Unconvertible, form, is_fixed, owners_of, size_from
from .markers import FREE, common_sizes


@dataclass
class Packed:
    #: The elements of all items, one after another.
    flat: Tensor
    #: A row for each item: the number of its elements, and its sizes.
    table: Tensor
    #: The sizes that all items share, with FREE for the others.
    sizes: list[int]

    def span(self, index: Tensor) -> tuple[Tensor, Tensor]:
        """Where an item's elements start and end. Past the last item, both are the end of `flat`."""
        places, counts = torch.arange(self.table.shape[0]), self.table[:, 0]
        return (counts * (places < index)).sum(), (counts * (places <= index)).sum()

    def position(self, index: Tensor) -> Tensor:
        index = index.reshape(1).long()
        return torch.where(index < 0, index + self.table.shape[0], index)

    def shape_of(self, row: Tensor) -> list[int]:
        return [size_from(row[axis]) if size == FREE else size for axis, size in enumerate(self.sizes, 1)]

    def taken(self, kept: Tensor) -> "Packed":
        """The items that a mask keeps."""
        return Packed(
            self.flat[kept[owners_of(self.table[:, 0], self.flat.shape[0])]], self.table[kept], self.sizes
        )


Array = list[Tensor] | Packed


def fixed_sizes(sizes: Sequence[int]) -> list[int]:
    return [size if is_fixed(size) else FREE for size in sizes]


def _row(x: Tensor) -> Tensor:
    return torch.tensor([[x.numel(), *x.shape]])


def packed(array: Array | None, dtype: torch.dtype, sizes: Sequence[int]) -> Packed:
    """`dtype` and `sizes` are those of the items to come."""
    if isinstance(array, Packed):
        return array
    result = Packed(
        torch.zeros(0, dtype=dtype), torch.zeros(0, len(sizes) + 1, dtype=torch.int64), fixed_sizes(sizes)
    )
    for index, item in enumerate(array or ()):
        result = result if item is None else _written(result, torch.tensor([index]), item)
    return result


def _between(x: Tensor, start: Tensor | int, end: Tensor | int) -> Tensor:
    return x.index_select(0, torch.arange(size_from(end - start)) + start)  # type: ignore[arg-type]


def _written(array: Packed, index: Tensor, x: Tensor) -> Packed:
    if x.ndim != len(array.sizes):
        raise Unconvertible("the list's items differ in their number of axes")
    index, count = array.position(index), array.table.shape[0]
    start, end = array.span(index)
    flat = torch.cat(
        [_between(array.flat, 0, start), x.reshape(-1), _between(array.flat, end, array.flat.shape[0])]
    )
    gap = array.table.new_zeros(size_from((index + 1 - count).clamp(min=0)), x.ndim + 1)
    table = torch.cat([array.table, gap]).index_put((index,), _row(x))
    return Packed(flat, table, common_sizes(array.sizes, x.shape))


def _is_plain(array: Array | None, index: Tensor) -> bool:
    return not isinstance(array, Packed) and is_fixed(index.item())


def _as_packed(array: Array) -> Packed:
    return array if isinstance(array, Packed) else packed(array, array[0].dtype, array[0].shape)


@form("write_to_array")
def write_to_array(x: Tensor, index: Tensor, array: Array | None) -> Array:
    return NotImplemented if _is_plain(array, index) else _written(packed(array, x.dtype, x.shape), index, x)


@form("read_from_array")
def read_from_array(array: Array, index: Tensor) -> Tensor:
    if _is_plain(array, index):
        return NotImplemented
    array = _as_packed(array)
    index = array.position(index)
    shape = array.shape_of(array.table[index].squeeze(0))
    return array.flat.index_select(0, torch.arange(math.prod(shape)) + array.span(index)[0]).reshape(shape)


@form("pop_from_array")
def pop_from_array(array: Array, index: Tensor) -> tuple[Array, Tensor]:
    if _is_plain(array, index):
        return NotImplemented
    array = _as_packed(array)
    return array.taken(torch.arange(array.table.shape[0]) != array.position(index)), read_from_array(
        array, index
    )


@form("lod_array_length")
def array_length(array: Array) -> Tensor:
    return torch.full([1], array.table.shape[0]) if isinstance(array, Packed) else NotImplemented


@form("rows_to_array")
def rows_to_array(x: Tensor) -> Array:
    if is_fixed(x.shape[0]):
        return NotImplemented
    row = torch.tensor([[math.prod(x.shape[1:]), *x.shape[1:]]])
    return Packed(x.reshape(-1), row.repeat(x.shape[0], 1), fixed_sizes(x.shape[1:]))


@form("tensor_array_to_tensor")
def join_array(array: Array, *, axis: int, use_stack: bool) -> tuple[Tensor, Tensor]:
    if not isinstance(array, Packed):
        return NotImplemented
    count, shape = array.table.shape[0], array.shape_of(array.table[0])
    axis %= len(shape) + use_stack
    widths = array.table[:, axis + 1] if axis < len(shape) else torch.ones(count)
    if use_stack:
        return array.flat.reshape(count, *shape).movedim(0, axis), widths.int()
    before, total, after = math.prod(shape[:axis]), size_from(widths.sum()), math.prod(shape[axis + 1 :])
    if axis == 0:
        return array.flat.reshape(total, *shape[1:]), widths.int()
    items = owners_of(widths, total)
    first = (widths.cumsum(0) - widths)[items]
    rows = first * before + torch.arange(before)[:, None] * widths[items] + torch.arange(total) - first
    out = array.flat.reshape(before * total, after)[rows]
    return out.reshape(*shape[:axis], total, *shape[axis + 1 :]), widths.int()


def sliced_array(array: Array, start: int, end: int, is_item: bool) -> Array | Tensor:
    if is_item:
        return read_from_array(_as_packed(array), torch.full([1], start))
    array = _as_packed(array)
    places = torch.arange(array.table.shape[0])
    start_at, end_at = (array.position(torch.full([1], bound)) for bound in (start, end))
    return array.taken((places >= start_at) & (places < end_at))
