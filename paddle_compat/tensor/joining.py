"""Joining tensors along an axis, and cutting one into pieces."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

from .._core.checks import check_axis, check_type
from .._core.dtype import VarType
from .._core.errors import ArgumentTypeError
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.variable import is_variable
from .._ops import ops
from ._arguments import INTEGER, integer, view_by_level
from ._keywords import with_out
from ._methods import method
from .reshaping import atleast_1d, atleast_2d, atleast_3d, reshape

__all__ = [
    "block_diag",
    "chunk",
    "column_stack",
    "concat",
    "dsplit",
    "dstack",
    "hsplit",
    "hstack",
    "row_stack",
    "split",
    "stack",
    "tensor_array_to_tensor",
    "tensor_split",
    "unbind",
    "unstack",
    "vsplit",
    "vstack",
]


def _joined(x: Any, axis: Any, stacked: bool) -> Tensor:
    items = [x] if is_variable(x) and (not stacked or x.type is VarType.LOD_TENSOR_ARRAY) else x
    check_type(items, "x", (list, tuple))
    if not items:
        raise ValueError("x must hold at least one tensor.")
    for item in items:
        if type(item) is type(items[0]) is Tensor and item._t.dtype is items[0]._t.dtype:
            continue
        check_type(item, "Each item of x", Tensor)
        if item.dtype is not items[0].dtype and 0 not in (*item.shape, *items[0].shape):
            raise ArgumentTypeError(
                f"The tensors must have one dtype, not {items[0].dtype} and {item.dtype}."
            )
    if items[0].type is VarType.LOD_TENSOR_ARRAY:
        assert len(items) == 1, "A tensor array must be the only item of x."
        return ops.tensor_array_to_tensor(items[0], axis=axis, use_stack=stacked)[0]
    return (ops.stack if stacked else ops.concat)(items, axis=integer(axis, "axis"))


@method
@with_out
def concat(x: Sequence[Tensor], axis: Any = 0, name: str | None = None) -> Tensor:
    return _joined(x, axis, False)


@method
@with_out
def stack(x: Sequence[Tensor], axis: int = 0, name: str | None = None) -> Tensor:
    return _joined(x, axis or 0, True)


def tensor_array_to_tensor(
    input: Any, axis: int = 1, use_stack: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """A tensor array's items joined, and each one's size along `axis`."""
    check_type(input, "input", (list, Tensor))
    if is_variable(input):
        return ops.tensor_array_to_tensor(input, axis=axis, use_stack=use_stack)
    out = _joined(input, axis, use_stack)
    sizes = [x.shape[axis] if axis < x.ndim else 1 for x in input]
    return out, ops.assign_value(shape=[len(sizes)], values=sizes, dtype=VarType.INT32)


def hstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    items = [atleast_1d(item) for item in x]
    return concat(items, 0 if items and items[0].ndim == 1 else 1)


def vstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    return concat([atleast_2d(item) for item in x], 0)


def row_stack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    return vstack(x)


def dstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    return concat([atleast_3d(item) for item in x], 2)


def column_stack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    return concat([reshape(item, [-1, 1]) if item.ndim < 2 else item for item in x], 1)


@method
def block_diag(inputs: Sequence[Tensor], name: str | None = None) -> Tensor:
    """A matrix with the inputs along its diagonal, and zeros elsewhere."""
    blocks = [atleast_2d(x) for x in inputs]
    if any(block.ndim > 2 for block in blocks):
        raise ValueError("The inputs of block_diag must have at most 2 dimensions.")
    edges = [0, *accumulate(block.shape[1] for block in blocks)]
    return concat(
        [ops.pad(b, paddings=[0, 0, m, edges[-1] - n]) for b, (m, n) in zip(blocks, pairwise(edges))]
    )


@method
@with_out
def split(x: Tensor, num_or_sections: Any, axis: Any = 0, name: str | None = None) -> list[Tensor]:
    """Copies of equal parts, if given their number, or of parts with the given sizes, of which one may be -1."""
    axis = integer(axis, "axis")
    if isinstance(num_or_sections, INTEGER):
        return ops.split(x, num=int(num_or_sections), axis=axis)
    check_type(num_or_sections, "num_or_sections", (int, list, tuple))
    return ops.split(x, sections=num_or_sections, axis=axis)


@method
@with_out
def chunk(x: Tensor, chunks: int, axis: Any = 0, name: str | None = None) -> list[Tensor]:
    return split(x, chunks, axis)


@method
@with_out
def tensor_split(x: Tensor, num_or_indices: Any, axis: int = 0, name: str | None = None) -> list[Tensor]:
    """Parts whose sizes differ by at most 1, if given their number, or the parts between some indices."""
    if x.ndim == 0:
        raise ValueError("A 0-D tensor can't be split.")
    axis = check_axis(axis, x.ndim)
    if isinstance(num_or_indices, INTEGER):
        if num_or_indices <= 0 or x.shape[axis] < 0:
            raise ValueError("The number of parts must be positive, and the axis's size known.")
        size, longer = divmod(x.shape[axis], int(num_or_indices))
        return split(x, [size + (i < longer) for i in range(num_or_indices)], axis)
    check_type(num_or_indices, "num_or_indices", (int, list, tuple))
    edges = pairwise([0, *num_or_indices, 2**31 - 1])
    return [view_by_level(ops.slice(x, axes=[axis], starts=[m], ends=[n])) for m, n in edges]


@method
def vsplit(x: Tensor, num_or_sections: Any, name: str | None = None) -> list[Tensor]:
    """Split the rows. A list holds the parts' sizes, but from level 3.3 the indices to cut at."""
    if x.ndim < 2:
        raise ValueError(f"vsplit needs at least 2 dimensions, not {x.ndim}.")
    return (tensor_split if state.level.vsplit_takes_indices else split)(x, num_or_sections, 0)


@method
def hsplit(x: Tensor, num_or_indices: Any, name: str | None = None) -> list[Tensor]:
    return tensor_split(x, num_or_indices, 1 if x.ndim > 1 else 0)


@method
def dsplit(x: Tensor, num_or_indices: Any, name: str | None = None) -> list[Tensor]:
    return tensor_split(x, num_or_indices, 2)


@method
@with_out
def unbind(input: Tensor, axis: int = 0) -> list[Tensor]:
    check_type(axis, "axis", INTEGER)
    return [view_by_level(piece) for piece in ops.unbind(input, axis=axis)]


@method
def unstack(x: Tensor, axis: int = 0, num: int | None = None) -> list[Tensor]:
    return ops.unstack(x, axis=check_axis(axis, x.ndim), num=num or max(x.shape[axis], 0))
