"""Our own ops, and those that came after Paddle 1.8, in terms of ops that every release has.

Each takes Variables and the attributes that it names. It returns None, having recorded nothing, to decline.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .._core.dtype import TO_TORCH, VarType
from .._core.state import state
from .._ops import ops
from .interfaces import interface

Function = Callable[..., Any]
#: By op type: the function, and whether it also applies in a release that has the op.
DECOMPOSITIONS: dict[str, tuple[Function, bool]] = {}


def _lowers(types: str, always: bool = False) -> Callable[[Function], Function]:
    def enter(function: Function) -> Function:
        DECOMPOSITIONS.update(dict.fromkeys(types.split(), (function, always)))
        return function

    return enter


def _number(value: float, like: Any) -> Any:
    return ops.fill_constant(shape=[1] * min(like.ndim, 1), value=value, dtype=like.dtype)


def _reduced(op: Function, x: Any, axes: Sequence[int], keepdim: bool) -> Any:
    axes = [axes] if isinstance(axes, int) else list(axes or ())
    return op(x, dim=axes or [0], keep_dim=keepdim, reduce_all=not axes)


def _count(x: Any) -> Any:
    return ops.cast(ops.size(x), out_dtype=x.dtype)


def _where(condition: Any, value: float, x: Any) -> Any:
    return ops.where(condition, ops.fill_any_like(x, value=value), x)


@_lowers("variance")
def _variance(x: Any, *, axis: Any, keepdim: bool, correction: float, one_is_zero: bool) -> Any:
    deviations = ops.elementwise_sub(x, _reduced(ops.reduce_mean, x, axis, True))
    total = _reduced(ops.reduce_sum, ops.square(deviations), axis, keepdim)
    count = ops.scale(ops.elementwise_div(_count(x), _count(total)), bias=-correction)
    return ops.elementwise_div(total, ops.elementwise_max(count, _number(1, count)) if one_is_zero else count)


@_lowers("vector_norm")
def _vector_norm(x: Any, *, p: float, axes: Sequence[int], keepdim: bool) -> Any:
    if p == 0:
        return None
    if math.isinf(p):
        return _reduced(ops.reduce_max if p > 0 else ops.reduce_min, ops.abs(x), axes, keepdim)
    return ops.pow(_reduced(ops.reduce_sum, ops.pow(ops.abs(x), factor=p), axes, keepdim), factor=1 / p)


@_lowers("local_response_norm")
def _local_response_norm(x: Any, *, size: int, alpha: float, beta: float, k: float, data_format: str) -> Any:
    if x.ndim != 4 or size % 2 == 0:
        return None
    return ops.lrn(x, n=size, alpha=alpha / size, beta=beta, k=k, data_format=data_format)[0]


@_lowers("rms_normalize")
def _rms_normalize(x: Any, scale: Any, *, normalized_shape: Sequence[int], epsilon: float) -> Any:
    axes = list(range(x.ndim - len(normalized_shape), x.ndim))
    inverse = ops.rsqrt(ops.scale(_reduced(ops.reduce_mean, ops.square(x), axes, True), bias=epsilon))
    y = ops.elementwise_mul(x, inverse)
    return y if scale is None else ops.elementwise_mul(y, scale), ops.squeeze2(inverse, axes=axes)


@_lowers("swiglu")
def _swiglu(x: Any, y: Any) -> Any:
    gate, value = ops.split(x, num=2, axis=x.ndim - 1) if y is None else (x, y)
    return ops.elementwise_mul(ops.swish(gate), value)


@_lowers("nan_to_num")
def _nan_to_num(x: Any, *, nan: float, posinf: float | None, neginf: float | None) -> Any:
    if x.dtype != VarType.FP32:
        return None
    largest = torch.finfo(TO_TORCH[x.dtype]).max
    out = _where(ops.isnan_v2(x), nan, x)
    out = _where(ops.equal(x, _number(math.inf, x)), largest if posinf is None else posinf, out)
    return _where(ops.equal(x, _number(-math.inf, x)), -largest if neginf is None else neginf, out)


@_lowers("outer")
def _outer(x: Any, y: Any) -> Any:
    return ops.elementwise_mul(ops.reshape2(x, shape=[-1, 1]), ops.reshape2(y, shape=[1, -1]))


@_lowers("inner")
def _inner(x: Any, y: Any) -> Any:
    fits = x.ndim and 0 < y.ndim <= 2 and max(abs(x.shape[-1]), abs(y.shape[-1])) > 1
    return ops.matmul_v2(x, y, trans_y=y.ndim == 2) if fits else None


@_lowers("hypot")
def _hypot(x: Any, y: Any) -> Any:
    return ops.sqrt(ops.elementwise_add(ops.square(x), ops.square(y)))


@_lowers("logaddexp")
def _logaddexp(x: Any, y: Any) -> Any:
    gap = ops.scale(ops.abs(ops.elementwise_sub(x, y)), scale=-1.0)
    return ops.elementwise_add(ops.elementwise_max(x, y), ops.log1p(ops.exp(gap)))


@_lowers("check_least")
def _check_least(x: Any) -> Any:
    return x


@_lowers("alpha_dropout")
def _alpha_dropout(x: Any, **attrs: Any) -> Any:
    return x if attrs.get("is_test") else None


@_lowers("dropout_nd")
@_lowers("dropout", always=True)
def _dropout(x: Any, seed_tensor: Any, **attrs: Any) -> Any:
    """Paddle's op has no `axis`, which only matters in training."""
    return (ops.dropout(x, **attrs | {"axis": ()})[0],) if attrs["axis"] and attrs["is_test"] else None


