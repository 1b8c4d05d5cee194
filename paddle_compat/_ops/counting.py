"""Ops that find a tensor's distinct values, and count them."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._core.checks import check_axis
from .._core.dtype import INT32_64, REAL, torch_dtype
from .._core.op_table import Meta, op
from .joining import with_size
from .picking import masked
from .reshaping import element_count


def _index_type(dtype: int) -> torch.dtype:
    return torch.int32 if torch_dtype(dtype) is torch.int32 else torch.int64


def _distinct_rule(x: Meta, *, dtype: int, axis: Sequence[int] = (), **_: Any) -> tuple[Meta, Meta, Meta]:
    """The values, the inverse, and a number for each value."""
    shape, length = (-1,), element_count(x.shape)
    if axis and x.shape:
        along = check_axis(axis[0], len(x.shape))
        shape, length = with_size(x.shape, along, -1), x.shape[along]  # type: ignore[assignment]
    return Meta(shape, x.dtype), Meta((length,), _index_type(dtype)), Meta((-1,), _index_type(dtype))


def _unique_rule(x: Meta, **attrs: Any) -> tuple[Meta, ...]:
    values, inverse, counts = _distinct_rule(x, **attrs)
    return values, counts, inverse, counts


def _first_positions(inverse: Tensor, count: int) -> Tensor:
    positions = torch.arange(len(inverse), device=inverse.device)
    return positions.new_zeros(count).scatter_reduce_(0, inverse, positions, "amin", include_self=False)


@op(
    "unique",
    "X -> Out Indices? Index? Counts?",
    dtypes=REAL,
    infer=_unique_rule,
    kernels={"unique": {"is_sorted": True}},
    differentiable=False,
    passes_lod=True,
)
def unique(
    x: Tensor,
    *,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: Sequence[int] = (),
    dtype: int = 3,
    is_sorted: bool = False,
) -> Any:
    along = axis[0] if axis and x.ndim else None
    if is_sorted and not (return_index or return_inverse or return_counts):
        return torch.unique(x, dim=along), None, None, None
    values, inverse, counts = torch.unique(x, dim=along, return_inverse=True, return_counts=True)
    inverse = inverse.flatten()
    first = _first_positions(inverse, len(counts))
    if not is_sorted:  # In order of appearance.
        first, order = first.sort()
        values, inverse, counts = (
            values.index_select(along or 0, order),
            order.argsort()[inverse],
            counts[order],
        )
    return values, *(numbers.to(_index_type(dtype)) for numbers in (first, inverse, counts))


@op(
    "unique_with_counts",
    "X -> Out Index Count",
    dtypes=REAL,
    infer=_distinct_rule,
    differentiable=False,
    passes_lod=True,
)
def unique_with_counts(x: Tensor, *, dtype: int = 2) -> Any:
    values, _, inverse, counts = unique(x, dtype=dtype)
    return values, inverse, counts


@op(
    "unique_consecutive",
    "X -> Out Index? Counts?",
    dtypes=REAL,
    ignores="return_inverse return_counts",
    infer=_distinct_rule,
    differentiable=False,
    passes_lod=True,
)
def unique_consecutive(x: Tensor, *, axis: Sequence[int] = (), dtype: int = 3) -> Any:
    along = axis[0] if axis and x.ndim else None
    values, inverse, counts = x.unique_consecutive(return_inverse=True, return_counts=True, dim=along)
    return values, inverse.flatten().to(_index_type(dtype)), counts.to(_index_type(dtype))


def _count_type(weights: Any) -> torch.dtype:
    if weights is None:
        return torch.int64
    return torch.float32 if weights.dtype is torch.float32 else torch.float64


def _bincount_rule(x: Meta, weights: Meta | None, **_: Any) -> Meta:
    if len(x.shape) != 1 or (weights and weights.shape != x.shape and -1 not in x.shape + weights.shape):
        raise ValueError("x must be a vector, and weights must have its shape.")
    return Meta((-1,), _count_type(weights))


@op(
    "bincount",
    "X Weights? -> Out",
    dtypes={"X": INT32_64, "Weights": REAL},
    infer=_bincount_rule,
    differentiable=False,
)
def bincount(x: Tensor, weights: Tensor | None, *, minlength: int = 0) -> Tensor:
    return torch.bincount(x, None if weights is None else weights.detach(), minlength).to(
        _count_type(weights)
    )


def _histogram_rule(
    x: Meta, weight: Meta | None, *, bins: int, min: float, max: float, density: bool
) -> Meta:
    if bins < 1 or max < min:
        raise ValueError("bins must be at least 1, and max must not be less than min.")
    return Meta((bins,), torch.float32 if density or weight else torch.int64)


def _range(x: Tensor, low: float, high: float) -> tuple[float, float]:
    """The outer edges of the bins. Equal limits mean those of the data."""
    if low == high and x.numel():
        low, high = x.min().item(), x.max().item()
    if not -torch.inf < low <= high < torch.inf:
        raise ValueError(f"The range [{low}, {high}] must be finite, and in order.")
    return (low - 1, high + 1) if low == high else (low, high)


@op("histogram", "X Weight? -> Out", dtypes=REAL, infer=_histogram_rule, differentiable=False)
def histogram(
    x: Tensor,
    weight: Tensor | None,
    *,
    bins: int = 100,
    min: float = 0,
    max: float = 0,
    density: bool = False,
) -> Tensor:
    if bins < 1 or max < min:
        raise ValueError("bins must be at least 1, and max must not be less than min.")
    low, high = _range(x, min, max)
    inside = (x >= low) & (x <= high)
    values = masked(x, inside) if x.is_floating_point() else masked(x, inside).double()
    places = ((values - low) * bins / (high - low)).long().clamp(max=bins - 1)
    counts = torch.bincount(places, None if weight is None else weight.detach()[inside], bins)
    if density:
        return (counts / counts.sum() * bins / (high - low)).float()
    return counts if weight is None else counts.float()


@op(
    "histogram_bin_edges",
    "X -> Out",
    infer=lambda x, *, bins, **_: Meta((bins + 1,), torch.float32),
    differentiable=False,
)
def histogram_bin_edges(x: Tensor, *, bins: int = 100, min: float = 0, max: float = 0) -> Tensor:
    if min == max == 0:
        min, max = x.min().item(), x.max().item()
    margin = 0.5 * (min == max)
    return torch.linspace(min - margin, max + margin, bins + 1, dtype=torch.float32, device=x.device)


def _histogramdd_rule(x: Meta, weights: Any, edges: Any, *, bins: Sequence[int], **_: Any) -> Any:
    counts = [e.shape[0] - 1 if e.shape[0] > 0 else -1 for e in edges] if edges else bins
    return Meta(tuple(counts), x.dtype), [Meta((n + 1 if n > 0 else -1,), x.dtype) for n in counts]


@op("histogramdd", "X Weights? Edges*? -> Out OutEdges*", infer=_histogramdd_rule, differentiable=False)
def histogramdd(
    x: Tensor,
    weights: Tensor | None,
    edges: Sequence[Tensor] | None,
    *,
    bins: Sequence[int] = (),
    ranges: Sequence[float] = (),
    density: bool = False,
) -> Any:
    points, weight = x.detach().cpu(), None if weights is None else weights.detach().to("cpu", x.dtype)
    if edges:
        found = torch.histogramdd(
            points, [e.to("cpu", x.dtype) for e in edges], weight=weight, density=density
        )
    else:
        found = torch.histogramdd(
            points, list(bins), range=list(ranges) or None, weight=weight, density=density
        )
    return found.hist.to(x.device), [edge.to(x.device) for edge in found.bin_edges]
