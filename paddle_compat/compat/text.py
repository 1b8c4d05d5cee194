"""Helpers for code that ran on both Python 2 and 3. Paddle dropped them in 2.5."""

import math
from collections.abc import Callable
from operator import floordiv as floor_division
from typing import Any

__all__ = ["floor_division", "get_exception_message", "int_type", "long_type", "round", "to_bytes", "to_text"]

int_type = long_type = int


def _converted(obj: Any, convert: Callable[[Any], Any], inplace: bool) -> Any:
    if not isinstance(obj, list | set | dict):
        return convert(obj)
    new: Any
    if isinstance(obj, dict):
        new = {convert(key): convert(value) for key, value in obj.items()}
    else:
        new = type(obj)(map(convert, obj))
    if not inplace:
        return new
    obj.clear()
    (obj.extend if isinstance(obj, list) else obj.update)(new)
    return obj


def to_text(obj: Any, encoding: str = "utf-8", inplace: bool = False) -> Any:
    """Decode bytes, or those in a list, set or dict."""
    return _converted(obj, lambda x: x.decode(encoding) if isinstance(x, bytes) else x, inplace)


def to_bytes(obj: Any, encoding: str = "utf-8", inplace: bool = False) -> Any:
    """Encode a string, or those in a list, set or dict."""
    return _converted(obj, lambda x: x.encode(encoding) if isinstance(x, str) else x, inplace)


def round(x: float, d: int = 0) -> float:
    """Halves round away from zero."""
    return math.copysign(math.floor(abs(x) * 10**d + 0.5) / 10**d, x)


def get_exception_message(exc: BaseException) -> str:
    return str(exc)
