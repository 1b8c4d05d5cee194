"""1.8's package `paddle.complex`. Later releases gave its name to a function, so these are that function's fields."""

from collections.abc import Callable, Sequence

from .._core.tensor import Tensor
from .._ops import ops
from .unary import complex

Axes = int | Sequence[int] | None


def _alike(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """One of the two may be real."""
    if not (x.is_complex() or y.is_complex()):
        raise ValueError("At least one input must be complex.")
    return (x, y.astype(x.dtype)) if x.is_complex() else (x.astype(y.dtype), y)


def _elementwise(type: str) -> Callable[..., Tensor]:
    def function(x: Tensor, y: Tensor, axis: int = -1, name: str | None = None) -> Tensor:
        return getattr(ops, type)(*_alike(x, y), axis=axis)

    function.__name__ = function.__qualname__ = type
    return function


def kron(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return ops.kron(*_alike(x, y))


def matmul(
    x: Tensor,
    y: Tensor,
    transpose_x: bool = False,
    transpose_y: bool = False,
    alpha: float = 1.0,
    name: str | None = None,
) -> Tensor:
    return ops.matmul_v2(*_alike(x, y), trans_x=transpose_x, trans_y=transpose_y) * alpha


def trace(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1, name: str | None = None) -> Tensor:
    return input.trace(offset, dim1, dim2)


def sum(input: Tensor, dim: Axes = None, keep_dim: bool = False, name: str | None = None) -> Tensor:
    return input.sum(axis=dim, keepdim=keep_dim)


def reshape(x: Tensor, shape: Sequence[int], inplace: bool = False, name: str | None = None) -> Tensor:
    return x.reshape_(shape) if inplace else x.reshape(shape)


def transpose(x: Tensor, perm: Sequence[int], name: str | None = None) -> Tensor:
    return x.transpose(perm)


_ELEMENTWISE = [_elementwise(f"elementwise_{kind}") for kind in ("add", "sub", "mul", "div")]
vars(complex).update({f.__name__: f for f in (*_ELEMENTWISE, kron, matmul, trace, sum, reshape, transpose)})
