"""Comparison operators by their symbols."""

import ast
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from ..._core.checks import check_choice
from ..._core.tensor import Tensor
from .runtime import and_

_COMPARISONS: dict[str, tuple[type[ast.cmpop], Callable[[Any, Any], Any]]] = {
    "==": (ast.Eq, operator.eq),
    "!=": (ast.NotEq, operator.ne),
    "<": (ast.Lt, operator.lt),
    "<=": (ast.LtE, operator.le),
    ">": (ast.Gt, operator.gt),
    ">=": (ast.GtE, operator.ge),
    "is": (ast.Is, operator.is_),
    "is not": (ast.IsNot, operator.is_not),
    "in": (ast.In, lambda item, items: item in items),
    "not in": (ast.NotIn, lambda item, items: item not in items),
}
_SYMBOLS = {kind: symbol for symbol, (kind, _) in _COMPARISONS.items()}


def cmpop_node_to_str(node: ast.cmpop) -> str:
    return _SYMBOLS[type(node)]


def convert_shape_compare(left: Any, *args: Any) -> Any:
    """A chain such as `a, "<", b, "!=", c`. Tensors compare as wholes, so the result is one truth value."""
    if not args or len(args) % 2:
        raise ValueError("convert_shape_compare takes a value, and then pairs of an operator and a value.")
    symbol, right, *rest = args
    check_choice(symbol, "Each operator", _COMPARISONS)
    result = _COMPARISONS[symbol][1](left, right)
    if isinstance(result, Tensor):
        result = result.any() if symbol == "!=" else result.all()
    return and_(result, partial(convert_shape_compare, right, *rest)) if rest else result
