"""Sorting a tensor, and finding elements in it."""

from typing import Any

from .._core.checks import check_choice, check_dtype
from .._core.dtype import INT32_64
from .._core.state import state
from .._core.tensor import Tensor
from .._ops import ops
from ._arguments import integer
from ._keywords import with_out
from ._methods import method
from ._torch_orders import ValuesAndIndices

__all__ = [
    "argmax",
    "argmin",
    "argsort",
    "bucketize",
    "kthvalue",
    "mode",
    "msort",
    "searchsorted",
    "sort",
    "top_p_sampling",
    "topk",
]


def _extreme(find: Any, x: Tensor, axis: Any, keepdim: bool, dtype: Any) -> Tensor:
    if dtype is None:
        raise ValueError("dtype must be int32 or int64, not None.")
    return find(
        x,
        axis=0 if axis is None else integer(axis, "axis"),
        keepdims=keepdim and (axis is not None or state.level.zero_dim),
        flatten=axis is None,
        dtype=check_dtype(dtype, "the indices", INT32_64),
    )


@method
@with_out
def argmax(
    x: Tensor, axis: Any = None, keepdim: bool = False, dtype: Any = "int64", name: str | None = None
) -> Tensor:
    return _extreme(ops.arg_max, x, axis, keepdim, dtype)


@method
@with_out
def argmin(
    x: Tensor, axis: Any = None, keepdim: bool = False, dtype: Any = "int64", name: str | None = None
) -> Tensor:
    return _extreme(ops.arg_min, x, axis, keepdim, dtype)


@method
@with_out
def argsort(
    x: Tensor, axis: int = -1, descending: bool = False, stable: bool = False, name: str | None = None
) -> Tensor:
    """Equal elements keep their order, whatever `stable` says."""
    return ops.argsort(x, axis=axis, descending=descending)[1]


@method
@with_out
def sort(
    x: Tensor, axis: int = -1, descending: bool = False, stable: bool = False, name: str | None = None
) -> Tensor:
    """The values alone. `argsort` gives the indices."""
    return ops.argsort(x, axis=axis, descending=descending)[0]


@method
@with_out
def msort(input: Tensor) -> Tensor:
    return sort(input, 0)


@method
@with_out
def topk(
    x: Tensor,
    k: Any,
    axis: int | None = None,
    largest: bool = True,
    sorted: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    values, indices = ops.top_k_v2(x, k=k, axis=-1 if axis is None else axis, largest=largest, sorted=sorted)
    indices.stop_gradient = True
    return ValuesAndIndices(values, indices) if state.level.sizes_as_in_torch else (values, indices)


@method
@with_out
def kthvalue(
    x: Tensor, k: int, axis: int | None = None, keepdim: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The `k`th smallest element along an axis, counted from 1, and its index."""
    return ops.kthvalue(x, k=k, axis=-1 if axis is None else axis, keepdim=keepdim)


@method
@with_out
def mode(x: Tensor, axis: int = -1, keepdim: bool = False, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The commonest element along an axis, and its last index."""
    return ops.mode(x, axis=axis, keepdim=keepdim)


@method
def top_p_sampling(
    x: Tensor, ps: Tensor, threshold: Tensor | None = None, seed: int | None = None, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Draw from each row's likeliest entries, which add up to `ps`. Gives the probabilities and the indices."""
    return ops.top_p_sampling(x, ps, threshold, seed=-1 if seed is None else seed)


@with_out
def searchsorted(
    sorted_sequence: Tensor,
    values: Tensor,
    out_int32: bool = False,
    right: bool = False,
    name: str | None = None,
    *,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    check_choice(side, "side", (None, "left", "right"))
    if sorter is not None:
        sorted_sequence = ops.take_along_axis(sorted_sequence, sorter, Axis=-1)
    right = right or side == "right"
    return ops.searchsorted(sorted_sequence, values, out_int32=out_int32, right=right)


@method
@with_out
def bucketize(
    x: Tensor,
    sorted_sequence: Tensor,
    out_int32: bool = False,
    right: bool = False,
    name: str | None = None,
) -> Tensor:
    if sorted_sequence.ndim != 1:
        raise ValueError(f"sorted_sequence must have 1 dimension, not {sorted_sequence.ndim}.")
    return searchsorted(sorted_sequence, x, out_int32, right)
