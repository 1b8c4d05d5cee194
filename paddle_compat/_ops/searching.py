"""Ops that sort a tensor, or find elements in it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._core.checks import check_axis
from .._core.dtype import FLOAT32_64, INT, REAL, torch_dtype
from .._core.op_table import UNKNOWN, Meta, op
from .joining import with_size
from .ordering import stable_order
from .peeking import is_large
from .picking import MANY, true_places

_ORDERED = REAL | INT


def _index_type(dtype: int) -> torch.dtype:
    return torch.int64 if dtype < 0 else torch_dtype(dtype)


def _extreme_rule(x: Meta, *, axis: int, keepdims: bool, flatten: bool, dtype: int) -> Meta:
    if flatten or not x.shape:
        shape = (1,) * len(x.shape) * keepdims
    elif axis is UNKNOWN:
        shape = (-1,) * (len(x.shape) - (not keepdims))
    else:
        shape = with_size(x.shape, check_axis(axis, len(x.shape)), *[1] * keepdims)
    return Meta(shape, _index_type(dtype))


def _extreme_of_many(x: Tensor, axis: int | None, keepdims: bool, is_max: bool) -> Tensor:
    """torch's `argmax` uses no vectors, and across rows it is slower than its `max`."""
    if axis is not None and x.stride(axis) != 1:
        values, size = x.numpy(force=True), x.shape[axis]
        best = (values.max if is_max else values.min)(axis, keepdims=True)
        if 0 < size < 256 and not np.isnan(best).any():  # The first match has the most places after it.
            after = np.arange(size, 0, -1, dtype=np.uint8).reshape(-1, *[1] * (x.ndim - axis % x.ndim - 1))
            return torch.from_numpy(
                np.asarray(size - ((values == best) * after).max(axis, keepdims=bool(keepdims)))
            )
        return (torch.max if is_max else torch.min)(x.detach(), axis, keepdims).indices
    find = np.argmax if is_max else np.argmin
    return torch.from_numpy(np.asarray(find(x.numpy(force=True), axis, keepdims=bool(keepdims))))


def _enter_extreme(type: str, find: Any) -> None:
    @op(type, "X -> Out", dtypes=_ORDERED, infer=_extreme_rule, differentiable=False)
    def extreme(
        x: Tensor, *, axis: int = -1, keepdims: bool = False, flatten: bool = False, dtype: int = 3
    ) -> Tensor:
        if is_large(x, MANY) and x.dtype in FLOAT32_64:
            found = _extreme_of_many(x, None if flatten else axis, keepdims, find is torch.argmax)
        else:
            found = find(
                x.to(torch.uint8) if x.dtype is torch.bool else x, None if flatten else axis, keepdims
            )
        return found if dtype == 3 and found.dtype is torch.int64 else found.to(_index_type(dtype))


_enter_extreme("arg_max", torch.argmax)
_enter_extreme("arg_min", torch.argmin)


def _with_indices(x: Meta, **_: Any) -> tuple[Meta, Meta]:
    return x, x._replace(dtype=torch.int64)


@op("argsort", "X -> Out Indices", dtypes=_ORDERED, ignores="stable", infer=_with_indices)
def argsort(x: Tensor, *, axis: int = -1, descending: bool = False) -> Any:
    if is_large(x, MANY) and x.dtype is torch.float32:
        order = stable_order(x.detach().movedim(axis, -1), descending).movedim(-1, axis).contiguous()
        return x.gather(axis, order), order
    return x.sort(dim=axis, descending=descending, stable=True)


def _top_rule(x: Meta, *, k: int, axis: int = -1, **_: Any) -> tuple[Meta, Meta]:
    axis = check_axis(axis, len(x.shape))
    if k is not UNKNOWN and (k < 1 or (x.shape and 0 <= x.shape[axis] < k)):
        raise ValueError(f"k must be from 1 to the axis's size, not {k}.")
    return _with_indices(x._replace(shape=x.shape and with_size(x.shape, axis, -1 if k is UNKNOWN else k)))


@op("top_k_v2 top_k", "X -> Out Indices", dtypes=REAL, attr_slots={"k": "K"}, infer=_top_rule)
def top_k(x: Tensor, *, k: int = 1, axis: int = -1, largest: bool = True, sorted: bool = True) -> Any:
    if k < 1:
        raise ValueError(f"k must be at least 1, not {k}.")
    return x.topk(k, axis, largest, sorted)


