"""Kernels that are several ops of the table. A program holds those ops, so any format can store it.

Each function has its kernel's name, and the names of the arguments that it uses. It may return None, to leave
the call to the kernel's own entry.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from .._core.dtype import BOOL, INT, TO_TORCH, VarType
from .._core.place import Place
from .._core.state import state
from .._core.tensor import Tensor
from .._ops import ops

F = TypeVar("F", bound=Callable[..., Any])
COMPOSED: dict[str, Callable[[Mapping[str, Any]], Any]] = {}
_REDUCTIONS = ("sum", "max", "min", "prod")


def composes(names: str) -> Callable[[F], F]:
    def enter(function: F) -> F:
        used = {name.removesuffix("_"): name for name in inspect.signature(function).parameters}

        def run(given: Mapping[str, Any]) -> Any:
            return function(**{used[name]: value for name, value in given.items() if name in used})

        COMPOSED.update(dict.fromkeys(names.split(), run))
        return function

    return enter


def _cast(x: Tensor, dtype: Any) -> Tensor:
    return x if dtype is None or x.dtype == dtype else ops.cast(x, out_dtype=dtype)


def _is_whole(x: Tensor) -> bool:
    return TO_TORCH[x.dtype] in INT | BOOL


@composes("linear_v2")
def linear(
    input: Tensor, weight: Tensor, bias: Tensor | None = None, transpose_weight: bool = False
) -> Tensor:
    product = ops.matmul_v2(input, weight, trans_y=transpose_weight)
    return product if bias is None else ops.elementwise_add(product, bias)


@composes("divide")
def divide(x: Tensor, y: Tensor) -> Tensor | None:
    if state.level.divide_makes_integers_float and _is_whole(x) and _is_whole(y):
        return ops.elementwise_div(_cast(x, VarType.FP32), _cast(y, VarType.FP32))
    return None


@composes("sum")
def total(x: Tensor, axis: Any, dtype: Any, keepdim: bool) -> Tensor | None:
    if x.dtype is VarType.INT32 and dtype is None:
        return ops.reduce_sum(x, dim=axis, keep_dim=keepdim, out_dtype=VarType.INT64)
    return None


@composes("nansum")
def nansum(x: Tensor, axis: Any, dtype: Any, keepdim: bool) -> Tensor:
    numbers = x if _is_whole(x) else ops.where(ops.isnan_v2(x), ops.fill_any_like(x), x)
    dtype = dtype or (VarType.INT64 if x.dtype is VarType.INT32 else -1)
    return ops.reduce_sum(numbers, dim=axis, keep_dim=keepdim, out_dtype=dtype)


@composes("var")
def variance(x: Tensor, axis: Any, keepdim: bool, correction: float) -> Tensor:
    return ops.variance(x, axis=axis, keepdim=keepdim, correction=correction, one_is_zero=False)


@composes("std")
def deviation(x: Tensor, axis: Any, keepdim: bool, correction: float) -> Tensor:
    return ops.sqrt(variance(x, axis, keepdim, correction))


@composes("arange")
def arange(start: Tensor, end: Tensor, step: Tensor, dtype: Any) -> Tensor:
    dtype = dtype or start.dtype
    exact = VarType.FP32 if dtype in (VarType.FP16, VarType.BF16) else dtype
    return _cast(ops.range(*(_cast(x, exact) for x in (start, end, step))), dtype)


@composes("range_v2")
def closed_range(start: Tensor, end: Tensor, step: Tensor, dtype: Any) -> Tensor:
    """It includes `end`."""
    first, last, stride = (_cast(x, VarType.FP64) for x in (start, end, step))
    steps = ops.floor(ops.elementwise_div(ops.elementwise_sub(last, first), stride))
    counted = ops.range(
        ops.fill_any_like(steps), ops.scale(steps, bias=1.0), ops.fill_any_like(steps, value=1.0)
    )
    return _cast(ops.elementwise_add(ops.elementwise_mul(counted, stride), first), dtype or start.dtype)


@composes("full_int_array")
def whole_numbers(value: Sequence[int], dtype: Any) -> Tensor:
    return ops.assign_value(shape=[len(value)], values=list(value), dtype=dtype)


@composes("shape64")
def wide_shape(input: Tensor) -> Tensor:
    return _cast(ops.shape(input), VarType.INT64)


@composes("masked_fill")
def masked_fill(x: Tensor, mask: Tensor, value: Tensor) -> Tensor:
    return ops.where(_cast(mask, VarType.BOOL), _cast(value, x.dtype), x)


def _as_rank(count: Tensor) -> Tensor:
    return _cast(count, VarType.INT64) if state.level.matrix_rank_is_int64 else count


@composes("matrix_rank matrix_rank_tol")
def matrix_rank(
    x: Tensor, use_default_tol: bool, hermitian: bool, tol: float = 0.0, atol_tensor: Tensor | None = None
) -> Tensor:
    return _as_rank(
        ops.matrix_rank(x, atol_tensor, tol=tol, use_default_tol=use_default_tol, hermitian=hermitian)
    )


@composes("matrix_rank_atol_rtol")
def matrix_rank_within(x: Tensor, atol: Tensor, rtol: Tensor | None, hermitian: bool) -> Tensor:
    return _as_rank(ops.matrix_rank_atol_rtol(x, atol, rtol, hermitian=hermitian))


@composes("lu")
def lu(x: Tensor, pivot: bool) -> tuple[Tensor, Tensor, Tensor] | None:
    if not (x.ndim == 2 and state.level.lu_info_is_zero_dim):
        return None
    factors, pivots, info = ops.lu(x, pivots=pivot)
    return factors, pivots, ops.reshape2(info, shape=[])


@composes("slogdet_v2")
def sign_and_logarithm(x: Tensor) -> tuple[Tensor, Tensor]:
    sign, logarithm = ops.unbind(ops.slogdeterminant(x))
    return sign, ops.real(logarithm) if TO_TORCH[x.dtype].is_complex else logarithm


@composes("index_select_strided")
def item_along(x: Tensor, index: int, axis: int) -> Tensor:
    return ops.slice(x, axes=[axis], starts=[index], ends=[index + 1 or 2**31 - 1], decrease_axis=[axis])


@composes("view_slice")
def rows_between(input: Tensor, begin_idx: int, end_idx: int) -> Tensor:
    return ops.slice(input, axes=[0], starts=[begin_idx], ends=[end_idx])


@composes("asgd")
def averaged_descent(
    param: Tensor,
    grad: Tensor,
    learning_rate: Tensor,
    d: Tensor,
    y: Tensor,
    n: Tensor,
    master_param: Tensor | None,
) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
    """The kernel is given this batch's last gradient as `y`, where our entry holds those of all batches."""
    exact = param if master_param is None else master_param
    d = ops.elementwise_add(ops.elementwise_sub(d, y), _cast(grad, d.dtype))
    rate = ops.elementwise_div(_cast(learning_rate, exact.dtype), _cast(n, exact.dtype))
    exact = ops.elementwise_sub(
        exact, ops.elementwise_mul(_cast(d, exact.dtype), ops.reshape2(rate, shape=[]))
    )
    return _cast(exact, param.dtype), d, ops.assign(grad), None if master_param is None else exact


