"""Tensor's arithmetic, comparison and bitwise operators."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from .. import kernels
from .._core.dtype import VarType
from .._core.state import state
from .._core.tensor import Tensor
from .._ops import ops
from ._operands import (
    COMPLEX_TYPES,
    FLOAT_TYPES,
    INEXACT_TYPES,
    as_operands,
    compare,
    constant_for,
    fit_for,
    in_dtype,
    inexact,
    remainder_of,
)
from ._shortcuts import operator_shortcut

__all__: list[str] = []

Binary = Callable[[Tensor, Any], Tensor]
_OPERANDS = (Tensor, int, float, complex, np.ndarray, np.generic, list, tuple, torch.Tensor)


def _operator(
    on_tensors: Binary, on_number: Binary | None = None, reflected: bool = False, promotes: bool = True
) -> Binary:
    """`on_number` is a shortcut for a real number, such as `scale` for a sum."""

    def general(x: Tensor, other: Any) -> Tensor:
        if not isinstance(other, _OPERANDS):
            return NotImplemented
        if isinstance(other, np.generic):
            other = constant_for(x, other.item()) if _takes_tensors_type(other, x) else other.item()
        if on_number and type(other) in (int, float):
            return on_number(x, other)
        if isinstance(other, Tensor) and not promotes and _left_wins(x, other):
            other = in_dtype(other, x.dtype)
        x, y = as_operands(x, other)
        return on_tensors(y, x) if reflected else on_tensors(x, y)

    return general


def _takes_tensors_type(value: Any, x: Tensor) -> bool:
    """Paddle sees no number in a NumPy scalar other than float64, and so promotes nothing for it."""
    if isinstance(value, np.integer):
        return x.dtype is not VarType.BOOL
    return isinstance(value, np.floating) and not isinstance(value, float)


def _left_wins(x: Tensor, y: Tensor) -> bool:
    floats = x.dtype in FLOAT_TYPES and y.dtype in FLOAT_TYPES
    return floats and state.level.few_operators_promote and not state.cast_inputs


def _axis(y: Tensor) -> int:
    return 0 if state.level.operators_align_free_axis and y.ndim and y.shape[0] == -1 else -1


def _scale(x: Tensor, factor: float, bias: float = 0) -> Tensor:
    return ops.scale(x, scale=factor, bias=bias)


def _affine(x: Tensor, factor: float, bias: float = 0) -> Tensor:
    level = state.level
    if level.operators_keep_integers and x.dtype not in INEXACT_TYPES and factor % 1 == bias % 1 == 0:
        factor, bias = int(factor), int(bias)
    out = _scale(fit_for(x, factor + bias), factor, bias)
    stays_bool = x.dtype is VarType.BOOL and out.dtype is VarType.INT64 and level.scaled_bools_stay_bools
    return in_dtype(out, x.dtype) if stays_bool else out


def _divide_by_number(x: Tensor, number: float) -> Tensor:
    if state.level.operators_keep_integers and x.dtype not in INEXACT_TYPES:
        return ops.elementwise_div(x, constant_for(x, number))
    return _scale(inexact(x), 1 / number if number else math.copysign(math.inf, number))


def _divide_number(x: Tensor, number: float) -> Tensor:
    return _true_divide(*as_operands(x if state.level.operators_keep_integers else inexact(x), number)[::-1])


def _true_divide(x: Tensor, y: Tensor) -> Tensor:
    level = state.level
    keeps = level.operators_keep_integers or (state.static and level.static_divide_keeps_integers)
    if not keeps or x.dtype is VarType.BOOL:
        x, y = inexact(x), inexact(y)
    return ops.elementwise_div(x, y, axis=_axis(y))


def _floor_divide(x: Tensor, y: Tensor) -> Tensor:
    return ops.elementwise_floordiv(x, y, axis=_axis(y), truncate=state.level.floor_divide_truncates)


def _power(x: Tensor, number: float) -> Tensor:
    if state.level.operators_keep_integers and x.dtype not in INEXACT_TYPES:
        number = int(number)
    return ops.pow(fit_for(x, number), factor=number)


def _op(type: str) -> Binary:
    return lambda x, y: getattr(ops, type)(x, y)


def _aligning(type: str) -> Binary:
    return lambda x, y: getattr(ops, type)(x, y, axis=_axis(y))


def _comparison(type: str) -> Binary:
    general = _operator(lambda x, y: compare(type, x, y, _axis(y)))

    def operator(x: Tensor, other: Any) -> Tensor:
        as_truth = isinstance(other, int) and x.dtype is VarType.BOOL and state.level.bools_compare_with_truth
        return general(x, bool(other) if as_truth else other)

    return operator


def _matmul(x: Tensor, y: Any) -> Tensor:
    if isinstance(y, Tensor) and not state.cast_inputs and y.dtype not in COMPLEX_TYPES:
        y = in_dtype(y, x.dtype)
    return _product(x, y)


_product = _operator(_op("matmul_v2"))


def _attach() -> None:
    add = _operator(_aligning("elementwise_add"), lambda x, n: _affine(x, 1, n))
    multiply = _operator(_aligning("elementwise_mul"), _affine)
    subtract, power = _aligning("elementwise_sub"), _aligning("elementwise_pow")
    operators = {
        "add": operator_shortcut(add, torch.Tensor.add),
        "radd": operator_shortcut(add, torch.Tensor.add),
        "sub": operator_shortcut(_operator(subtract, lambda x, n: _affine(x, 1, -n)), torch.Tensor.sub),
        "rsub": operator_shortcut(_operator(subtract, lambda x, n: _affine(x, -1, n), True), torch.rsub),
        "mul": operator_shortcut(multiply, torch.Tensor.mul),
        "rmul": operator_shortcut(multiply, torch.Tensor.mul),
        "truediv": operator_shortcut(
            _operator(_true_divide, _divide_by_number, promotes=False), torch.Tensor.div
        ),
        "rtruediv": _operator(_true_divide, _divide_number, reflected=True),
        "pow": operator_shortcut(_operator(power, _power, promotes=False), torch.pow, keeps_numbers=True),
        "rpow": _operator(power, reflected=True),
        "matmul": operator_shortcut(_matmul, kernels.matmul, keeps_numbers=True),
        "rmatmul": _operator(_op("matmul_v2"), reflected=True),
        "eq": _comparison("equal"),
        "ne": _comparison("not_equal"),
    }
    operators |= {"div": operators["truediv"], "rdiv": operators["rtruediv"]}
    for name, function in {
        "floordiv": _floor_divide,
        "mod": lambda x, y: remainder_of(x, y, _axis(y)),
        "and": _op("bitwise_and"),
        "or": _op("bitwise_or"),
        "xor": _op("bitwise_xor"),
        "lshift": _op("bitwise_left_shift"),
        "rshift": _op("bitwise_right_shift"),
    }.items():
        operators[name] = _operator(function, promotes=False)
        operators[f"r{name}"] = _operator(function, reflected=True)
    for name, type in {
        "lt": "less_than",
        "le": "less_equal",
        "gt": "greater_than",
        "ge": "greater_equal",
    }.items():
        operators[name] = operator_shortcut(_comparison(type), getattr(torch, name))
    unary = {
        "neg": lambda x: _scale(x, -1),
        "pos": lambda x: x,
        "abs": lambda x: ops.abs(x),
        "invert": lambda x: ops.bitwise_not(x),
    }
    for name, operator in {**operators, **unary}.items():
        setattr(Tensor, f"__{name}__", operator)


_attach()
