"""Comparison operators by their symbols."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from ..._core.checks import check_choice
from ..._core.tensor import Tensor
from .runtime import and_

_COMPARISONS: dict[str, Callable[[Any, Any], object]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "is": operator.is_,
    "is not": operator.is_not,
    "in": lambda item, items: item in items,
    "not in": lambda item, items: item not in items,
}


def convert_shape_compare(left: object, *args: Any) -> Any:
    """A chain such as `a, "<", b, "!=", c`. Tensors compare as wholes, so the result is one truth value."""
    if not args or len(args) % 2:
        raise ValueError("convert_shape_compare takes a value, and then pairs of an operator and a value.")
    symbol, right, *rest = args
    check_choice(symbol, "Each operator", _COMPARISONS)
    result = _COMPARISONS[symbol](left, right)
    if isinstance(result, Tensor):
        result = result.any() if symbol == "!=" else result.all()
    return and_(result, partial(convert_shape_compare, right, *rest)) if rest else result
