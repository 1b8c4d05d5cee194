"""Argument checks that API functions share. The dispatch point checks tensor inputs and their types."""

from collections.abc import Collection, Iterable
from typing import Any, TypeVar

import numpy as np
import torch

from .dtype import FROM_TORCH, VarType, as_dtype, dtype_name, torch_dtype
from .errors import ArgumentTypeError, AxisError, RequirementError
from .state import state

T = TypeVar("T")
_INT = frozenset({int})


def given(value: T | None, name: str) -> T:
    """An argument that Paddle's signature lets default to None, but that its op needs."""
    if value is None:
        raise ArgumentTypeError(f"{name} must be given.")
    return value


def check_type(value: Any, name: str, types: type | tuple[type, ...]) -> None:
    if not isinstance(value, types):
        # Paddle's dygraph takes NumPy's numbers for Python's.
        if isinstance(value, np.number) and not state.static and isinstance(value.item(), types):
            return
        wanted = " or ".join(t.__name__ for t in (types if isinstance(types, tuple) else (types,)))
        raise ArgumentTypeError(f"{name} must be {wanted}, not {type(value).__name__}.")


def are_ints(values: Iterable[object]) -> bool:
    """Whether each is Python's own int, and so no bool, NumPy number or tensor."""
    return _INT.issuperset(map(type, values))


def check_dtype(dtype: Any, name: str, allowed: Collection[torch.dtype]) -> VarType:
    """`dtype`, in any spelling, as a VarType, if it is one of `allowed`."""
    if torch_dtype(dtype) not in allowed:
        wanted = ", ".join(sorted(dtype_name(FROM_TORCH[t]) for t in allowed))
        raise ArgumentTypeError(f"The dtype of {name} must be one of {wanted}, not {dtype_name(dtype)}.")
    return as_dtype(dtype)


def require(holds: bool, message: str) -> None:
    if not holds:
        raise RequirementError(message)


def check_choice(value: Any, name: str, choices: Collection[Any]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_axis(axis: int, ndim: int, name: str = "axis") -> int:
    """`axis` counted from the front. A 0-D tensor has the one axis 0, or -1."""
    rank = max(ndim, 1)
    if not -rank <= axis < rank:
        raise AxisError(f"{name} must be in [{-rank}, {rank}) for a tensor of {ndim} dimensions, not {axis}.")
    return axis % rank
