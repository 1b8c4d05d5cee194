"""What can be asked of a tensor or a type, and a tensor's conversion to Python's values."""

import hashlib
import warnings
from collections.abc import Iterator
from typing import Any

import torch

from .._core.checks import check_dtype, check_type
from .._core.dtensors import whole
from .._core.dtype import COMPLEX, FLOAT, FLOAT8, INT, TO_TORCH, WIDE_UNSIGNED, VarType, as_dtype, dtype_name
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.program import default_main_program
from .._ops import ops
from ._methods import attribute, method

__all__ = [
    "finfo",
    "iinfo",
    "is_complex",
    "is_floating_point",
    "is_integer",
    "is_tensor",
    "numel",
    "rank",
    "shape",
    "tolist",
]


class NotOneElement(AssertionError, ValueError):
    """Paddle asserts this, where Python's habit is a ValueError."""


class NoLength(AssertionError, TypeError):
    """Paddle asserts this, where NumPy expects a TypeError."""


@method
def is_tensor(x: Any) -> bool:
    return isinstance(x, Tensor)


def _type_of(x: Tensor) -> torch.dtype:
    check_type(x, "x", Tensor)
    return TO_TORCH[x.dtype]


@method
def is_complex(x: Tensor) -> bool:
    return _type_of(x) in COMPLEX


@method
def is_floating_point(x: Tensor) -> bool:
    return _type_of(x) in FLOAT


@method
def is_integer(x: Tensor) -> bool:
    return _type_of(x) in INT


def shape(input: Tensor) -> Tensor:
    """The sizes as a tensor, so that a program learns them when it runs."""
    out = ops.shape(input)
    return ops.cast(out, out_dtype=VarType.INT64) if state.level.shape_is_int64 else out


@method
def rank(input: Tensor) -> Tensor:
    check_type(input, "input", Tensor)
    return ops.fill_constant(shape=[], value=input.ndim, dtype=VarType.INT32)


@method
def numel(x: Tensor, name: str | None = None) -> Tensor:
    return ops.size(x)


@method
def dim(x: Tensor) -> int:
    return x.ndim


@method
def ndimension(x: Tensor) -> int:
    return x.ndim


@method
def element_size(x: Tensor) -> int:
    return TO_TORCH[x.dtype].itemsize


@method
def is_same_shape(x: Tensor, y: Tensor) -> bool:
    return list(x.shape) == list(y.shape)


class _CurrentBlock:
    """A dygraph tensor's `block`, which initializers are given. A Variable's own attribute hides this."""

    def __get__(self, x: Tensor | None, _: type) -> Any:
        return self if x is None else default_main_program().global_block()


Tensor.block = _CurrentBlock()


@method
def astype(x: Tensor, dtype: Any) -> Tensor:
    dtype = as_dtype(dtype)
    return x if state.level.astype_keeps_tensor and dtype is x.dtype else ops.cast(x, out_dtype=dtype)


@attribute
def T(x: Tensor) -> Tensor:
    """The axes in reverse order."""
    return x if x.ndim < 2 else x.transpose(list(reversed(range(x.ndim))))


@attribute
def mT(x: Tensor) -> Tensor:
    """The last two axes swapped."""
    if x.ndim < 2:
        raise ValueError(f"mT needs at least 2 dimensions, not {x.ndim}.")
    return x.swapaxes(-2, -1)


@method
def tolist(x: Tensor) -> Any:
    return whole(x._t).tolist()


@method
def _md5sum(x: Tensor) -> str:
    """What trainers log to compare ranks and runs."""
    return hashlib.md5(x.numpy().tobytes(), usedforsecurity=False).hexdigest()


@method
def item(x: Tensor, *args: int) -> Any:
    """One element as a Python number: the only one, or that at a flat index, or that at some coordinates.

    A static variable has no value yet, and gives itself.
    """
    if x._is_variable:
        if args or any(size not in (1, -1) for size in x.shape):
            raise TypeError(f"item needs a variable of one element, not of shape {list(x.shape)}.")
        return x
    if not args:
        return _only_element(x)
    value = whole(x._t)
    sizes = (value.numel(),) if len(args) == 1 else value.shape
    if len(args) != len(sizes) or not all(0 <= i < size for i, size in zip(args, sizes)):
        raise ValueError(f"{list(args)} is not an element of a tensor of shape {x.shape}.")
    return value.reshape(sizes)[args].item()


def _only_element(x: Tensor) -> Any:
    value = x._t
    if value.numel() != 1:
        raise NotOneElement(f"Only a tensor of one element is a Python number. This has shape {x.shape}.")
    return whole(value).item()


@method
def __bool__(x: Tensor) -> bool:
    if x._is_variable and state.level.variable_is_true and state.convert is None:
        if x.dtype is VarType.BOOL:
            warnings.warn(
                "A static variable is always true. Branch on its value with paddle.static.nn.cond.",
                stacklevel=2,
            )
        return True
    if state.level.starts_static and default_main_program()._has_name_scopes:
        return True  # Until 1.7 every tensor was, and `if mask:` asked whether there is one.
    # In every release a negative number is false, and so is NaN.
    return bool(_only_element(x).real > 0)


@method
def __int__(x: Tensor) -> int:
    return int(_only_element(x).real)


@method
def __float__(x: Tensor) -> float:
    return float(_only_element(x).real)


@method
def __complex__(x: Tensor) -> complex:
    return complex(_only_element(x))


@method
def __index__(x: Tensor) -> int:
    if x._t.numel() != 1:  # NumPy tries this first, and only after a TypeError reads the tensor as an array.
        raise NoLength(f"Only a tensor of one element is an index. This has shape {x.shape}.")
    return int(x._t.item())


@method
def __len__(x: Tensor) -> int:
    if x._is_variable and (x.type is VarType.LOD_TENSOR_ARRAY or x.shape[:1] == (-1,)):
        raise TypeError(f"The length of {x.name!r} is unknown until the program runs. Use paddle.shape.")
    if x.ndim == 0:
        raise NoLength("A 0-D tensor has no length.")
    return x.shape[0]


@method
def __iter__(x: Tensor) -> Iterator[Tensor]:
    return (x[i] for i in range(len(x)))


@method
def __contains__(x: Tensor, value: Any) -> bool:
    return bool((x == value)._t.any())


class iinfo:
    """The limits of an integer type."""

    def __init__(self, dtype: Any) -> None:
        info = torch.iinfo(TO_TORCH[check_dtype(dtype, "iinfo's argument", INT | WIDE_UNSIGNED)])
        self.min, self.max, self.bits, self.dtype = info.min, info.max, info.bits, dtype_name(dtype)

    def __repr__(self) -> str:
        return f"paddle.iinfo({', '.join(f'{name}={value}' for name, value in vars(self).items())})"


class finfo:
    """The limits of a float type, or of the parts of a complex one."""

    def __init__(self, dtype: Any) -> None:
        info = torch.finfo(TO_TORCH[check_dtype(dtype, "finfo's argument", FLOAT | FLOAT8 | COMPLEX)])
        self.min, self.max, self.eps, self.resolution = info.min, info.max, info.eps, info.resolution
        self.smallest_normal = self.tiny = info.tiny
        self.bits, self.dtype = info.bits, info.dtype

    def __repr__(self) -> str:
        numbers = (f"{name}={value:g}" for name, value in vars(self).items() if name != "dtype")
        return f"paddle.finfo({', '.join(numbers)}, dtype={self.dtype})"
