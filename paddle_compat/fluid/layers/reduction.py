"""Reductions and searches. A full reduction has shape `[1]`."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch

from ... import tensor
from ..._core.checks import check_dtype
from ..._core.tensor import Tensor
from ..._ops import ops
from ..legacy import legacy
from ._families import FLOATS, INDICES, REALS, expect, into, named

__all__ = """argmax argmin argsort cumsum has_inf has_nan is_empty isfinite logsumexp mean nonzero reduce_all
    reduce_any reduce_max reduce_mean reduce_min reduce_prod reduce_sum topk unique unique_with_counts
    where""".split()


def _reduction(type: str, dtypes: Collection[torch.dtype] = REALS) -> Callable[..., Tensor]:
    def layer(
        input: Tensor, dim: int | Sequence[int] | None = None, keep_dim: bool = False, name: str | None = None
    ) -> Tensor:
        expect(dtypes, input=input)
        axes = [] if dim is None else list(dim) if isinstance(dim, list | tuple | range) else [dim]
        if any(isinstance(axis, str | float) for axis in axes):
            raise TypeError(f"dim must be an int or a list of ints, not {dim!r}.")
        return getattr(ops, type)(input, dim=axes or [0], keep_dim=keep_dim, reduce_all=not axes)

    return named(type, layer)


reduce_sum, reduce_mean, reduce_prod = map(_reduction, ("reduce_sum", "reduce_mean", "reduce_prod"))
reduce_max, reduce_min = map(_reduction, ("reduce_max", "reduce_min"))
reduce_all, reduce_any = _reduction("reduce_all", {torch.bool}), _reduction("reduce_any", {torch.bool})


@legacy
def mean(x: Tensor, name: str | None = None) -> Tensor:
    expect(FLOATS, x=x)
    return ops.mean(x)


@legacy
def logsumexp(
    x: Tensor,
    dim: int | Sequence[int] | None = None,
    keepdim: bool = False,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    return into(out, tensor.logsumexp(x, dim, keepdim))


@legacy
def cumsum(
    x: Tensor, axis: int | None = None, exclusive: bool | None = None, reverse: bool | None = None
) -> Tensor:
    """Along the last axis by default."""
    return ops.cumsum(x, axis=-1 if axis is None else axis, exclusive=bool(exclusive), reverse=bool(reverse))


@legacy
def isfinite(x: Tensor) -> Tensor:
    """Whether every element is finite."""
    expect(REALS - {torch.float16}, x=x)
    return ops.isfinite(x)


@legacy
def has_inf(x: Tensor) -> Tensor:
    return ops.isinf(x)


@legacy
def has_nan(x: Tensor) -> Tensor:
    return ops.isnan(x)


@legacy
def is_empty(x: Tensor, name: str | Tensor | None = None, cond: Tensor | None = None) -> Tensor:
    """The second argument may be `cond`, as it was in 1.x."""
    if isinstance(name, Tensor):
        name, cond = None, name
    return into(cond, tensor.is_empty(x, name))


@legacy
def argmax(x: Tensor, axis: int = 0) -> Tensor:
    return tensor.argmax(x, axis)


@legacy
def argmin(x: Tensor, axis: int = 0) -> Tensor:
    return tensor.argmin(x, axis)


@legacy
def argsort(
    input: Tensor, axis: int = -1, descending: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """The sorted values, and their indices."""
    return ops.argsort(input, axis=axis, descending=descending)


@legacy
def topk(input: Tensor, k: int | Tensor, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The largest values along the last axis, without a gradient, and their indices."""
    values, indices = ops.top_k(input, k=k)
    values.stop_gradient = True
    return values, indices


@legacy
def where(condition: Tensor) -> Tensor:
    """A row of coordinates for each true element."""
    return ops.where_index(condition)


@legacy
def nonzero(input: Tensor, as_tuple: bool = False) -> Any:
    return tensor.nonzero(input, as_tuple)


def _index_dtype(x: Tensor, dtype: Any) -> Any:
    expect(REALS - {torch.float16}, x=x)
    return check_dtype(dtype, "the index", INDICES)


@legacy
def unique(x: Tensor, dtype: Any = "int32") -> tuple[Tensor, Tensor]:
    """The distinct values in order of first appearance, and each element's place among them."""
    out, _, index, _ = ops.unique(x, dtype=_index_dtype(x, dtype))
    return out, index


@legacy
def unique_with_counts(x: Tensor, dtype: Any = "int32") -> tuple[Tensor, Tensor, Tensor]:
    if dtype not in ("int32", "int64"):
        raise TypeError(f"dtype must be 'int32' or 'int64', not {dtype!r}.")
    index_dtype = _index_dtype(x, dtype)
    if x.ndim != 1:
        raise ValueError(f"x must have 1 dimension, not {x.ndim}.")
    return ops.unique_with_counts(x, dtype=index_dtype)
