"""The argument checks that Paddle offers to those who write their own layers."""

from collections.abc import Iterable, Sequence
from typing import Any

from .._core.checks import check_dtype, check_type
from .._core.dtype import INT32_64
from .._core.tensor import Tensor

__all__ = ["check_shape", "convert_to_list"]


def convert_to_list(value: Any, n: int, name: str, dtype: type = int) -> list[Any]:
    """One value repeated `n` times, or `n` values as a list."""
    if isinstance(value, dtype):
        return [value] * n
    try:
        values = list(value)
        fits = len([dtype(item) for item in values]) == n
    except (TypeError, ValueError):
        fits = False
    if not fits:
        raise ValueError(f"{name} must be one {dtype.__name__} or {n} of them, not {value!r}.")
    return values


def check_shape(shape: Tensor | Iterable[Any]) -> None:
    """Raise unless `shape` is an integer tensor, or holds only tensors and integers that aren't negative."""
    if isinstance(shape, Tensor):
        check_dtype(shape.dtype, "shape", INT32_64)
        return
    for size in shape:
        if not isinstance(size, Tensor):
            if size < 0:
                raise ValueError(f"The sizes in a shape can't be negative, but one is {size}.")
            check_type(size, "A size", int)


def _contain_var(list_or_tuple: Iterable[object]) -> bool:
    return any(isinstance(item, Tensor) for item in list_or_tuple)


def _is_symmetric_padding(padding: Sequence[int], data_dim: int) -> bool:
    """`padding` has a size for each axis, or one for each side."""
    assert len(padding) in (data_dim, 2 * data_dim), f"padding needs {data_dim} or {2 * data_dim} sizes."
    return len(padding) == data_dim or list(padding[::2]) == list(padding[1::2])