@composes("random")
def random_whole_numbers(x: Tensor, from_: int, to: int) -> Tensor:
    return _cast(ops.randint(low=from_, high=to, shape=ops.shape(x)), x.dtype)


@composes("copy_to")
def copy_to(x: Any, place: Place, blocking: bool) -> Tensor:
    return x._copy_to(place, blocking)


@composes("all_gather")
def all_gather(x: Tensor, ring_id: int, nranks: int) -> Tensor:
    return ops.c_allgather(x, ring_id=ring_id, nranks=nranks)


@composes("all_to_all")
def all_to_all(x: Tensor, ring_id: int) -> Tensor:
    return ops.alltoall(x, ring_id=ring_id)


@composes("broadcast")
def broadcast(x: Tensor, ring_id: int, root: int) -> Tensor:
    return ops.c_broadcast(x, ring_id=ring_id, root=root)


@composes("reduce_scatter")
def reduce_scatter(x: Tensor, ring_id: int, nranks: int) -> Tensor:
    return ops.c_reducescatter(x, ring_id=ring_id, nranks=nranks)


def _reduction(reduce_type: int) -> str:
    if not 0 <= reduce_type < len(_REDUCTIONS):
        raise NotImplementedError(f"reduce_type={reduce_type} is not supported, only 0 to 3: {_REDUCTIONS}.")
    return _REDUCTIONS[reduce_type]


@composes("all_reduce")
def all_reduce(x: Tensor, ring_id: int, reduce_type: int) -> Tensor:
    return getattr(ops, f"c_allreduce_{_reduction(reduce_type)}")(x, ring_id=ring_id)


@composes("reduce")
def reduce(x: Tensor, ring_id: int, root_id: int, reduce_type: int) -> Tensor:
    return getattr(ops, f"c_reduce_{_reduction(reduce_type)}")(x, ring_id=ring_id, root_id=root_id)


@composes("moe_combine_grad")
def moe_combine_grad(x: Tensor, combine_weights: Tensor, scatter_index: Tensor, y_grad: Tensor) -> Any:
    """ERNIE's PyLayer calls this, and sums the weights' gradient over its last axis itself."""
    shape, grad = [*combine_weights.shape, 1], ops.unsqueeze2(y_grad, axes=[1])
    rows, weights = ops.reshape2(scatter_index, shape=shape), ops.reshape2(combine_weights, shape=shape)
    shares = ops.elementwise_mul(grad, _cast(weights, grad.dtype))
    x_grad = ops.scatter_nd_add(ops.fill_zeros_like(x), rows, shares)
    return x_grad, _cast(ops.elementwise_mul(grad, ops.gather_nd(x, rows)), weights.dtype)
