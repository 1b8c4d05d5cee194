"""The ops that the core itself builds programs from: constants, copies, casts and sums."""

from collections.abc import Sequence
from functools import reduce
from itertools import zip_longest
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _torch_private as private
from .._core.arrays import from_numpy
from .._core.dtype import BOOL, FLOAT8, INT, NUMBER, torch_dtype
from .._core.op_table import Meta, gradient, op
from .._core.place import current_device
from .constants import operand
from .peeking import can_peek
from .shape_rules import like_first, sizes

SHAPE_SLOTS = {"shape": "ShapeTensor ShapeTensorList*"}


def from_shape_attr(*_: Any, shape: Sequence[int], dtype: int, **__: Any) -> Meta:
    """The shape rule of an op that makes a tensor of a given shape and type."""
    return Meta(sizes(shape), torch_dtype(dtype))


def filled(shape: Sequence[int], value: Any, dtype: torch.dtype, device: torch.device) -> Tensor:
    try:
        return torch.full(shape, value, dtype=dtype, device=device)
    except RuntimeError:
        if min(shape, default=0) < 0:
            raise ValueError(
                f"Each size is expected to be no less than 0, but the shape is {list(shape)}."
            ) from None
        # torch refuses a value that overflows the type, where Paddle casts it.
        wide = torch.int64 if isinstance(value, int) else torch.float64
        return torch.full(shape, value, dtype=wide, device=device).to(dtype)


@op(
    "fill_constant",
    "-> Out",
    attr_slots={**SHAPE_SLOTS, "value": "ValueTensor"},
    infer=from_shape_attr,
    differentiable=False,
    kernels={"full_with_tensor": {}, "ones": {"value": 1}, "zeros": {"value": 0}},
)
def fill_constant(
    *, shape: Sequence[int] = (), value: Any = 0.0, str_value: str = "", dtype: int = 5
) -> Tensor:
    if str_value:  # Files hold `value` as a float32, and this beside it in full.
        value = int(str_value) if str_value.lstrip("-").isdigit() else float(str_value)
    return filled(shape, value, torch_dtype(dtype), current_device())


@op("assign_value", "-> Out", infer=from_shape_attr, differentiable=False)
def assign_value(
    *,
    shape: Sequence[int] = (),
    dtype: int = 5,
    values: Any = (),
    bool_values: Any = (),
    fp32_values: Any = (),
    fp64_values: Any = (),
    int8_values: Any = (),
    int32_values: Any = (),
    int64_values: Any = (),
) -> Tensor:
    lists = (values, bool_values, fp32_values, fp64_values, int8_values, int32_values, int64_values)
    data = next((np.asarray(given) for given in lists if np.size(given)), np.zeros(0))
    return from_numpy(data).to(current_device(), torch_dtype(dtype)).reshape(shape)


@op(
    "assign",
    "X -> Out",
    infer=like_first,
    kernels="""assign_array assign_out depend memcpy memcpy_d2h memcpy_d2h_multi_io memcpy_h2d nop npu_identity
        shadow_feed""",
    ignores="dep dst_place_type format",
)
def assign(x: Tensor) -> Any:
    return x.clone() if isinstance(x, Tensor) else x


def _cast_rule(x: Meta, *, out_dtype: int, **_: Any) -> Meta:
    return x._replace(dtype=torch_dtype(out_dtype))


@op("cast transfer_dtype", "X -> Out", ignores="in_dtype", spellings="dtype=out_dtype", infer=_cast_rule)
def cast(x: Tensor, *, out_dtype: int) -> Tensor:
    target = torch_dtype(out_dtype)
    if x.is_complex() and not target.is_complex and target is not torch.bool:
        x = x.real
    if target in FLOAT8:  # Paddle saturates.
        x = x.float().clamp(torch.finfo(target).min, torch.finfo(target).max)
    return x.to(dtype=target, copy=True)


