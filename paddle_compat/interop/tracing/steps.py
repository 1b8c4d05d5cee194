"""Forms of the ops behind `DynamicRNN`. A rank table lists the sequences, longest first, as (index, length) rows."""

import math

import torch
from torch import Tensor

from ..._core.lod import lod_of
from .arrays import Array, Packed, fixed_sizes, join_array
from .forms import Unconvertible, form, lengths_of, padded_rows, size_from, under, unpadded_rows
from .markers import FREE


def _without_lod(x: Tensor) -> Tensor:
    if lod_of(x):
        raise Unconvertible("a static input or a memory of its DynamicRNN has LoD")
    return x


@form("lod_rank_table")
def lod_rank_table(x: Tensor, *, level: int) -> Tensor:
    lengths, order = lengths_of(x).sort(descending=True, stable=True)
    return torch.stack([order, lengths], 1)


@form("max_sequence_len")
def max_sequence_len(table: Tensor) -> Tensor:
    return table[:1, 1]


@form("lod_tensor_to_array")
def lod_tensor_to_array(x: Tensor, table: Tensor) -> Packed:
    padded, live = (part[table[:, 0]].transpose(0, 1) for part in padded_rows(x, lengths_of(x)))
    counts = live.sum(1, keepdim=True)
    columns = [counts * math.prod(x.shape[1:]), counts, *(torch.full_like(counts, n) for n in x.shape[1:])]
    return Packed(padded[live].reshape(-1), torch.cat(columns, 1), [FREE, *fixed_sizes(x.shape[1:])])


@form("array_to_lod_tensor")
def array_to_lod_tensor(array: Array, table: Tensor) -> Tensor:
    if not isinstance(array, Packed):
        raise Unconvertible("no loop fills its list")
    whole, counts = join_array(array, axis=0, use_stack=False)
    ranks = table[:, 0].argsort()
    rows = (counts.long().cumsum(0) - counts) + ranks[:, None]
    lengths = table[ranks, 1]
    return under(whole[unpadded_rows(rows, lengths, whole.shape[0])], lengths)


@form("shrink_rnn_memory")
def shrink_rnn_memory(x: Tensor, step: Tensor, table: Tensor) -> Tensor:
    return _without_lod(x).index_select(0, torch.arange(size_from((table[:, 1] > step).sum())))


@form("reorder_lod_tensor_by_rank")
def reorder_lod_tensor_by_rank(x: Tensor, table: Tensor) -> Tensor:
    return _without_lod(x)[table[:, 0]]
