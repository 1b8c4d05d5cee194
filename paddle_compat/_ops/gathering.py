"""Ops that read or write the elements that an index tensor or a mask picks."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import torch
from torch import Tensor

from .._core.checks import check_axis, check_choice
from .._core.dtype import BOOL, FLOAT32_64, INT32_64, NUMBER
from .._core.lod import carry_lod
from .._core.op_table import UNKNOWN, Meta, op
from .joining import with_size
from .native import shortcut
from .peeking import is_plain, wants_gradient
from .picking import MANY, chosen, flat_rows, masked
from .shape_rules import broadcast_shapes, like_first

_ANY = NUMBER | BOOL | {torch.int16, torch.uint8}


def _from_front(index: Tensor, size: int) -> Tensor:
    if index.dtype not in INT32_64:
        raise ValueError(f"An index must be int32 or int64, not {index.dtype}.")
    if is_plain(index) and index.numel() and index.numpy().min() >= 0:
        return index.long()
    return torch.where(index < 0, index + size, index).long()


def _as_vector(index: Tensor) -> Tensor:
    if index.ndim > 1 and index.shape[1:] != (1,):
        raise ValueError(f"The index must have the shape [], [n] or [n, 1], not {list(index.shape)}.")
    return index.reshape(-1)


def _selected(x: Tensor, axis: int, index: Tensor) -> Tensor:
    if x.is_cpu:  # Elsewhere a negative index is fatal, and not an exception.
        try:
            return x.index_select(axis, index)
        except (IndexError, RuntimeError):
            pass
    return x.index_select(axis, _from_front(index, x.shape[axis]))


def _gather_rule(x: Meta, index: Meta, *, axis: int) -> Meta:
    if len(index.shape) > 1 and index.shape[1:] not in ((1,), (-1,)):
        raise ValueError(f"The index must have the shape [], [n] or [n, 1], not {list(index.shape)}.")
    if axis is UNKNOWN:
        return Meta((-1,) * (len(x.shape) - (not index.shape)), x.dtype)
    return Meta(with_size(x.shape, check_axis(axis, len(x.shape)), *index.shape[:1]), x.dtype)


@op(
    "gather",
    "X Index -> Out",
    dtypes={"X": NUMBER | BOOL | {torch.int16, torch.uint8}, "Index": INT32_64},
    attr_slots={"axis": "Axis"},
    ignores="overwrite",
    infer=_gather_rule,
)
def gather(x: Tensor, index: Tensor, *, axis: int = 0) -> Tensor:
    out = _selected(x, axis, index if index.ndim == 1 else _as_vector(index))
    return out if index.ndim else out.squeeze(axis)


def _index_select_rule(x: Meta, index: Meta, *, dim: int) -> Meta:
    return _gather_rule(x, index._replace(shape=index.shape or (1,)), axis=dim)


@op("index_select", "X Index -> Out", dtypes={"X": _ANY, "Index": INT32_64}, infer=_index_select_rule)
def index_select(x: Tensor, index: Tensor, *, dim: int = 0) -> Tensor:
    return _selected(x, dim, _as_vector(index))


def _gather_nd_rule(x: Meta, index: Meta) -> Meta:
    if not index.shape or index.shape[-1] > len(x.shape):
        raise ValueError("The index's last axis must hold at most one number for each axis of the input.")
    return Meta(index.shape[:-1] + x.shape[max(index.shape[-1], 0) :], x.dtype)


@op("gather_nd", "X Index -> Out", dtypes={"X": _ANY, "Index": INT32_64}, infer=_gather_nd_rule)
def gather_nd(x: Tensor, index: Tensor) -> Tensor:
    depth = index.shape[-1]
    if depth < x.ndim and is_plain(x, index) and (rows := flat_rows(x, index)) is not None:
        return x.flatten(0, depth - 1).index_select(0, rows).view(*index.shape[:-1], *x.shape[depth:])
    if depth and index.ndim > 1:
        return x[index.unbind(-1)]
    if depth == 0:
        return x.expand(*index.shape[:-1], *x.shape).clone()
    return x[index[None].unbind(-1)].squeeze(0)  # With 0-D indices torch would give a view.


@op(
    "index_sample",
    "X Index -> Out",
    dtypes={"X": NUMBER, "Index": INT32_64},
    infer=lambda x, index: Meta(index.shape, x.dtype),
)
def index_sample(x: Tensor, index: Tensor) -> Tensor:
    if x.ndim != 2 or index.ndim != 2 or len(x) != len(index):
        raise ValueError("The input and the index must be matrices with the same number of rows.")
    return x.gather(1, index.long())


@op(
    "take_along_axis",
    "Input Index -> Result",
    dtypes={"Input": _ANY, "Index": INT32_64},
    infer=lambda x, index, **_: Meta(index.shape, x.dtype),
)
def take_along_axis(x: Tensor, index: Tensor, *, Axis: int) -> Tensor:
    return x.gather(Axis, _from_front(index, x.shape[Axis] if x.ndim else 1))


_REDUCTIONS = {
    "add": "sum",
    "mul": "prod",
    "multiply": "prod",
    "mean": "mean",
    "amax": "amax",
    "amin": "amin",
}


@op(
    "put_along_axis",
    "Input Index Value -> Result",
    dtypes={"Input": _ANY, "Index": INT32_64},
    infer=like_first,
)
def put_along_axis(
    x: Tensor, index: Tensor, value: Tensor, *, Axis: int, Reduce: str = "assign", Include_self: bool = True
) -> Tensor:
    check_choice(Reduce, "reduce", ["assign", *_REDUCTIONS])
    index = _from_front(index, x.shape[Axis])
    if value.ndim != index.ndim or any(m < n for m, n in zip(value.shape, index.shape)):
        value = value.expand(index.shape)
    value = value[tuple(map(slice, index.shape))].to(x.dtype)
    if Reduce == "assign":
        if value.requires_grad and torch.is_grad_enabled():
            # Of the values for one place, only the last stays, so only it takes the gradient.
            order = torch.arange(index.numel(), device=x.device).reshape(index.shape)
            last = order.new_zeros(x.shape).scatter_reduce_(Axis, index, order, "amax").gather(Axis, index)
            value = torch.where(last == order, value, value.detach().flatten()[last])
        return x.scatter(Axis, index, value)
    return x.scatter_reduce(Axis, index, value, _REDUCTIONS[Reduce], include_self=Include_self)


@op("scatter", "X Ids Updates -> Out", dtypes={"X": NUMBER, "Ids": INT32_64}, infer=like_first)
def scatter(x: Tensor, index: Tensor, updates: Tensor, *, overwrite: bool = True) -> Tensor:
    if is_plain(x, index, updates) and overwrite and index.ndim == 1 and not wants_gradient(x, updates):
        try:
            if updates.numel() < MANY:  # So few rows are written in order, by one thread.
                return x.index_copy(0, index, updates)
            if _fit_numpy(x, index, updates):
                return _overwritten_in_numpy(x, index, updates)[0][0]
        except (IndexError, RuntimeError):
            pass
    if index.ndim == 0 and updates.ndim < x.ndim:
        updates = updates[None]
    index = _from_front(_as_vector(index), len(x))
    updates = updates[: len(index)]
    if not overwrite:
        emptied = (
            index.bincount().nonzero().flatten() if is_plain(x, index) and len(index) > len(x) else index
        )
        return x.index_fill(0, emptied, 0).index_add_(0, index, updates)
    if is_plain(x, index, updates) and _fit_numpy(x, index, updates) and index.numpy().min() >= 0:
        return shortcut(_overwritten_in_numpy, lambda *inputs: [_overwritten(*inputs)], x, index, updates)[0]
    return _overwritten(x, index, updates)


def _fit_numpy(x: Tensor, index: Tensor, updates: Tensor) -> bool:
    fits = x.dtype is updates.dtype and x.dtype in FLOAT32_64 and index.dtype in INT32_64
    return fits and x.ndim > 0 and updates.shape == (index.numel(), *x.shape[1:]) and index.numel() > 0


def _overwritten_in_numpy(x: Tensor, index: Tensor, updates: Tensor) -> Any:
    out, rows = x.detach().clone(), index.numpy()
    out.numpy()[rows] = updates.numpy(force=True)

    def backward(grad: Tensor) -> Any:
        others = grad.clone(memory_format=torch.contiguous_format)
        others.numpy()[rows] = 0
        return others, None, grad.index_select(0, index)

    return [out], backward


def _overwritten(x: Tensor, index: Tensor, updates: Tensor) -> Tensor:
    # The last update of a row wins, but each of them takes the row's gradient.
    order = torch.arange(len(index), device=x.device)
    last = order.new_zeros(len(x)).scatter_reduce_(0, index, order, "amax")[index]
    rows = updates.clone()
    rows.detach().copy_(updates.detach()[last])
    return x.index_copy(0, index, rows)


def _scatter_nd_rule(x: Meta, index: Meta, updates: Meta) -> Meta:
    wanted = _gather_nd_rule(x, index).shape
    given = updates.shape
    if len(given) != len(wanted) or any(m != n and -1 not in (m, n) for m, n in zip(given, wanted)):
        if (wanted, given) != ((), (1,)):
            raise ValueError(f"updates must have the shape {list(wanted)}, not {list(given)}.")
    return x


@op(
    "scatter_nd_add",
    "X Index Updates -> Out",
    dtypes={"X": NUMBER, "Index": INT32_64},
    infer=_scatter_nd_rule,
)
def scatter_nd_add(x: Tensor, index: Tensor, updates: Tensor) -> Tensor:
    _scatter_nd_rule(*(Meta(tuple(t.shape), t.dtype) for t in (x, index, updates)))
    if index.shape[-1] == 0:
        return x + updates.reshape(-1, *x.shape).sum(0, dtype=x.dtype)
    if is_plain(x, index, updates) and (rows := flat_rows(x, index)) is not None:
        table = x.flatten(0, index.shape[-1] - 1)
        return table.index_add(0, rows, updates.reshape(-1, *table.shape[1:])).view(x.shape)
    return x.index_put(index[None].unbind(-1), updates, accumulate=True)


@op("index_add", "X Index AddValue -> Out", dtypes={"X": NUMBER, "Index": INT32_64}, infer=like_first)
def index_add(x: Tensor, index: Tensor, value: Tensor, *, axis: int = 0) -> Tensor:
    return x.index_add(axis, _from_front(index, x.shape[axis]), value)


@op("index_put", "x indices* value -> out", infer=like_first)
def index_put(x: Tensor, indices: Sequence[Tensor], value: Tensor, *, accumulate: bool = False) -> Tensor:
    while value.ndim and len(value) == 1:
        value = value[0]
    return x.index_put(tuple(indices), value.to(x.dtype), accumulate)


def _where_rule(condition: Meta, x: Meta, y: Meta) -> Meta:
    shape = reduce(broadcast_shapes, (condition.shape, x.shape, y.shape))
    return Meta(shape, torch.promote_types(x.dtype, y.dtype), x.lod_level)


@op("where", "Condition X Y -> Out", dtypes={"Condition": BOOL, "X": _ANY, "Y": _ANY}, infer=_where_rule)
def where(condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    if is_plain() and condition.numel() >= MANY:
        return chosen(condition, x, y)
    return torch.where(condition, x, y)


@op(
    "masked_select",
    "X Mask -> Y",
    dtypes={"X": NUMBER, "Mask": BOOL},
    infer=lambda x, _: Meta((-1,), x.dtype),
)
def masked_select(x: Tensor, mask: Tensor) -> Tensor:
    if is_plain(x) and x.ndim and x.shape == mask.shape and mask.dtype is torch.bool:
        return masked(x, mask)
    return x.masked_select(mask)


@op("masked_scatter", "X Mask Value -> Out", dtypes={"Mask": BOOL}, infer=like_first)
def masked_scatter(x: Tensor, mask: Tensor, value: Tensor) -> Tensor:
    return x.masked_scatter(mask, value)


@op("multiplex", "X* Ids -> Out", dtypes={"X": NUMBER, "Ids": INT32_64}, infer=lambda xs, _: xs[0])
def multiplex(xs: Sequence[Tensor], index: Tensor) -> Tensor:
    return torch.stack(list(xs))[_as_vector(index), torch.arange(len(index), device=index.device)]


@op("shard_index", "X -> Out", dtypes=INT32_64, infer=like_first, differentiable=False)
def shard_index(x: Tensor, *, index_num: int, nshards: int, shard_id: int, ignore_value: int = -1) -> Tensor:
    if ((x < 0) | (x >= index_num)).any():
        raise ValueError(f"Every index must be in [0, {index_num}).")
    size = -(-index_num // nshards)
    return carry_lod(x, torch.where(x // size == shard_id, x % size, ignore_value))