@gradient("cast", "X Out@GRAD")
def cast_grad(needs: Sequence[bool], x: Tensor, grad: Tensor, **_: Any) -> Any:
    return [grad.to(x.dtype)]


@op("scale", "X -> Out", dtypes=NUMBER | INT | BOOL, attr_slots={"scale": "ScaleTensor"}, infer=like_first)
def scale(x: Tensor, *, scale: float = 1.0, bias: float = 0.0, bias_after_scale: bool = True) -> Tensor:
    if not (x.is_floating_point() or x.is_complex()):
        scale, bias = int(scale), int(bias)
        if x.dtype is torch.bool:
            return (x * scale + bias if bias_after_scale else (x + bias) * scale).bool()
    if bias == 0:
        return x * operand(scale, x)
    if scale == 1:
        return x + operand(bias, x)
    factor, shift = operand(scale, x), operand(bias, x)
    return x * factor + shift if bias_after_scale else (x + shift) * factor


@gradient("scale", "Out@GRAD")
def scale_grad(needs: Sequence[bool], grad: Tensor, *, scale: float = 1.0, **_: Any) -> Any:
    return [grad if scale == 1 else grad * operand(scale, grad)]


def _add_gradients(a: Any, b: Any) -> Any:
    """`a + b`, also for sparse rows, and for tensor arrays, whose gradients have gaps."""
    if a is None or b is None:
        return b if a is None else a
    if isinstance(a, list):
        return [_add_gradients(*pair) for pair in zip_longest(a, b)]
    if a.shape == b.shape and not a.is_sparse:
        return a + b
    scalar = a.numel() == b.numel() == 1 and 0 in (a.ndim, b.ndim)
    if a.shape != b.shape and a.numel() and b.numel() and not scalar:
        raise ValueError(f"The shapes {list(a.shape)} and {list(b.shape)} must be equal.")
    if not (a.numel() and b.numel()):
        return a if a.numel() else b
    return b + a if a.is_sparse else a + b


def _is_rows_like(x: object, first: Tensor) -> bool:
    if not (isinstance(x, Tensor) and x.is_sparse and x.sparse_dim() == 1) or x.requires_grad:
        return False
    return x.shape == first.shape and x.dtype is first.dtype


def _sum_rule(xs: Sequence[Meta]) -> Meta:
    return min(xs, key=lambda x: (x.shape.count(-1), not x.shape))


@op("sum", "X* -> Out", dtypes=NUMBER, infer=_sum_rule, kernels="add_n_array")
def add_n(xs: Sequence[Tensor]) -> Tensor:
    if len(xs) > 2 and can_peek(xs[0]) and all(_is_rows_like(x, xs[0]) for x in xs):
        # Adding them in turn would copy each many times.
        indices, values = map(private.sparse_indices, xs), map(private.sparse_values, xs)
        return torch.sparse_coo_tensor(
            torch.cat([*indices], 1), torch.cat([*values]), xs[0].shape, check_invariants=False
        )
    return assign(xs[0]) if len(xs) == 1 else reduce(_add_gradients, xs)


def _like_rule(x: Meta, *, dtype: int, **_: Any) -> Meta:
    return x if dtype == -1 else x._replace(dtype=torch_dtype(dtype))


@op(
    "fill_any_like",
    "X -> Out",
    infer=_like_rule,
    differentiable=False,
    kernels={"empty_like": {"value": 0}, "ones_like": {"value": 1}, "zeros_like": {"value": 0}},
)
def fill_any_like(x: Tensor, *, value: Any = 0.0, dtype: int = -1) -> Tensor:
    return filled(x.shape, value, x.dtype if dtype == -1 else torch_dtype(dtype), x.device)


@op("empty", "-> Out", attr_slots=SHAPE_SLOTS, infer=from_shape_attr, differentiable=False)
def empty(*, shape: Sequence[int] = (), dtype: int = 5) -> Tensor:
    return torch.empty(shape, dtype=torch_dtype(dtype), device=current_device())
