"""A tensor's distinct values, and how often values occur."""

from collections.abc import Sequence
from typing import Any

from .._core.checks import check_dtype, check_type
from .._core.dtype import FLOAT32_64, INT32_64
from .._core.tensor import Tensor
from .._ops import ops
from ._arguments import INTEGER
from ._keywords import with_out
from ._methods import method

__all__ = ["bincount", "histogram", "histogram_bin_edges", "histogramdd", "unique", "unique_consecutive"]


def _unique_attrs(axis: int | None, dtype: Any, **wanted: bool) -> dict[str, Any]:
    for name, flag in wanted.items():
        check_type(flag, name, bool)
    check_type(axis, "axis", (*INTEGER, type(None)))
    return {"axis": [] if axis is None else [axis], "dtype": check_dtype(dtype, "the indices", INT32_64)}


def _chosen(values: Tensor, others: Sequence[Tensor], wanted: Sequence[bool]) -> Any:
    return (values, *(x for x, flag in zip(others, wanted) if flag)) if any(wanted) else values


@method
@with_out
def unique(
    x: Tensor,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: Any = "int64",
    sorted: bool = True,
    name: str | None = None,
) -> Any:
    """The distinct values in ascending order, whatever `sorted` says, then the results that are asked for."""
    wanted: dict[str, Any] = {
        "return_index": return_index,
        "return_inverse": return_inverse,
        "return_counts": return_counts,
    }
    values, *others = ops.unique(x, is_sorted=True, **wanted, **_unique_attrs(axis, dtype, **wanted))
    return _chosen(values, others, list(wanted.values()))


@method
@with_out
def unique_consecutive(
    x: Tensor,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: Any = "int64",
    name: str | None = None,
) -> Any:
    """The first of each run of equal values."""
    attrs = _unique_attrs(axis, dtype, return_inverse=return_inverse, return_counts=return_counts)
    values, *others = ops.unique_consecutive(x, **attrs)
    return _chosen(values, others, [return_inverse, return_counts])


@method
def bincount(x: Tensor, weights: Tensor | None = None, minlength: Any = 0, name: str | None = None) -> Tensor:
    check_type(x, "x", Tensor)
    check_dtype(x.dtype, "x", INT32_64)
    if not isinstance(minlength, Tensor) and minlength < 0:
        raise ValueError(f"minlength must not be negative, but is {minlength}.")
    return ops.bincount(x, weights, minlength=minlength)


@method
def histogram(
    input: Tensor,
    bins: int = 100,
    min: float = 0,
    max: float = 0,
    weight: Tensor | None = None,
    density: bool = False,
    name: str | None = None,
) -> Tensor:
    """Counts in equal bins from `min` to `max`, or over the data's range if those are equal."""
    return ops.histogram(input, weight, bins=bins, min=min, max=max, density=density)


@method
def histogram_bin_edges(
    input: Tensor, bins: int = 100, min: float = 0, max: float = 0, name: str | None = None
) -> Tensor:
    if max < min:
        raise ValueError("max must not be less than min.")
    return ops.histogram_bin_edges(input, bins=bins, min=min, max=max)


@method
def histogramdd(
    x: Tensor,
    bins: Any = 10,
    ranges: Sequence[float] | None = None,
    density: bool = False,
    weights: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, list[Tensor]]:
    """The counts of the points along `x`'s last axis, and the edges. `bins` holds counts, or tensors of edges."""
    check_dtype(x.dtype, "x", FLOAT32_64)
    bins = [bins] * x.shape[-1] if isinstance(bins, INTEGER) else list(bins)
    if isinstance(bins[0], Tensor):
        return ops.histogramdd(x, weights, bins, density=density)
    return ops.histogramdd(x, weights, bins=bins, ranges=ranges or (), density=density)
