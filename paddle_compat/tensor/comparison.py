"""Comparisons, logic, bitwise functions and tests of values."""

from collections.abc import Callable

from .._core.checks import check_type
from .._core.dtype import BOOL, REAL
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.storage import write_to
from .._ops import ops
from ._keywords import with_out
from ._methods import method
from ._operands import (
    alias,
    check_early_dtype,
    check_tensors,
    compare,
    constant_for,
    inplace_broadcast,
    promoted,
)

__all__ = """allclose bitwise_and bitwise_and_ bitwise_invert bitwise_invert_ bitwise_left_shift
    bitwise_left_shift_ bitwise_not bitwise_not_ bitwise_or bitwise_or_ bitwise_right_shift bitwise_right_shift_
    bitwise_xor bitwise_xor_ eq equal equal_ equal_all ge greater greater_equal greater_equal_ greater_than
    greater_than_ gt is_empty isclose isfinite isin isinf isnan isneginf isposinf isreal le less less_ less_equal
    less_equal_ less_than less_than_ logical_and logical_and_ logical_not logical_not_ logical_or logical_or_
    logical_xor logical_xor_ lt ne not_equal not_equal_ signbit""".split()

Function = Callable[..., Tensor]


def _named(function: Function, name: str) -> Function:
    function.__name__ = function.__qualname__ = name
    return function


def _into(out: Tensor | None, result: Tensor) -> Tensor:
    if out is None:
        return result
    check_type(out, "out", Tensor)
    return write_to(out, result)


def _comparison(type: str) -> Function:
    def function(x: Tensor, y: Tensor | float, name: str | None = None) -> Tensor:
        check_tensors(x)
        check_type(y, "y", (Tensor, int, float))
        for operand in (x, y) if isinstance(y, Tensor) else (x,):
            check_early_dtype(operand, REAL | BOOL)
        return compare(type, x, y if isinstance(y, Tensor) else constant_for(x, y))

    return method(with_out(_named(function, type)))


def _connective(type: str) -> Function:
    def function(x: Tensor, y: Tensor, out: Tensor | None = None, name: str | None = None) -> Tensor:
        x, y = promoted(x, y)
        return _into(out, getattr(ops, type)(x, y))

    return method(with_out(_named(function, type)))


def _negation(type: str) -> Function:
    def function(x: Tensor, out: Tensor | None = None, name: str | None = None) -> Tensor:
        return _into(out, getattr(ops, type)(x))

    return method(with_out(_named(function, type)))


def _predicate(name: str, type: str = "") -> Function:
    op_type = type or name

    def function(x: Tensor, name: str | None = None) -> Tensor:
        return getattr(ops, op_type)(x)

    return method(with_out(_named(function, name)))


equal, not_equal = map(_comparison, ("equal", "not_equal"))
less_than, less_equal = map(_comparison, ("less_than", "less_equal"))
greater_than, greater_equal = map(_comparison, ("greater_than", "greater_equal"))
logical_and, logical_or, logical_xor = map(_connective, ("logical_and", "logical_or", "logical_xor"))
bitwise_and, bitwise_or, bitwise_xor = map(_connective, ("bitwise_and", "bitwise_or", "bitwise_xor"))
logical_not, bitwise_not = map(_negation, ("logical_not", "bitwise_not"))
isfinite, isinf, isnan = (_predicate(name, f"{name}_v2") for name in ("isfinite", "isinf", "isnan"))
isposinf, isneginf, isreal, signbit = map(_predicate, ("isposinf", "isneginf", "isreal", "signbit"))
is_empty = _predicate("is_empty")


@method
def bitwise_left_shift(
    x: Tensor, y: Tensor, is_arithmetic: bool = True, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """The arithmetic and the logical shift to the left are the same."""
    return _into(out, ops.bitwise_left_shift(*promoted(x, y)))


@method
def bitwise_right_shift(
    x: Tensor, y: Tensor, is_arithmetic: bool = True, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    return _into(out, ops.bitwise_right_shift(*promoted(x, y), is_arithmetic=is_arithmetic))


@method
def equal_all(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Whether the shapes and all the values are equal."""
    return ops.equal_all(x, y)


def _closeness(type: str) -> Function:
    def function(
        x: Tensor,
        y: Tensor,
        rtol: float = 1e-05,
        atol: float = 1e-08,
        equal_nan: bool = False,
        name: str | None = None,
    ) -> Tensor:
        if state.static:
            check_type(rtol, "rtol", (float, Tensor))
            check_type(atol, "atol", (float, Tensor))
        check_type(equal_nan, "equal_nan", bool)
        tolerances = {
            key: value if isinstance(value, Tensor) else str(value)
            for key, value in (("rtol", rtol), ("atol", atol))
        }
        return getattr(ops, type)(x, y, **tolerances, equal_nan=equal_nan)

    return method(with_out(_named(function, type)))


allclose, isclose = map(_closeness, ("allclose", "isclose"))


@method
def isin(
    x: Tensor, test_x: Tensor, assume_unique: bool = False, invert: bool = False, name: str | None = None
) -> Tensor:
    return ops.isin(x, test_x, invert=invert)


equal_, not_equal_, less_than_ = map(inplace_broadcast, (equal, not_equal, less_than))
less_equal_, greater_than_, greater_equal_ = map(inplace_broadcast, (less_equal, greater_than, greater_equal))
logical_and_, logical_or_ = map(inplace_broadcast, (logical_and, logical_or))
logical_xor_, logical_not_ = map(inplace_broadcast, (logical_xor, logical_not))
bitwise_and_, bitwise_or_, bitwise_xor_ = map(inplace_broadcast, (bitwise_and, bitwise_or, bitwise_xor))
bitwise_left_shift_, bitwise_right_shift_ = map(inplace_broadcast, (bitwise_left_shift, bitwise_right_shift))
bitwise_not_ = inplace_broadcast(bitwise_not)
bitwise_invert, bitwise_invert_ = alias(bitwise_not, "bitwise_invert"), alias(bitwise_not_, "bitwise_invert_")
eq, ne, le, ge = map(alias, (equal, not_equal, less_equal, greater_equal), ("eq", "ne", "le", "ge"))
lt, less, less_ = alias(less_than, "lt"), alias(less_than, "less"), alias(less_than_, "less_")
gt, greater = alias(greater_than, "gt"), alias(greater_than, "greater")
