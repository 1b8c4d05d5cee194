"""Ops that reduce axes: sums, means, extremes and products."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .._core.checks import check_axis
from .._core.dtype import BOOL, COMPLEX, FLOAT, FLOAT32_64, HALF, INT, NUMBER, REAL, torch_dtype
from .._core.op_table import UNKNOWN, Meta, gradient, op
from .constants import operand
from .native import shortcut
from .peeking import is_large

Axes = list[int] | tuple[int, ...]
_MANY = 2**18
#: Each reduction's function, which takes distinct axes and whether to keep them.
REDUCERS: dict[str, Callable[[Tensor, Any, bool], Tensor]] = {}


def reduced_axes(dim: Any, ndim: int, reduce_all: bool = False) -> list[int]:
    """The axes to reduce, from the front. No axes means all of them."""
    given = [dim] if isinstance(dim, int) else dim
    if reduce_all or not given:
        return list(range(ndim))
    if len(given) == 1 and -ndim <= given[0] < ndim:
        return [given[0] % ndim]
    return sorted({check_axis(axis, ndim) for axis in given})[:ndim]


def reduced_shape(shape: Sequence[int], dim: Any, keep: bool, reduce_all: bool = False) -> tuple[int, ...]:
    given = [dim] if isinstance(dim, int) or dim is UNKNOWN else dim
    if not reduce_all and any(axis is UNKNOWN for axis in given):
        return (-1,) * (len(shape) if keep else max(len(shape) - len(given), 0))
    axes = reduced_axes(given, len(shape), reduce_all)
    return tuple(1 if axis in axes else n for axis, n in enumerate(shape) if keep or axis not in axes)


def merged_last(x: Tensor, axes: Axes) -> Tensor:
    """`x` with `axes` made into one last axis, for the torch functions that take a single one."""
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    return x.permute([*kept, *axes]).reshape(
        [*(x.shape[a] for a in kept), math.prod(x.shape[a] for a in axes)]
    )


def _reduction(
    name: str,
    function: Callable[[Tensor, Axes, bool], Tensor],
    dtypes: Any,
    result: Callable[[torch.dtype], torch.dtype] = lambda dtype: dtype,
) -> None:
    REDUCERS[name] = function

    def rule(x: Meta, *, dim: Axes, keep_dim: bool, reduce_all: bool, out_dtype: int) -> Meta:
        shape = reduced_shape(x.shape, dim, keep_dim, reduce_all)
        keeps_rows = (
            not reduce_all
            and x.shape
            and not {0, -len(x.shape)} & set(dim if isinstance(dim, Sequence) else [dim])
        )
        dtype = result(x.dtype) if out_dtype == -1 else torch_dtype(out_dtype)
        return Meta(shape, dtype, x.lod_level if keeps_rows else 0)

    @op(name, "X -> Out", dtypes=dtypes, ignores="in_dtype", spellings="dims=dim", infer=rule)
    def entry(
        x: Tensor, *, dim: Axes = (0,), keep_dim: bool = False, reduce_all: bool = False, out_dtype: int = -1
    ) -> Tensor:
        dtype = result(x.dtype) if out_dtype == -1 else torch_dtype(out_dtype)
        if dtype is not x.dtype:
            x = x.to(dtype)
        return function(x, reduced_axes(dim, x.ndim, reduce_all), keep_dim)


class _EveryTieGetsGradient(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(x: Tensor, function: Callable[..., Tensor], axes: Axes) -> Tensor:
        return function(x, axes, True)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        ctx.save_for_backward(inputs[0], output)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        x, out = ctx.saved_tensors
        return grad * (x == out), None, None


def _lone(axes: Axes) -> Any:
    """torch reads a number sooner than a list."""
    return axes[0] if len(axes) == 1 else axes


def _unshared(function: Callable[..., Tensor]) -> Callable[[Tensor, Axes, bool], Tensor]:
    def extreme(x: Tensor, axes: Axes, keep: bool) -> Tensor:
        if not x.requires_grad:
            return function(x, _lone(axes), keep)
        out = _EveryTieGetsGradient.apply(x, function, axes)
        return out if keep else out.squeeze(axes)

    return extreme


def _sum(x: Tensor, axes: Axes, keep: bool) -> Tensor:
    return x.sum(_lone(axes), keep) if x.is_floating_point() else x.sum(axes, keep, dtype=x.dtype)


def _mean_and_spread(axes: Axes, keep: bool, x: Tensor) -> Any:
    """torch spreads the gradient and then divides every copy, without vectors."""
    count = math.prod(x.shape[axis] for axis in axes)
    return [x.mean(axes, keep)], lambda grad: [_spread(x, grad, axes, count)[0].contiguous()]


def _is_divided_sum(x: Tensor) -> bool:
    """torch's mean is one too, but makes a tensor of the count at each call."""
    return x.dtype is torch.float32 and not x.requires_grad and is_large(x, 1)