def _taken(x: Tensor, axis: int, index: Tensor, keepdim: bool) -> tuple[Tensor, Tensor]:
    values = x.gather(axis, index)
    return (values, index) if keepdim else (values.squeeze(axis), index.squeeze(axis))


@op("kthvalue", "X -> Out Indices", dtypes=REAL)
def kthvalue(x: Tensor, *, k: int = 1, axis: int = -1, keepdim: bool = False) -> Any:
    """Of equal values the first is taken. Neither Paddle nor torch promises which."""
    if x.ndim == 0:
        return x.kthvalue(k, axis, keepdim)
    if is_large(x, MANY) and x.dtype in FLOAT32_64 and 0 < k <= x.shape[axis]:
        values = x.numpy(force=True)
        kth = np.partition(values, k - 1, axis).take([k - 1], axis)
        if not np.isnan(kth).any():
            return _taken(x, axis, torch.from_numpy((values == kth).argmax(axis, keepdims=True)), keepdim)
    found = x.detach().kthvalue(k, axis, keepdim=True).values
    first = ((x == found) | (x.isnan() & found.isnan())).to(torch.uint8).argmax(axis, keepdim=True)
    return _taken(x, axis, first, keepdim)


@op("mode", "X -> Out Indices", dtypes=REAL)
def mode(x: Tensor, *, axis: int = -1, keepdim: bool = False) -> Any:
    if x.ndim == 0:
        return x.clone(), torch.zeros_like(x, dtype=torch.int64)
    # Of the commonest values the least wins, at its last position.
    common = x.detach().mode(axis, keepdim=True).values
    last = x.shape[axis] - 1 - (x == common).flip(axis).to(torch.uint8).argmax(axis, keepdim=True)
    return _taken(x, axis, last, keepdim)


def _top_p_rule(x: Meta, *_: Any, **__: Any) -> tuple[Meta, Meta]:
    return _with_indices(x._replace(shape=(x.shape[0], 1)))


@op("top_p_sampling", "x ps threshold? -> out ids", infer=_top_p_rule, differentiable=False)
def top_p_sampling(x: Tensor, ps: Tensor, threshold: Tensor | None, *, seed: int = -1) -> Any:
    ordered, order = x.float().sort(descending=True, stable=True)
    before = ordered.cumsum(-1) - ordered
    # The last candidate counts only up to the limit, and the likeliest one always counts.
    weights = ordered.minimum(ps.reshape(-1, 1) - before).clamp(min=0)
    if threshold is not None:
        weights = weights * (ordered >= threshold.reshape(-1, 1))
    weights[:, 0].clamp_(min=torch.finfo(torch.float32).tiny)
    generator = None if seed < 0 else torch.Generator(x.device).manual_seed(seed)
    ids = order.gather(1, weights.multinomial(1, generator=generator))
    return x.gather(1, ids), ids


def _searchsorted_rule(edges: Meta, values: Meta, *, out_int32: bool, right: bool) -> Meta:
    if len(edges.shape) != 1 and edges.shape[:-1] != values.shape[:-1]:
        raise ValueError("The sequence must be a vector, or have the values' shape but for its last axis.")
    if out_int32 and edges.shape[-1] >= 2**31:
        raise ValueError("The sequence is too long for int32 indices.")
    return Meta(values.shape, torch.int32 if out_int32 else torch.int64)


@op(
    "searchsorted",
    "SortedSequence Values -> Out",
    dtypes={"SortedSequence": REAL, "Values": REAL},
    infer=_searchsorted_rule,
    differentiable=False,
)
def searchsorted(edges: Tensor, values: Tensor, *, out_int32: bool = False, right: bool = False) -> Tensor:
    return torch.searchsorted(edges.contiguous(), values.contiguous(), out_int32=out_int32, right=right)


@op(
    "where_index",
    "Condition -> Out",
    infer=lambda x: Meta((-1, len(x.shape)), torch.int64),
    differentiable=False,
    passes_lod=True,
)
def where_index(condition: Tensor) -> Tensor:
    if is_large(condition, MANY) and condition.dtype is torch.bool:
        places = true_places(condition).numpy()
        out = np.empty((len(places), condition.ndim), np.int64)
        for axis in range(condition.ndim - 1, 0, -1):
            rest = places // condition.shape[axis]
            out[:, axis], places = places - rest * condition.shape[axis], rest
        out[:, 0] = places
        return torch.from_numpy(out)
    return condition.nonzero().contiguous()
