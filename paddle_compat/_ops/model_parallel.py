"""Ops for layers whose weights are split among the ranks of a ring.

Every rank of the ring computes the same loss, so a value that all of them hold has one gradient, not one each.
"""

from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .._core.dtype import FLOAT, HALF, INT
from .._core.op_table import Meta, op
from .._core.ranks import rank as own_rank
from .._core.ranks import ring_ranks
from .collective import all_gather, reduced, with_adjoint
from .shape_rules import like_first

_parallel = partial(op, signature="X -> Out", ignores="use_model_parallel", infer=like_first, impure=True)


def _alias(x: Tensor) -> Tensor:
    return x.view_as(x)


@_parallel("c_identity", view=True)
def identity(x: Tensor, *, ring_id: int = 0) -> Tensor:
    """Where a value enters split layers: its gradient is the sum of the ranks' parts."""
    return with_adjoint(x, _alias, partial(reduced, ring_id=ring_id))


@_parallel("mp_allreduce_sum")
def sum_of_parts(x: Tensor, *, ring_id: int = 0) -> Tensor:
    return with_adjoint(x, partial(reduced, ring_id=ring_id), _alias)


def _own_columns(x: Tensor, ring_id: int) -> Tensor:
    members = ring_ranks(ring_id)
    if x.shape[-1] % len(members):
        raise ValueError(f"A last axis of size {x.shape[-1]} can't be split among {len(members)} ranks.")
    part = x.tensor_split(len(members), -1)[members.index(own_rank())]
    return part.clone(memory_format=torch.contiguous_format)


def _all_columns(x: Tensor, ring_id: int) -> Tensor:
    parts = all_gather(x.unsqueeze(0), ring_id=ring_id, nranks=len(ring_ranks(ring_id)))
    return torch.cat(parts.unbind(), -1)


def _check_place(ring_id: int, rank: int, nranks: int) -> None:
    members = ring_ranks(ring_id)
    if nranks != len(members) or members[rank : rank + 1] != (own_rank(),):
        raise ValueError(
            f"rank={rank} and nranks={nranks} don't describe rank {own_rank()} in the group {list(members)}."
        )


def _narrower(x: Meta, *, nranks: int = 1, **_: Any) -> Meta:
    return x._replace(shape=(*x.shape[:-1], -1 if x.shape[-1] < 0 else x.shape[-1] // nranks))


def _wider(x: Meta, *, nranks: int = 1, **_: Any) -> Meta:
    return x._replace(shape=(*x.shape[:-1], -1 if x.shape[-1] < 0 else x.shape[-1] * nranks))


@_parallel("c_split", infer=_narrower)
def split(x: Tensor, *, ring_id: int = 0, rank: int = 0, nranks: int = 1) -> Tensor:
    """This rank's part of the last axis."""
    _check_place(ring_id, rank, nranks)
    return with_adjoint(x, partial(_own_columns, ring_id=ring_id), partial(_all_columns, ring_id=ring_id))


@_parallel("c_concat", infer=_wider)
def concat(x: Tensor, *, ring_id: int = 0, rank: int = 0, nranks: int = 1) -> Tensor:
    """The ranks' parts, joined along the last axis."""
    _check_place(ring_id, rank, nranks)
    return with_adjoint(x, partial(_all_columns, ring_id=ring_id), partial(_own_columns, ring_id=ring_id))


@op(
    "c_embedding",
    "W Ids -> Out",
    dtypes={"Ids": INT},
    infer=lambda table, ids, **_: Meta((*ids.shape, table.shape[1]), table.dtype, ids.lod_level),
)
def embedding(table: Tensor, ids: Tensor, *, start_index: int = 0, vocab_size: int = -1) -> Tensor:
    """`table` is the rows from `start_index` on. The id of another rank's row gives zeros."""
    if vocab_size >= 0 and ids.is_cpu and ((ids < 0) | (ids >= vocab_size)).any():
        raise ValueError(f"The ids must be in [0, {vocab_size}), but they span [{ids.min()}, {ids.max()}].")
    rows = ids.long() - start_index
    foreign = (rows < 0) | (rows >= len(table))
    return F.embedding(rows.masked_fill(foreign, 0), table).masked_fill(foreign.unsqueeze(-1), 0)


class _SplitCrossEntropy(torch.autograd.Function):
    """Three numbers a row cross between the ranks, and only the softmax is kept for the backward pass."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, column: Tensor, counted: Tensor, ring_id: int) -> Any:
        x = logits.float() if logits.dtype in HALF else logits
        x = x - reduced(x.amax(-1, keepdim=True), ring_id, "max")
        is_own = (column >= 0) & (column < x.shape[-1])
        column = column.masked_fill(~is_own, 0)
        picked = x.gather(-1, column).masked_fill(~is_own, 0)
        total, picked = reduced(torch.stack([x.exp_().sum(-1, keepdim=True), picked]), ring_id)
        softmax = x.div_(total).to(logits.dtype)
        ctx.save_for_backward(softmax, column, is_own, counted)
        ctx.mark_non_differentiable(softmax)
        return softmax, (total.log() - picked).masked_fill(~counted, 0).to(logits.dtype)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, _: Tensor, grad: Tensor) -> Any:
        softmax, column, is_own, counted = ctx.saved_tensors
        slope = softmax.scatter_add(-1, column, -is_own.to(softmax.dtype))
        return slope.mul_(grad.masked_fill(~counted, 0)), None, None, None


@op(
    "c_softmax_with_cross_entropy",
    "Logits Label -> Softmax Loss",
    dtypes={"Logits": FLOAT, "Label": INT},
    infer=lambda x, label, **_: (x, x._replace(shape=(*x.shape[:-1], 1))),
    impure=True,
)
def softmax_with_cross_entropy(
    logits: Tensor,
    label: Tensor,
    *,
    ring_id: int = 0,
    rank: int = 0,
    nranks: int = 1,
    ignore_index: int = -100,
) -> Any:
    """Each rank has an equal run of the classes. A label is an index into all of them."""
    _check_place(ring_id, rank, nranks)
    label, width = label.long().reshape(*logits.shape[:-1], 1), logits.shape[-1]
    counted = label != ignore_index
    if label.is_cpu and (wrong := label[counted & ((label < 0) | (label >= width * nranks))]).numel():
        raise ValueError(f"A label must be in [0, {width * nranks}), or be ignore_index, not {wrong[0]}.")
    return _SplitCrossEntropy.apply(logits, label - rank * width, counted, ring_id)
