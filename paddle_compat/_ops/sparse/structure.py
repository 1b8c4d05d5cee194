"""Converting, merging and searching stored values. Only `sparse_to_dense` makes something of the dense size."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..._core.op_table import Meta, op


def keys_of(indices: Tensor, sizes: Sequence[int] | None = None) -> Tensor:
    """Each position as one number, in row-major order."""
    if sizes is None:
        sizes = (indices.amax(1) + 1).tolist() if indices.numel() else [1] * len(indices)
    if math.prod(sizes) >= 2**63:
        raise ValueError(f"A sparse tensor of shape {list(sizes)} has more than 2^63 positions.")
    keys, *rows = indices.long().unbind() or [indices.new_zeros(indices.shape[1], dtype=torch.int64)]
    for row, size in zip(rows, sizes[1:]):
        keys = row.add(keys, alpha=size)
    return keys


def distinct(indices: Tensor) -> tuple[Tensor, Tensor]:
    """The sorted positions without repeats, and where each given one is among them."""
    keys, places = torch.unique(keys_of(indices), return_inverse=True)
    some = places.new_empty(len(keys)).scatter_(0, places, torch.arange(len(places), device=places.device))
    return indices[:, some], places


def found(keys: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor]:
    """The places in `wanted` of those that are among `keys`, and their places there."""
    if not len(keys):
        return keys, keys
    ordered, order = keys.sort()
    places = torch.searchsorted(ordered, wanted).clamp_(max=len(keys) - 1)
    hits = (ordered[places] == wanted).nonzero()[:, 0]
    return hits, order[places[hits]]


def recounted(indices: Meta, values: Meta, *_: Any, **__: Any) -> tuple[Meta, Meta]:
    return indices._replace(shape=(indices.shape[0], -1)), values._replace(shape=(-1, *values.shape[1:]))


def _from_dense_rule(x: Meta, *, sparse_dim: int) -> tuple[Meta, Meta]:
    return Meta((sparse_dim, -1), torch.int64), x._replace(shape=(-1, *x.shape[sparse_dim:]))


@op("sparse_from_dense", "X -> Indices Values", infer=_from_dense_rule)
def from_dense(x: Tensor, *, sparse_dim: int) -> tuple[Tensor, Tensor]:
    kept = x != 0
    indices = (kept.flatten(sparse_dim).any(-1) if sparse_dim < x.ndim else kept).nonzero().T
    return indices.contiguous(), x[tuple(indices)]


def _to_dense_rule(indices: Meta, values: Meta, *, sizes: Sequence[int]) -> Meta:
    return Meta((*sizes, *values.shape[1:]), values.dtype)


@op("sparse_to_dense", "Indices Values -> Out", infer=_to_dense_rule)
def to_dense(indices: Tensor, values: Tensor, *, sizes: Sequence[int] = ()) -> Tensor:
    """`sizes` are those of the sparse axes. A size of -1 is the least that holds the indices.

    As in Paddle, a repeated position keeps one of its values.
    """
    sizes = [size if size >= 0 else int(row.max()) + 1 for size, row in zip(sizes, indices)]
    out = values.new_zeros(math.prod(sizes), *values.shape[1:]).index_copy_(
        0, keys_of(indices, sizes), values
    )
    return out.view(*sizes, *values.shape[1:])


@op("sparse_merge", "Indices Values -> OutIndices OutValues", infer=recounted)
def merge(indices: Tensor, values: Tensor) -> tuple[Tensor, Tensor]:
    """Sort the positions, and add up the values of a repeated one."""
    positions, places = distinct(indices)
    return positions, values.new_zeros(positions.shape[1], *values.shape[1:]).index_add_(0, places, values)


def _lookup_rule(indices: Meta, values: Meta, wanted: Meta) -> Meta:
    return values._replace(shape=(wanted.shape[1], *values.shape[1:]))


@op("sparse_lookup", "Indices Values Wanted -> Out", infer=_lookup_rule)
def lookup(indices: Tensor, values: Tensor, wanted: Tensor) -> Tensor:
    """The values at other positions, or zeros where none is stored. `indices` has no repeats."""
    keys = keys_of(torch.cat([indices.long(), wanted.long()], 1))
    hits, places = found(*keys.split([indices.shape[1], wanted.shape[1]]))
    return values.new_zeros(wanted.shape[1], *values.shape[1:]).index_copy_(0, hits, values[places])


@op(
    "sparse_compress_rows",
    "Indices -> Out",
    infer=lambda indices, **_: indices._replace(shape=(-1,)),
    differentiable=False,
)
def compress_rows(indices: Tensor, *, sizes: Sequence[int] = ()) -> Tensor:
    """CSR's row offsets. In a batch, those of each matrix start from 0."""
    counts = torch.bincount(keys_of(indices[:-1], sizes[:-1]), minlength=math.prod(sizes[:-1]))
    ends = counts.view(math.prod(sizes[:-2]), sizes[-2]).cumsum(1)
    return torch.nn.functional.pad(ends, (1, 0)).flatten().to(indices.dtype)


def _expand_rule(offsets: Meta, columns: Meta, *, sizes: Sequence[int]) -> Meta:
    return columns._replace(shape=(len(sizes), *columns.shape))


@op("sparse_expand_rows", "Crows Cols -> Indices", infer=_expand_rule, differentiable=False)
def expand_rows(offsets: Tensor, columns: Tensor, *, sizes: Sequence[int] = ()) -> Tensor:
    counts = offsets.view(-1, sizes[-2] + 1).diff().flatten()
    if (counts < 0).any() or counts.sum() != len(columns):
        raise ValueError(f"crows must rise from 0, and count all {len(columns)} values.")
    rows = torch.repeat_interleave(counts).to(columns.dtype)
    return torch.stack([rows // sizes[-2], rows % sizes[-2], columns][-len(sizes) :])