def _divided(sums: Tensor, x: Tensor) -> Tensor:
    return sums.div_(operand(x.numel() // sums.numel(), sums))


def _mean(x: Tensor, axes: Axes, keep: bool) -> Tensor:
    if _is_divided_sum(x):
        return _divided(x.sum(_lone(axes), keep), x)
    if x.requires_grad and is_large(x, _MANY) and x.dtype in FLOAT32_64:
        return shortcut(partial(_mean_and_spread, axes, keep), lambda x: [x.mean(axes, keep)], x)[0]
    if x.is_floating_point() or x.is_complex():
        return x.mean(axes, keep)
    return x.mean(axes, keep, dtype=torch.float64).to(x.dtype)


def _prod(x: Tensor, axes: Axes, keep: bool) -> Tensor:
    return merged_last(x, axes).prod(-1, dtype=x.dtype).reshape(reduced_shape(x.shape, axes, keep))


_ANY = NUMBER | INT | BOOL
_reduction("reduce_sum", _sum, _ANY, lambda dtype: torch.int64 if dtype is torch.bool else dtype)
_reduction("reduce_mean", _mean, NUMBER | BOOL)
_reduction("reduce_prod", _prod, NUMBER)
_reduction("reduce_max", _unshared(torch.amax), REAL)
_reduction("reduce_min", _unshared(torch.amin), REAL)
_reduction("reduce_amax", torch.amax, REAL)
_reduction("reduce_amin", torch.amin, REAL)
_reduction("reduce_all", lambda x, axes, keep: x.all(axes, keep), _ANY, lambda _: torch.bool)
_reduction("reduce_any", lambda x, axes, keep: x.any(axes, keep), _ANY, lambda _: torch.bool)
_reduction("reduce_nanmean", torch.nanmean, FLOAT)


def _spread(x: Tensor, grad: Tensor, axes: Axes, divisor: int = 1) -> list[Tensor]:
    """The gradient of a sum over `axes`, divided by `divisor`."""
    kept = grad.reshape([1 if axis in axes else size for axis, size in enumerate(x.shape)]).to(x.dtype)
    return [(kept if divisor == 1 else kept / operand(divisor, kept)).expand(x.shape)]


@gradient("reduce_sum", "X Out@GRAD", reshapes=True)
def sum_grad(
    needs: Sequence[bool], x: Tensor, grad: Tensor, *, dim: Axes = (0,), reduce_all: bool = False, **_: Any
) -> Any:
    return _spread(x, grad, reduced_axes(dim, x.ndim, reduce_all))


@gradient("reduce_mean", "X Out@GRAD", reshapes=True)
def reduce_mean_grad(
    needs: Sequence[bool], x: Tensor, grad: Tensor, *, dim: Axes = (0,), reduce_all: bool = False, **_: Any
) -> Any:
    axes = reduced_axes(dim, x.ndim, reduce_all)
    return _spread(x, grad, axes, math.prod(x.shape[axis] for axis in axes))


@op("mean", "X -> Out", dtypes=FLOAT | COMPLEX, infer=lambda x: Meta((), x.dtype))
def mean(x: Tensor) -> Tensor:
    return _divided(x.sum(), x) if _is_divided_sum(x) else x.mean()


@gradient("mean", "X.shape Out@GRAD", reshapes=True)
def mean_grad(needs: Sequence[bool], shape: torch.Size, grad: Tensor) -> Any:
    grad = grad.reshape(()) if grad.ndim > len(shape) else grad
    return [(grad / operand(math.prod(shape), grad)).expand(shape)]


def _logsumexp_rule(x: Meta, *, axis: Axes, keepdim: bool, reduce_all: bool) -> Meta:
    return Meta(reduced_shape(x.shape, axis, keepdim, reduce_all), x.dtype)


@op("logsumexp", "X -> Out", dtypes=FLOAT, infer=_logsumexp_rule)
def logsumexp(x: Tensor, *, axis: Axes = (0,), keepdim: bool = False, reduce_all: bool = False) -> Tensor:
    if not x.numel():
        raise ValueError("The input must not be empty.")
    wide = x.float() if x.dtype in HALF else x
    return torch.logsumexp(wide, reduced_axes(axis, x.ndim, reduce_all) or [0], keepdim).to(x.dtype)


@op(
    "reduce_as",
    "X Target -> Out",
    dtypes=_ANY,
    no_grad="Target",
    infer=lambda x, y: y._replace(dtype=x.dtype),
)
def reduce_as(x: Tensor, target: Tensor) -> Tensor:
    return x.sum_to_size(target.shape).to(x.dtype)
