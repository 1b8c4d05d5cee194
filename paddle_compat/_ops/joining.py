"""Ops that join tensors along an axis, or cut one into pieces."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import _torch_private as private
from .._core.checks import check_axis
from .._core.dtype import BOOL, INT, NUMBER
from .._core.lod import lengths_to_offsets, lod_of, offsets_to_lengths, share_lod, with_lod
from .._core.op_table import UNKNOWN, Meta, op
from .peeking import can_peek

_JOINABLE = NUMBER | BOOL | {torch.int8}


def with_size(shape: Sequence[int], axis: int, *size: int) -> tuple[int, ...]:
    """`shape` with any number of sizes in place of the one at `axis`, which counts from the front."""
    return (*shape[:axis], *size, *shape[axis + 1 :])


def _common_shape(shapes: Sequence[Sequence[int]]) -> tuple[int, ...]:
    known = [set(column) - {-1} for column in zip(*shapes)]
    if len(set(map(len, shapes))) != 1 or any(len(found) > 1 for found in known):
        raise ValueError("The inputs' shapes don't match.")
    return tuple(found.pop() if found else -1 for found in known)


def _concat_rule(xs: Sequence[Meta], *, axis: int) -> Meta:
    first = xs[0]
    if axis is UNKNOWN:
        return first._replace(shape=(-1,) * len(first.shape))
    if not first.shape:
        raise ValueError("0-D tensors can't be concatenated.")
    xs = [x for x in xs if 0 not in x.shape] or xs
    axis = check_axis(axis, len(xs[0].shape))
    shape = _common_shape([with_size(x.shape, axis, -1) for x in xs])
    lengths = [x.shape[axis] for x in xs]
    return first._replace(shape=with_size(shape, axis, -1 if -1 in lengths else sum(lengths)))


@op(
    "concat",
    "X* -> Out",
    dtypes=_JOINABLE,
    attr_slots={"axis": "AxisTensor"},
    infer=_concat_rule,
    passes_lod=True,
)
def concat(xs: Sequence[Tensor], *, axis: int = 0) -> Tensor:
    try:
        out = torch.cat(list(xs), axis)
    except RuntimeError:  # An empty input may have any shape.
        out = torch.cat([x for x in xs if x.numel()] or list(xs), axis)
    if not lod_of(xs[0]):
        return out
    if axis % out.ndim == 0 and all(len(lod_of(x)) == len(lod_of(xs[0])) for x in xs):
        levels = zip(*(offsets_to_lengths(lod_of(x)) for x in xs))
        return with_lod(out, lengths_to_offsets([[n for part in level for n in part] for level in levels]))
    share_lod([xs], [out])
    return out


def _section_sizes(total: int, sections: Sequence[Any], num: int) -> list[int]:
    """The length of each piece, with -1 for those that only the run will tell."""
    if num > 0 or not sections:
        if num <= 0 or (total > 0 and total % num):
            raise ValueError(f"An axis of size {total} can't be split into {num} equal parts.")
        return [-1 if total < 0 else total // num] * num
    if list(sections).count(-1) > 1:
        raise ValueError(f"Only one of the sections {list(sections)} may be -1.")
    if total < 0 or UNKNOWN in sections:
        return [-1 if size is UNKNOWN else size for size in sections]
    lengths = [total - sum(sections) - 1 if size == -1 else size for size in sections]
    if sum(lengths) != total or min(lengths) < 0:
        raise ValueError(f"The sections {list(sections)} don't add up to the axis's size, {total}.")
    return lengths


def _split_rule(x: Meta, *, sections: Sequence[int], num: int, axis: int) -> list[Meta]:
    if axis is UNKNOWN:
        return [Meta((-1,) * len(x.shape), x.dtype)] * (num or len(sections))
    axis = check_axis(axis, len(x.shape))
    return [
        Meta(with_size(x.shape, axis, size), x.dtype, x.lod_level if axis else 0)
        for size in _section_sizes(x.shape[axis], sections, num)
    ]


@op(
    "split",
    "X -> Out*",
    kernels="split_with_num",
    dtypes=_JOINABLE | {torch.uint8},
    attr_slots={"axis": "AxisTensor", "sections": "SectionsTensorList*"},
    infer=_split_rule,
)
def split(x: Tensor, *, sections: Sequence[int] = (), num: int = 0, axis: int = 0) -> Any:
    sizes = _section_sizes(x.shape[axis], sections, num)
    if can_peek(x) and not private.in_transform():  # Tracers and transforms know the other form better.
        return list(torch.split_with_sizes_copy(x, sizes, axis))  # type: ignore[call-overload, func-returns-value]
    pieces = x.split_with_sizes(sizes, axis)
    return [piece.clone(memory_format=torch.contiguous_format) for piece in pieces]


def _stack_rule(xs: Sequence[Meta], *, axis: int) -> Meta:
    shape = list(_common_shape([x.shape for x in xs]))
    shape.insert(check_axis(axis, len(shape) + 1), len(xs))
    return Meta(tuple(shape), xs[0].dtype)


@op("stack", "X* -> Y", dtypes=NUMBER | INT | BOOL, infer=_stack_rule, passes_lod=True)
def stack(xs: Sequence[Tensor], *, axis: int = 0) -> Tensor:
    return torch.stack(list(xs), axis)


def _array_rule(x: Meta, *, axis: int, use_stack: bool) -> tuple[Meta, Meta]:
    shape = list(x.shape) or [-1] * (not use_stack)
    if use_stack:
        shape.insert(axis if axis >= 0 else len(shape) + 1 + axis, -1)
    elif -len(shape) <= axis < len(shape):
        shape[axis] = -1
    return Meta(tuple(shape), x.dtype), Meta((-1,), torch.int32)


@op("tensor_array_to_tensor", "X -> Out OutIndex", infer=_array_rule, own_lod=True)
def join_array(items: Any, *, axis: int = 0, use_stack: bool = False) -> tuple[Tensor, Tensor]:
    out = (torch.stack if use_stack else torch.cat)(items, axis)
    sizes = [x.shape[axis] if axis < x.ndim else 1 for x in items]
    return out, torch.tensor(sizes, dtype=torch.int32, device=out.device)


def _unbind_rule(x: Meta, *, axis: int, num: int = 0) -> list[Meta]:
    axis = check_axis(axis, len(x.shape))
    count = num or x.shape[axis]
    if count < 0 or x.shape[axis] not in (count, -1):
        raise ValueError(f"The number of results must be known, and be the size of axis {axis}.")
    return [Meta(with_size(x.shape, axis), x.dtype)] * count


@op("unbind", "X -> Out*", dtypes=NUMBER | BOOL, infer=_unbind_rule, view=True, passes_lod=True)
def unbind(x: Tensor, *, axis: int = 0) -> Any:
    return list(x.unbind(axis))


@op("unstack", "X -> Y*", infer=_unbind_rule, passes_lod=True)
def unstack(x: Tensor, *, axis: int = 0, num: int = 0) -> Any:
    if num and num != x.shape[axis]:
        raise ValueError(f"num is {num}, but axis {axis} has size {x.shape[axis]}.")
    return [piece.clone(memory_format=torch.contiguous_format) for piece in x.unbind(axis)]


def _columns(xs: Sequence[Tensor], start: int, length: int) -> list[Tensor]:
    start = check_axis(start, xs[0].shape[1], "start_index")
    return [x.narrow(1, start, x.shape[1] - start if length < 0 else length) for x in xs]


@op("partial_concat", "X* -> Out", dtypes=NUMBER)
def partial_concat(xs: Sequence[Tensor], *, start_index: int = 0, length: int = -1) -> Tensor:
    return torch.cat(_columns(xs, start_index, length), 1)


@op("partial_sum", "X* -> Out", dtypes=NUMBER)
def partial_sum(xs: Sequence[Tensor], *, start_index: int = 0, length: int = -1) -> Tensor:
    return torch.stack(_columns(xs, start_index, length)).sum(0, dtype=xs[0].dtype)
