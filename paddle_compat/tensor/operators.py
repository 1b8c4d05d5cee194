"""Tensor's arithmetic, comparison and bitwise operators."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch

from .._core.state import state
from .._core.tensor import Tensor
from .._ops import ops
from ._operands import as_operands, compare, fit_for, inexact
from ._shortcuts import WIDE_FLOATS, operator_shortcut

__all__: list[str] = []

Binary = Callable[[Tensor, Any], Tensor]
_OPERANDS = (Tensor, int, float, complex, np.ndarray, np.generic, list, tuple, torch.Tensor)


def _operator(on_tensors: Binary, on_number: Binary | None = None, reflected: bool = False) -> Binary:
    """`on_number` is a shortcut for a real number, such as `scale` for a sum."""

    def general(x: Tensor, other: Any) -> Tensor:
        if not isinstance(other, _OPERANDS):
            return NotImplemented
        if isinstance(other, np.generic):
            other = other.item()
        if on_number and type(other) in (int, float):
            return on_number(fit_for(x, other), other)
        x, y = as_operands(x, other)
        return on_tensors(y, x) if reflected else on_tensors(x, y)

    return general


def _scale(x: Tensor, factor: float, bias: float = 0) -> Tensor:
    return ops.scale(x, scale=factor, bias=bias)


def _divide_by_number(x: Tensor, number: float) -> Tensor:
    return _scale(inexact(x), 1 / number if number else math.copysign(math.inf, number))


def _true_divide(x: Tensor, y: Tensor) -> Tensor:
    return ops.elementwise_div(inexact(x), inexact(y))


def _floor_divide(x: Tensor, y: Tensor) -> Tensor:
    return ops.elementwise_floordiv(x, y, truncate=state.level.floor_divide_truncates)


def _op(type: str) -> Binary:
    return lambda x, y: getattr(ops, type)(x, y)


def _attach() -> None:
    add = _operator(_op("elementwise_add"), lambda x, n: _scale(x, 1, n))
    multiply = _operator(_op("elementwise_mul"), _scale)
    operators = {
        "add": operator_shortcut(add, torch.Tensor.add),
        "radd": operator_shortcut(add, torch.Tensor.add),
        "sub": operator_shortcut(
            _operator(_op("elementwise_sub"), lambda x, n: _scale(x, 1, -n)), torch.Tensor.sub
        ),
        "rsub": operator_shortcut(
            _operator(_op("elementwise_sub"), lambda x, n: _scale(x, -1, n), True), torch.rsub
        ),
        "mul": operator_shortcut(multiply, torch.Tensor.mul),
        "rmul": operator_shortcut(multiply, torch.Tensor.mul),
        "truediv": operator_shortcut(_operator(_true_divide, _divide_by_number), torch.Tensor.div),
        "rtruediv": _operator(_true_divide, reflected=True),
        "pow": operator_shortcut(
            _operator(_op("elementwise_pow"), lambda x, n: ops.pow(x, factor=n)), torch.pow
        ),
        "rpow": _operator(_op("elementwise_pow"), reflected=True),
    }
    operators |= {"div": operators["truediv"], "rdiv": operators["rtruediv"]}
    for name, function in {
        "floordiv": _floor_divide,
        "matmul": _op("matmul_v2"),
        "mod": _op("elementwise_mod"),
        "and": _op("bitwise_and"),
        "or": _op("bitwise_or"),
        "xor": _op("bitwise_xor"),
        "lshift": _op("bitwise_left_shift"),
        "rshift": _op("bitwise_right_shift"),
    }.items():
        operators |= {name: _operator(function), f"r{name}": _operator(function, reflected=True)}
    operators["matmul"] = operator_shortcut(operators["matmul"], torch.matmul, WIDE_FLOATS)
    for name, type in {
        "lt": "less_than",
        "le": "less_equal",
        "gt": "greater_than",
        "ge": "greater_equal",
    }.items():
        operators[name] = operator_shortcut(_operator(_op(type)), getattr(torch, name))
    operators |= {"eq": _operator(partial(compare, "equal")), "ne": _operator(partial(compare, "not_equal"))}
    unary = {
        "neg": lambda x: _scale(x, -1),
        "pos": lambda x: x,
        "abs": lambda x: ops.abs(x),
        "invert": lambda x: ops.bitwise_not(x),
    }
    for name, operator in {**operators, **unary}.items():
        setattr(Tensor, f"__{name}__", operator)


_attach()
