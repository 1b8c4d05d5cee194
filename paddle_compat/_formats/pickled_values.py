"""The values of Python's and NumPy's that a checkpoint may hold, and what stands in for each name that makes one."""

import argparse
import datetime
import os
import pathlib
import random
import re
import types
import uuid
from collections import Counter, OrderedDict, defaultdict, deque
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from .files import FormatError

#: A few bytes could otherwise ask for any amount of memory, as `list(range(10**12))` does.
_LONGEST_RANGE, _MOST_DIGITS = 10**7, 10**4


class UntrustedPickleError(FormatError):
    """A pickle asks for code to be run."""


def _plain_dtype(name: str, *_: Any) -> np.dtype:
    if not re.fullmatch(r"[biufcSUOMm]\d{1,6}", name):
        raise UntrustedPickleError(f"the NumPy type {name!r}")
    return np.dtype("O" if name[0] == "O" else name, copy=True)


def _scalar(dtype: np.dtype, data: bytes | str) -> Any:
    return np.frombuffer(data.encode("latin1") if isinstance(data, str) else data, dtype, 1)[0]


def _lod_tensor(expression: str, names: dict[str, Any]) -> Any:
    """Paddle pickles a LoDTensor as `eval("data", {"data": array})`."""
    if expression != "data":
        raise UntrustedPickleError("builtins.eval")
    return names["data"]


def latin1(text: str, encoding: str) -> bytes:
    return text.encode({"latin1": "latin1"}[encoding])


def _range(*bounds: int) -> range:
    if len(made := range(*bounds)) > _LONGEST_RANGE:
        raise UntrustedPickleError(f"a range of more than {_LONGEST_RANGE} numbers")
    return made


def _decimal(text: str) -> Decimal:
    if abs((made := Decimal(text)).adjusted()) > _MOST_DIGITS:
        raise UntrustedPickleError(f"a Decimal of more than {_MOST_DIGITS} digits")
    return made


def _fraction(*terms: int | str) -> Fraction:
    return Fraction(*map(int, terms[0].split("/") if isinstance(terms[0], str) else terms))


def _bytearray(data: bytes | str = b"", encoding: str = "latin1") -> bytearray:
    return bytearray(data.encode("latin1") if isinstance(data, str) else b"" + data)


#: Their state is a dict of attributes.
WITH_ATTRIBUTES = (OrderedDict, argparse.Namespace, types.SimpleNamespace)
_PLAIN = [
    *(tuple, list, dict, set, frozenset, complex, slice, int, float, bool),
    *(*WITH_ATTRIBUTES, defaultdict, Counter, deque, uuid.UUID, random.Random),
    *(datetime.date, datetime.time, datetime.datetime, datetime.timedelta, datetime.timezone),
    *(np.dtype(code).type for code in "?bBhHiIlLqQefdFD"),
]
#: A path of another system can't be opened here, but keeps its text.
_PATHS = {
    "PurePosixPath": pathlib.PurePosixPath,
    "PureWindowsPath": pathlib.PureWindowsPath,
    "PosixPath": pathlib.PurePosixPath if os.name == "nt" else pathlib.Path,
    "WindowsPath": pathlib.Path if os.name == "nt" else pathlib.PureWindowsPath,
}
VALUES: dict[str, Any] = {
    **{f"{kind.__module__}.{kind.__name__}": kind for kind in _PLAIN},
    **{f"{module}.{name}": kind for name, kind in _PATHS.items() for module in ("pathlib", "pathlib._local")},
    **dict.fromkeys(("numpy.bool", "numpy.bool_"), np.bool_),
    **dict.fromkeys(("builtins.range", "builtins.xrange"), _range),
    "builtins.long": int,
    "builtins.bytearray": _bytearray,
    "decimal.Decimal": _decimal,
    "fractions.Fraction": _fraction,
    "builtins.bytes": lambda: b"",
    "builtins.eval": _lod_tensor,
    "_codecs.encode": latin1,
    "numpy.dtype": _plain_dtype,
    "numpy.ndarray": None,  # Only ever an argument of `_reconstruct`.
    "numpy.core.multiarray._reconstruct": lambda *_: np.empty(0, "int8"),
    "numpy.core.multiarray.scalar": _scalar,
    "numpy.core.numeric._frombuffer": lambda data, dtype, shape, order: np.frombuffer(data, dtype).reshape(
        shape, order=order
    ),
}