@_lowers("class_weights")
def _class_weights(weight: Any, label: Any, *, soft_label: bool, ignore_index: int) -> Any:
    if soft_label:
        return None
    counted = ops.not_equal(label, _number(ignore_index, label))
    index = ops.elementwise_mul(label, ops.cast(counted, out_dtype=label.dtype))
    picked = ops.gather_nd(ops.reshape2(weight, shape=[-1]), ops.unsqueeze2(index, axes=[label.ndim]))
    return ops.elementwise_mul(picked, ops.cast(counted, out_dtype=weight.dtype))


@_lowers("counted_mean")
def _counted_mean(loss: Any, label: Any, weight: Any, *, ignore_index: int) -> Any:
    if weight is None:
        weight = ops.cast(ops.not_equal(label, _number(ignore_index, label)), out_dtype=loss.dtype)
    total = _reduced(ops.reduce_sum, weight, (), False)
    is_zero = ops.cast(ops.equal(total, _number(0, total)), out_dtype=loss.dtype)
    return ops.elementwise_div(_reduced(ops.reduce_sum, loss, (), False), ops.elementwise_add(total, is_zero))


def _bias_apart(type: str) -> None:
    @_lowers(type, always=True)
    def convolution(x: Any, weight: Any, bias: Any, **attrs: Any) -> Any:
        if bias is None:
            return None
        axis = x.ndim - 1 if attrs["data_format"].endswith("C") else 1
        return ops.elementwise_add(getattr(ops, type)(x, weight, **attrs), bias, axis=axis)


for (
    _type
) in "conv2d conv3d depthwise_conv2d conv2d_transpose conv3d_transpose depthwise_conv2d_transpose".split():
    _bias_apart(_type)


@_lowers("batch_norm", always=True)
def _batch_norm(x: Any, scale: Any, bias: Any, mean: Any, variance: Any, **attrs: Any) -> Any:
    expected = interface("batch_norm", state.level.name)
    if (scale is not None and bias is not None) or expected is None or expected.inputs["Scale"].optional:
        return None
    scale = ops.fill_any_like(mean, value=1.0) if scale is None else scale
    bias = ops.fill_any_like(mean, value=0.0) if bias is None else bias
    return (ops.batch_norm(x, scale, bias, mean, variance, **attrs)[0],)


@_lowers("matmul_with_flatten")
def _matmul_with_flatten(x: Any, y: Any, **attrs: Any) -> Any:
    return ops.mul(x, y, **attrs)


@_lowers("matmul_v2")
def _matmul_v2(x: Any, y: Any, *, trans_x: bool, trans_y: bool) -> Any:
    return ops.matmul(x, y, transpose_X=trans_x, transpose_Y=trans_y)


@_lowers("flatten_contiguous_range")
def _flatten(x: Any, *, start_axis: int, stop_axis: int) -> Any:
    start, stop = start_axis % max(x.ndim, 1), stop_axis % max(x.ndim, 1) + 1
    shape = [
        *[0] * start,
        -1 if -1 in x.shape[start:stop] else math.prod(x.shape[start:stop]),
        *x.shape[stop:],
    ]
    return ops.reshape2(x, shape=shape) if shape.count(-1) <= 1 else None


@_lowers("silu")
def _silu(x: Any) -> Any:
    return ops.swish(x)
