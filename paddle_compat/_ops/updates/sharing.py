"""Ops of a parameter-server program, whose workers make each update together."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ..._core.op_table import Meta, op
from ..._core.ranks import rank, world_size
from ..shape_rules import like_first

#: For each program, what takes the values that its update needs.
SENDERS: list[Callable[[Sequence[Tensor]], None]] = []


@op("send_to_update", "X* ->", differentiable=False, impure=True)
def send_to_update(xs: Sequence[Tensor], *, index: int) -> None:
    SENDERS[index](xs)


def _sparse(rows: Tensor, values: Tensor, height: int) -> Tensor:
    return torch.sparse_coo_tensor(rows[None], values, (height, values.shape[1]), check_invariants=False)


def _table_rule(ids: Meta, grad: Meta, *, height: int, **_: object) -> Meta:
    return Meta((height, grad.shape[-1]), grad.dtype)


@op("rows_gradient", "Ids Grad -> Out", infer=_table_rule, differentiable=False)
def rows_gradient(ids: Tensor, grad: Tensor, *, height: int, padding_idx: int = -1) -> Tensor:
    """A lookup's sparse gradient, made without the table."""
    rows, values = ids.reshape(-1).long(), grad.reshape(-1, grad.shape[-1])
    return _sparse(rows[rows != padding_idx], values[rows != padding_idx], height)


@op("own_rows", "X -> Out", infer=like_first, differentiable=False)
def own_rows(x: Tensor) -> Tensor:
    """This worker's part of a split table's gradient."""
    count, index = world_size(), rank()
    if not x.is_sparse:
        return x[index::count]
    x = x.coalesce()
    rows = x.indices()[0]
    own = rows % count == index
    return _sparse(rows[own] // count, x.values()[own], len(range(index, len(x), count)))
