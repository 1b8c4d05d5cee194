"""The functions whose names Paddle and torch share, with torch's arguments and results."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .. import tensor as T
from .._core import random
from .._core.checks import check_axis, require
from .._core.tensor import Tensor
from ..tensor._keywords import write_out
from ..tensor._torch_orders import ValuesAndIndices

__all__ = ["equal", "max", "median", "min", "nanmedian", "seed", "slogdet", "sort", "split", "unique"]


class SlogdetResult(NamedTuple):
    sign: Tensor
    logabsdet: Tensor


def _given(out: Any, result: Any) -> Any:
    if out is None:
        return result
    written = write_out(out, result)
    return type(result)(*written) if isinstance(result, tuple) else written


def _extreme(name: str, x: Tensor, dim: Any, keepdim: bool, other: Tensor | None) -> Any:
    if isinstance(dim, Tensor) or other is not None:
        return getattr(T, f"{name}imum")(x, dim if other is None else other)
    if dim is None:
        return getattr(T, name)(x)
    if x.ndim == 0:
        return ValuesAndIndices(x, T.zeros([], "int64"))
    indices = getattr(T, f"arg{name}")(x, dim, keepdim=True)
    found = T.take_along_axis(x, indices, dim), indices
    return ValuesAndIndices(*(part if keepdim else T.squeeze(part, dim) for part in found))


def max(
    input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Tensor | None = None, out: Any = None
) -> Any:
    """Of all elements, of two tensors, or along `dim` with the positions."""
    return _given(out, _extreme("max", input, dim, keepdim, other))


def min(
    input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Tensor | None = None, out: Any = None
) -> Any:
    """Of all elements, of two tensors, or along `dim` with the positions."""
    return _given(out, _extreme("min", input, dim, keepdim, other))


def median(input: Tensor, dim: int | None = None, keepdim: bool = False, *, out: Any = None) -> Any:
    """The lower of two middle values, and along `dim` its position too."""
    found = T.median(input, dim, keepdim, mode="min")
    return _given(out, found if dim is None else ValuesAndIndices(*found))


def nanmedian(input: Tensor, dim: int | None = None, keepdim: bool = False, *, out: Any = None) -> Any:
    found = T.nanmedian(input, dim, keepdim, mode="min")
    return _given(out, found if dim is None else ValuesAndIndices(found[0], T.clip(found[1], min=0)))


def sort(
    input: Tensor, dim: int = -1, descending: bool = False, stable: bool = False, out: Any = None
) -> Any:
    found = (order(input, dim, descending, stable=stable) for order in (T.sort, T.argsort))
    return _given(out, ValuesAndIndices(*found))


def slogdet(x: Tensor, out: Any = None) -> Any:
    sign, size = T.unbind(T.slogdet(x))
    return _given(out, SlogdetResult(sign, T.real(size) if T.is_complex(size) else size))


def split(tensor: Tensor, split_size_or_sections: int | Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    """One number is the size of each part, not their count."""
    sizes = split_size_or_sections
    if isinstance(sizes, int):
        require(sizes > 0, f"split_size_or_sections must be positive, not {sizes}.")
        count, rest = divmod(tensor.shape[check_axis(dim, tensor.ndim, "dim")], sizes)
        sizes = [sizes] * count + [rest] * (rest > 0 or not count)
    require(all(size >= 0 for size in sizes), f"No size may be negative, as in {sizes}.")
    return tuple(T.split(tensor, list(sizes), dim))


def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    return T.unique(
        input, return_inverse=return_inverse, return_counts=return_counts, axis=dim, sorted=sorted
    )


def equal(input: Tensor, other: Tensor) -> bool:
    """Whether the shapes and all values are the same, whatever the types."""
    if input.dtype != other.dtype:
        wide = "complex128" if T.is_complex(input) or T.is_complex(other) else "float64"
        input, other = input.astype(wide), other.astype(wide)
    return bool(T.equal_all(input, other))


def seed() -> int:
    """Start from a seed that doesn't repeat, and give it."""
    return random.seed(random.default_cpu_generator().seed()).initial_seed()
