"""Functions that move stored values to other positions."""

import builtins
import math
from collections.abc import Sequence
from typing import Any

from .. import tensor as T
from .._core.checks import check_axis
from .._core.tensor import Tensor
from ..tensor.sparsity import SparseTensor, sparse_operand

__all__ = ["reshape", "slice", "sum", "transpose"]


def _moved(x: SparseTensor, rows: Sequence[Tensor], values: Tensor, sizes: Sequence[int]) -> SparseTensor:
    indices = T.stack(list(rows)).astype(x._indices.dtype)
    return SparseTensor(indices, values, [*sizes, *values.shape[1:]])._merged(x._is_csr)


def transpose(x: Tensor, perm: Sequence[int], name: str | None = None) -> SparseTensor:
    """The sparse axes stay before the dense ones."""
    x, order = sparse_operand(x), [check_axis(axis, x.ndim) for axis in perm]
    count = x.sparse_dim()
    if sorted(order) != list(range(x.ndim)) or max(order[:count]) >= count:
        raise ValueError(
            f"perm must reorder {count} sparse axes and then {x.ndim - count} dense ones, not {list(perm)}."
        )
    rows, values = (
        T.unstack(x._indices),
        x._values.transpose([0, *(axis - count + 1 for axis in order[count:])]),
    )
    return _moved(
        x, [rows[axis] for axis in order[:count]], values, [x.shape[axis] for axis in order[:count]]
    )


def reshape(x: Tensor, shape: Sequence[int], name: str | None = None) -> SparseTensor:
    """A 0 keeps an axis's size, and a -1 takes what is left. Dense axes stay as they are."""
    x = sparse_operand(x)
    sizes = [x.shape[i] if size == 0 else size for i, size in enumerate(shape)]
    if sizes.count(-1) == 1:
        sizes[sizes.index(-1)] = math.prod(x.shape) // -math.prod(sizes)
    count = len(sizes) - x.dense_dim()
    if min(sizes) < 0 or math.prod(sizes) != math.prod(x.shape) or sizes[count:] != list(x._values.shape[1:]):
        raise ValueError(f"The shape {x.shape}, with {x.dense_dim()} dense axes, can't become {list(shape)}.")
    if x._is_csr and count not in (2, 3):
        raise ValueError(f"A CSR tensor has 2 or 3 axes, so it can't become {list(shape)}.")
    flat: Any = 0
    for row, size in zip(T.unstack(x._indices.astype("int64")), x.shape):
        flat = flat * size + row
    rows = [flat // math.prod(sizes[i + 1 : count]) % sizes[i] for i in range(count)]
    return _moved(x, rows, x._values, sizes[:count])


def slice(x: Tensor, axes: Any, starts: Any, ends: Any, name: str | None = None) -> SparseTensor:
    x = sparse_operand(x)
    rows, values, sizes = T.unstack(x._indices), x._values, x._sparse_sizes
    for axis, start, end in zip(*([int(n) for n in given] for given in (axes, starts, ends)), strict=True):
        axis = check_axis(axis, x.ndim)
        start, end, _ = builtins.slice(start, end).indices(x.shape[axis])
        if axis >= len(rows):
            values = T.slice(values, [axis - len(rows) + 1], [start], [end])
            continue
        inside = (rows[axis] >= start) & (rows[axis] < end)
        rows, values = [row[inside] for row in rows], values[inside]
        rows[axis], sizes[axis] = rows[axis] - start, max(end - start, 0)
    return _moved(x, rows, values, sizes)


def sum(
    x: Tensor,
    axis: int | Sequence[int] | None = None,
    dtype: Any = None,
    keepdim: bool = False,
    name: str | None = None,
) -> SparseTensor:
    """Over one axis or all. The result is sparse, so it keeps one sparse axis, and CSR keeps two."""
    x = sparse_operand(x)
    axes = [axis] if isinstance(axis, int) else list(axis or ())
    if len(axes) > 1:
        raise ValueError(f"axis must be one axis or None, not {axes}.")
    values, keepdim = x._values if dtype is None else x._values.astype(dtype), keepdim or x._is_csr
    if not axes:
        count = (2 if x._is_csr else x.ndim) if keepdim else 1
        total = values.sum().reshape([1])
        return SparseTensor(T.zeros([count, 1], x._indices.dtype), total, [1] * count, x._is_csr)
    rows, sizes, over = T.unstack(x._indices), x._sparse_sizes, check_axis(axes[0], x.ndim)
    if over >= len(rows):
        return x._with(values.sum(over - len(rows) + 1, keepdim=keepdim))
    if keepdim or len(rows) == 1:
        rows[over], sizes[over] = rows[over] * 0, 1
    else:
        del rows[over], sizes[over]
    return _moved(x, rows, values.astype(values[:0].sum().dtype), sizes)
