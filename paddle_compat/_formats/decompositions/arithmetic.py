"""Elementwise functions, differences and integrals."""

import math
from functools import reduce
from typing import Any

import torch

from ..._core.dtype import TO_TORCH, VarType
from ..._core.tensor import Tensor
from ..._ops import ops
from .table import Function, Results, lowers, number, reduced, replaced, sliced, unsqueezed


@lowers("nan_to_num")
def _nan_to_num(x: Tensor, *, nan: float, posinf: float | None, neginf: float | None) -> Results:
    if x.dtype != VarType.FP32:
        return None
    largest = torch.finfo(TO_TORCH[x.dtype]).max
    out = replaced(ops.isnan_v2(x), nan, x)
    out = replaced(ops.equal(x, number(math.inf, x)), largest if posinf is None else posinf, out)
    return replaced(ops.equal(x, number(-math.inf, x)), -largest if neginf is None else neginf, out)


@lowers("hypot")
def _hypot(x: Tensor, y: Tensor) -> Results:
    return ops.sqrt(ops.elementwise_add(ops.square(x), ops.square(y)))


@lowers("logaddexp")
def _logaddexp(x: Tensor, y: Tensor) -> Results:
    gap = ops.scale(ops.abs(ops.elementwise_sub(x, y)), scale=-1.0)
    return ops.elementwise_add(ops.elementwise_max(x, y), ops.log1p(ops.exp(gap)))


@lowers("check_least")
def _check_least(x: Tensor) -> Results:
    return x


def _broadcast(*xs: Tensor) -> list[Tensor]:
    """Sums, unlike `expand`, keep what is known of the shapes."""
    numbers = [ops.cast(x, out_dtype=VarType.INT32) if x.dtype == VarType.BOOL else x for x in xs]
    zeros = reduce(ops.elementwise_add, (ops.fill_any_like(x, value=0, dtype=VarType.INT32) for x in numbers))
    sums = (ops.elementwise_add(x, ops.cast(zeros, out_dtype=x.dtype)) for x in numbers)
    return [y if y.dtype == x.dtype else ops.cast(y, out_dtype=x.dtype) for x, y in zip(xs, sums)]


def _without_broadcasting(type: str) -> None:
    @lowers(type, always=True)
    def on_equal_shapes(*xs: Tensor, **attrs: Any) -> Results:
        return getattr(ops, type)(*_broadcast(*xs), **attrs) if len({x.shape for x in xs}) > 1 else None


for _type in ("isclose", "allclose", "atan2", "masked_select", "nextafter"):
    _without_broadcasting(_type)


@lowers("where", always=True)
def _where(condition: Tensor, x: Tensor, y: Tensor) -> Results:
    if x.dtype == VarType.BOOL:
        return ops.logical_or(ops.logical_and(condition, x), ops.logical_and(ops.logical_not(condition), y))
    return None if condition.shape == x.shape == y.shape else ops.where(*_broadcast(condition, x, y))


@lowers("put_along_axis", always=True)
def _put_along_axis(x: Tensor, index: Tensor, value: Tensor, **attrs: Any) -> Results:
    """Paddle's kernel reads a value for each index, whether or not there are so many."""
    if value.ndim == index.ndim and not any(m == 1 != n for m, n in zip(value.shape, index.shape)):
        return None
    zeros = ops.cast(ops.fill_any_like(index, value=0), out_dtype=value.dtype)
    return ops.put_along_axis(x, index, ops.elementwise_add(zeros, value), **attrs)


@lowers("ldexp")
def _ldexp(x: Tensor, y: Tensor) -> Results:
    return ops.elementwise_mul(x, ops.elementwise_pow(ops.fill_any_like(y, value=2.0), y))


@lowers("sinc")
def _sinc(x: Tensor) -> Results:
    is_zero = ops.equal(x, number(0, x))
    angle = ops.scale(replaced(is_zero, 1.0, x), scale=math.pi)
    return replaced(is_zero, 1.0, ops.elementwise_div(ops.sin(angle), angle))


@lowers("isposinf")
def _isposinf(x: Tensor) -> Results:
    return ops.logical_and(ops.isinf_v2(x), ops.greater_than(x, number(0, x)))


@lowers("isneginf")
def _isneginf(x: Tensor) -> Results:
    return ops.logical_and(ops.isinf_v2(x), ops.less_than(x, number(0, x)))


@lowers("isin")
def _isin(x: Tensor, test: Tensor, *, invert: bool) -> Results:
    matches = ops.equal(unsqueezed(x, x.ndim), ops.reshape2(test, shape=[-1]))
    found = reduced(ops.reduce_any, matches, [x.ndim], False)
    return ops.logical_not(found) if invert else found


@lowers("masked_scatter")
def _masked_scatter(x: Tensor, mask: Tensor, value: Tensor) -> Results:
    chosen = ops.elementwise_add(
        ops.fill_any_like(x, value=0, dtype=VarType.INT64), ops.cast(mask, out_dtype=VarType.INT64)
    )
    flat = ops.reshape2(chosen, shape=[-1])
    index = ops.elementwise_mul(ops.scale(ops.cumsum(flat, axis=0), bias=-1.0), flat)
    taken = ops.reshape2(ops.gather(ops.reshape2(value, shape=[-1]), index), shape=ops.shape(x))
    return ops.where(ops.cast(chosen, out_dtype=VarType.BOOL), taken, x)


def _neighbours(op: Function, x: Tensor, axis: int) -> Tensor:
    return op(sliced(x, axis, 1), sliced(x, axis, 0, -1))


@lowers("diff")
def _diff(x: Tensor, prepend: Tensor | None, append: Tensor | None, *, n: int, axis: int) -> Results:
    x = ops.concat([part for part in (prepend, x, append) if part is not None], axis=axis)
    for _ in range(n):
        x = _neighbours(ops.logical_xor if x.dtype == VarType.BOOL else ops.elementwise_sub, x, axis)
    return x


@lowers("trapezoid")
def _trapezoid(y: Tensor, x: Tensor | None, dx: Tensor | None, *, axis: int, cumulative: bool) -> Results:
    axis %= y.ndim
    areas = ops.scale(_neighbours(ops.elementwise_add, y, axis), scale=0.5)
    if x is not None:
        x = ops.reshape2(x, shape=[-1] + [1] * (y.ndim - axis - 1)) if x.ndim == 1 else x
        dx = _neighbours(ops.elementwise_sub, x, axis - y.ndim)
    if dx is not None:
        areas = ops.elementwise_mul(areas, ops.cast(dx, out_dtype=y.dtype))
    return ops.cumsum(areas, axis=axis) if cumulative else reduced(ops.reduce_sum, areas, [axis], False)


@lowers("share_data", always=True)
def _detach(x: Tensor) -> Results:
    """A copy: Paddle's executor writes into a value after its last use, unaware that this op's is shared."""
    copy = ops.assign(x)
    copy.stop_gradient = True
    return copy
