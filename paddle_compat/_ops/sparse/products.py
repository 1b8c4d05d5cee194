"""Matrix products and softmax over stored values."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from ..._core.op_table import Meta, op
from .structure import distinct, keys_of, merge, recounted


def _rule(indices: Meta, values: Meta, y: Meta, *, sizes: Sequence[int]) -> Meta:
    return y._replace(shape=(*sizes[:-1], y.shape[-1]))


def _columns(indices: Tensor) -> Tensor:
    """The indices without their rows: each value's matrix in the batch, and its column."""
    return torch.cat([indices[:-2], indices[-1:]])


@op("sparse_times_dense", "Indices Values Y -> Out", infer=_rule)
def times_dense(indices: Tensor, values: Tensor, y: Tensor, *, sizes: Sequence[int] = ()) -> Tensor:
    """Each row of the result is a weighted bag of the rows of `y`."""
    rows, order = keys_of(indices[:-1], sizes[:-1]).sort(stable=True)
    starts = torch.searchsorted(rows, torch.arange(math.prod(sizes[:-1]), device=rows.device))
    picks = keys_of(_columns(indices), y.shape[:-1])[order]
    out = F.embedding_bag(picks, y.flatten(0, -2), starts, mode="sum", per_sample_weights=values[order])
    return out.view(*sizes[:-1], y.shape[-1])


@op("sparse_times_sparse", "Indices Values YIndices YValues -> OutIndices OutValues", infer=recounted)
def times_sparse(
    indices: Tensor, values: Tensor, y_indices: Tensor, y_values: Tensor
) -> tuple[Tensor, Tensor]:
    keys = keys_of(torch.cat([_columns(indices).long(), y_indices[:-1].long()], 1))
    inner, (rows, order) = keys[: len(values)], keys[len(values) :].sort()
    starts = torch.searchsorted(rows, inner)
    counts = torch.searchsorted(rows, inner, right=True) - starts
    left = torch.repeat_interleave(counts)
    right = order[torch.arange(len(left), device=left.device) + (starts - counts.cumsum(0) + counts)[left]]
    pairs = torch.cat([indices[:-1, left], y_indices[-1:, right].to(indices.dtype)])
    return merge(pairs, values[left] * y_values[right])


@op(
    "sparse_sampled_product",
    "X Y Indices -> Out",
    infer=lambda x, y, indices: x._replace(shape=indices.shape[1:]),
)
def sampled_product(x: Tensor, y: Tensor, indices: Tensor) -> Tensor:
    """The elements of `x @ y` at these positions."""
    return torch.linalg.vecdot(x[tuple(indices[:-1].long())].conj(), y.mT[tuple(_columns(indices).long())])


@op("sparse_softmax_values", "Indices Values -> Out", infer=lambda indices, values, **_: values)
def softmax_values(indices: Tensor, values: Tensor, *, axis: int) -> Tensor:
    """Along a sparse axis. What isn't stored counts as minus infinity."""
    lines, places = distinct(torch.cat([indices[:axis], indices[axis + 1 :]]))
    spread = places.view(-1, *[1] * (values.ndim - 1)).expand_as(values)
    zeros = values.new_zeros(lines.shape[1], *values.shape[1:])
    peaks = zeros.scatter_reduce(0, spread, values.detach(), "amax", include_self=False)
    powers = torch.exp(values - peaks[places])
    return powers / zeros.index_add(0, places, powers)[places]
