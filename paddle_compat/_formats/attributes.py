"""An op's attributes, between Python values and their typed messages."""

from numbers import Integral
from typing import Any

import numpy as np

from .._graph.operator import AttrType

_FIELDS = """i f s ints floats strings b bools block_idx l blocks_idx longs float64s var_name vars_name float64
    scalar scalars""".split()
_SCALAR_FIELDS = {1: "b", 2: "i", 3: "r"}
_COMPLEX = 4


def read_attr(message: Any) -> Any:
    """A block is given as its index, and a variable as its name."""
    kind = AttrType(message.type)
    value = getattr(message, _FIELDS[kind])
    return [_read(item) for item in value] if kind.name.endswith("S") else _read(value)


def _read(item: Any) -> Any:
    if isinstance(item, bytes):
        return item.decode(errors="surrogateescape")
    if isinstance(item, int | float | str):
        return item
    return complex(item.c.r, item.c.i) if item.type == _COMPLEX else getattr(item, _SCALAR_FIELDS[item.type])


def kind_of(value: Any) -> AttrType:
    """The type for an attribute that Paddle doesn't declare."""
    many = isinstance(value, list | tuple | np.ndarray)
    items = np.ravel(value).tolist() if many else [value]
    if all(isinstance(x, bool) for x in items) and items:
        name = "BOOL"
    elif all(isinstance(x, Integral) for x in items):
        name = "INT" if all(abs(x) < 2**31 for x in items) else "LONG"
    elif all(isinstance(x, str) for x in items):
        name = "STRING"
    else:
        name = "SCALAR" if any(isinstance(x, complex) for x in items) else "FLOAT64"
    return AttrType[name + "S" * many]


def write_attr(message: Any, name: str, kind: AttrType, value: Any) -> None:
    """Raises TypeError or ValueError if the type can't hold the value."""
    message.name, message.type = name, kind
    many, field = kind.name.endswith("S"), _FIELDS[kind]
    value = value.reshape(-1).tolist() if isinstance(value, np.ndarray | np.generic) else value
    items = list(value) if isinstance(value, list | tuple) else [value]
    if not many and len(items) != 1:
        raise ValueError(f"it takes one value, not {len(items)}")
    single = kind.name.removesuffix("S")
    if single == "SCALAR":
        for item in items:
            _write_scalar(message.scalars.add() if many else message.scalar, item)
    elif many:
        getattr(message, field).extend(map(_CONVERTERS[single], items))
    else:
        setattr(message, field, _CONVERTERS[single](items[0]))


def _whole(value: Any) -> int:
    if value % 1:
        raise ValueError(f"it takes a whole number, not {value}")
    return int(value)


def _encoded(value: Any) -> bytes:
    return value if isinstance(value, bytes) else str.encode(value, errors="surrogateescape")


_CONVERTERS: dict[str, Any] = {
    "INT": _whole,
    "LONG": _whole,
    "BLOCK": _whole,
    "FLOAT": float,
    "FLOAT64": float,
}
_CONVERTERS |= {"BOOL": bool, "STRING": _encoded, "VAR": str}


def _write_scalar(message: Any, value: Any) -> None:
    if isinstance(value, complex):
        message.type, message.c.r, message.c.i = _COMPLEX, value.real, value.imag
    else:
        message.type = 1 if isinstance(value, bool) else 2 if isinstance(value, Integral) else 3
        setattr(message, _SCALAR_FIELDS[message.type], value)
