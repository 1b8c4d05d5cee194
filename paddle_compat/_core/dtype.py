"""Paddle's type codes, and their NumPy and torch equivalents."""

from enum import IntEnum
from typing import Any

import numpy as np
import torch

from .errors import ArgumentTypeError


class VarType(IntEnum):
    """Element types and variable kinds, which share one enumeration in Paddle's program format."""

    BOOL = 0
    INT16 = 1
    INT32 = 2
    INT64 = 3
    FP16 = 4
    FP32 = 5
    FP64 = 6
    LOD_TENSOR = 7
    SELECTED_ROWS = 8
    FEED_MINIBATCH = 9
    FETCH_LIST = 10
    STEP_SCOPES = 11
    LOD_RANK_TABLE = 12
    LOD_TENSOR_ARRAY = 13
    PLACE_LIST = 14
    READER = 15
    RAW = 17
    UINT8 = 20
    INT8 = 21
    BF16 = 22
    COMPLEX64 = 23
    COMPLEX128 = 24
    STRING = 25
    STRINGS = 26
    VOCAB = 27
    FP8_E4M3FN = 32
    FP8_E5M2 = 33
    UINT16 = 36
    UINT32 = 37
    UINT64 = 38

    # Paddle 3's names for the same members.
    FLOAT16, FLOAT32, FLOAT64, BFLOAT16 = FP16, FP32, FP64, BF16
    FLOAT8_E4M3FN, FLOAT8_E5M2 = FP8_E4M3FN, FP8_E5M2
    DENSE_TENSOR, DENSE_TENSOR_ARRAY = LOD_TENSOR, LOD_TENSOR_ARRAY

    def __repr__(self) -> str:
        return f"paddle.{_NAMES[self]}" if self in _NAMES else f"VarType.{self.name}"

    __str__ = __repr__

    def __format__(self, spec: str) -> str:
        return format(repr(self), spec)

    def __bool__(self) -> bool:
        return True


dtype = VarType

_NAMES = {
    VarType.BOOL: "bool",
    VarType.UINT8: "uint8",
    VarType.INT8: "int8",
    VarType.INT16: "int16",
    VarType.INT32: "int32",
    VarType.INT64: "int64",
    VarType.FP16: "float16",
    VarType.BF16: "bfloat16",
    VarType.FP32: "float32",
    VarType.FP64: "float64",
    VarType.COMPLEX64: "complex64",
    VarType.COMPLEX128: "complex128",
    VarType.FP8_E4M3FN: "float8_e4m3fn",
    VarType.FP8_E5M2: "float8_e5m2",
    VarType.UINT16: "uint16",
    VarType.UINT32: "uint32",
    VarType.UINT64: "uint64",
}
TO_TORCH: dict[int, torch.dtype] = {code: getattr(torch, name) for code, name in _NAMES.items()}
FROM_TORCH: dict[torch.dtype, VarType] = {TO_TORCH[code]: code for code in _NAMES}
# NumPy has no bfloat16, so Paddle keeps its bits in uint16 arrays and accepts that name for it.
_BY_NAME = {name: code for code, name in _NAMES.items()} | {"uint16": VarType.BF16}
#: The types of the arrays that hold the bits of the floats that NumPy lacks.
_BITS = {VarType.BF16: "uint16", VarType.FP8_E4M3FN: "int8", VarType.FP8_E5M2: "int8"}
_BY_NUMPY = {np.dtype(name): _BY_NAME[name] for code, name in _NAMES.items() if code not in _BITS}

# Sets of types, for an op's `dtypes=`. Combine them with `|`.
BOOL = frozenset({torch.bool})
HALF = frozenset({torch.float16, torch.bfloat16})
FLOAT32_64 = frozenset({torch.float32, torch.float64})
FLOAT = HALF | FLOAT32_64
COMPLEX = frozenset({torch.complex64, torch.complex128})
INT32_64 = frozenset({torch.int32, torch.int64})
INT = INT32_64 | {torch.uint8, torch.int8, torch.int16}
#: Types for storage, which few ops compute in.
FLOAT8 = frozenset({torch.float8_e4m3fn, torch.float8_e5m2})
WIDE_UNSIGNED = frozenset({torch.uint16, torch.uint32, torch.uint64})
REAL = FLOAT | INT32_64
NUMBER = REAL | COMPLEX

_default = VarType.FP32


def as_dtype(value: Any) -> VarType:
    """Any spelling of a type: a VarType or its code, a name, a NumPy, Python or torch type.

    None is the default float type.
    """
    if type(value) is VarType:
        return value
    if value is None:
        return _default
    if isinstance(value, str) and value in _BY_NAME:
        return _BY_NAME[value]
    if isinstance(value, torch.dtype) and value in FROM_TORCH:
        return FROM_TORCH[value]
    if type(value) is int and value in TO_TORCH:
        return VarType(value)
    if isinstance(value, np.dtype) and value in _BY_NUMPY:  # NumPy takes microseconds to name a type.
        return _BY_NUMPY[value]
    try:
        return _BY_NAME[np.dtype(value).name]
    except (TypeError, KeyError):
        raise ArgumentTypeError(
            f"dtype must be one of {', '.join(_NAMES.values())}, not {value!r}."
        ) from None


def torch_dtype(value: Any) -> torch.dtype:
    return TO_TORCH[value if type(value) is VarType else as_dtype(value)]


def dtype_name(value: Any) -> str:
    return _NAMES[as_dtype(value)]


def numpy_dtype(value: Any) -> np.dtype:
    code = as_dtype(value)
    return np.dtype(_BITS.get(code) or _NAMES[code])


def set_default_dtype(d: Any) -> None:
    """Set the type of new float tensors and parameters."""
    global _default
    code = as_dtype(d)
    if TO_TORCH.get(code) not in FLOAT:
        raise TypeError(f"The default dtype must be float16, bfloat16, float32 or float64, not {d!r}.")
    _default = code


def get_default_dtype() -> str:
    return _NAMES[_default]
