"""Sparse tensors from their parts."""

from collections.abc import Sequence
from typing import Any

from .. import tensor as T
from .._core.dtype import VarType
from .._core.place import as_place
from .._core.tensor import Tensor
from .._ops import ops
from ..tensor.sparsity import SparseTensor, keeping_gradient

__all__ = ["sparse_coo_tensor", "sparse_csr_tensor"]


def _placed(data: Any, dtype: Any, place: Any) -> Tensor:
    dtype = None if dtype is False else dtype
    if not isinstance(data, Tensor):
        return T.to_tensor(data, dtype, place)
    if not data._is_variable and data.place != as_place(place):
        data = data.to(as_place(place))
    return data if dtype is None else data.astype(dtype)


def _positions(data: Any, place: Any, name: str, ndim: int) -> Tensor:
    positions = _placed(data, None, place)
    if positions.dtype not in (VarType.INT16, VarType.INT32, VarType.INT64):
        raise TypeError(f"{name} must hold int16, int32 or int64, not {positions.dtype!r}.")
    if positions.ndim != ndim:
        raise ValueError(f"{name} must have {ndim} dimensions, not {positions.ndim}.")
    return positions


def _assembled(
    indices: Tensor, values: Tensor, shape: Sequence[int | None] | None, stop_gradient: bool
) -> SparseTensor:
    if indices._is_variable:
        return SparseTensor(indices, values, [-1 if size is None else size for size in shape or ()])
    axes, count = indices.shape
    if values.shape[:1] != [count]:
        raise ValueError(f"There are {count} positions, but values has shape {list(values.shape)}.")
    least = (indices.astype("int64").max(1) + 1).tolist() if count else [0] * axes
    sizes = [*least, *values.shape[1:]] if shape is None else [int(size or 0) for size in shape]
    if values.ndim == 1 and sizes[axes:] == [1]:  # One channel's values may come without their axis.
        values = values.unsqueeze(1)
    fits = all(need <= size for need, size in zip(least, sizes)) and not (count and indices.min() < 0)
    if not fits or len(sizes) != axes + values.ndim - 1:
        raise ValueError(
            f"The shape {sizes} doesn't hold indices from 0 to {least} with values of shape {list(values.shape[1:])}."
        )
    sizes[axes:] = values.shape[1:]  # As in Paddle's kernels, the values decide the dense axes.
    values.stop_gradient = stop_gradient
    return keeping_gradient(SparseTensor(indices, values, sizes))


def sparse_coo_tensor(
    indices: Any,
    values: Any,
    shape: Sequence[int | None] | None = None,
    dtype: Any = None,
    place: Any = None,
    stop_gradient: bool = True,
) -> SparseTensor:
    """`indices` has a row for each sparse axis. Without `shape`, it is the least that holds them."""
    return _assembled(
        _positions(indices, place, "indices", 2), _placed(values, dtype, place), shape, stop_gradient
    )


def sparse_csr_tensor(
    crows: Any,
    cols: Any,
    values: Any,
    shape: Sequence[int] | None = None,
    dtype: Any = None,
    place: Any = None,
    stop_gradient: bool = True,
) -> SparseTensor:
    """A matrix, or a batch of them whose row offsets follow each other, each from 0."""
    crows, cols = _positions(crows, place, "crows", 1), _positions(cols, place, "cols", 1)
    if shape is None:
        batch = 1 + int((crows[1:] < crows[:-1]).sum())
        shape = [batch, crows.shape[0] // batch - 1, int(cols.max()) + 1][batch == 1 :]
    if len(shape) not in (2, 3):
        raise ValueError(f"A CSR tensor has 2 or 3 axes, but the shape is {list(shape)}.")
    needed = (shape[-2] + 1) * (shape[0] if len(shape) == 3 else 1)
    if crows.shape[0] != needed or crows[0] != 0:
        raise ValueError(f"For the shape {list(shape)}, crows must have {needed} offsets and start with 0.")
    indices = ops.sparse_expand_rows(crows, cols, sizes=shape)
    out = _assembled(indices, _placed(values, dtype, place), shape, stop_gradient)
    out._is_csr = True
    return out
