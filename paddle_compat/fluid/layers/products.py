"""Matrix and vector products."""

from ... import tensor
from ..._core.tensor import Tensor
from ..._ops import ops
from ..legacy import legacy
from ._families import FLOATS, expect, into

__all__ = ["addmm", "bmm", "cos_sim", "cross", "dist", "dot", "kron", "matmul", "mul", "trace"]

bmm, dot, dist = legacy(tensor.bmm), legacy(tensor.dot), legacy(tensor.dist)


@legacy
def matmul(
    x: Tensor,
    y: Tensor,
    transpose_x: bool = False,
    transpose_y: bool = False,
    alpha: float = 1.0,
    name: str | None = None,
) -> Tensor:
    expect(FLOATS, x=x, y=y)
    return ops.matmul(x, y, transpose_X=transpose_x, transpose_Y=transpose_y, alpha=float(alpha))


@legacy
def mul(
    x: Tensor, y: Tensor, x_num_col_dims: int = 1, y_num_col_dims: int = 1, name: str | None = None
) -> Tensor:
    """The product of `x` and `y`, each flattened to a matrix after that many axes."""
    expect(FLOATS, x=x, y=y)
    return ops.mul(x, y, x_num_col_dims=x_num_col_dims, y_num_col_dims=y_num_col_dims)


@legacy
def addmm(
    input: Tensor, x: Tensor, y: Tensor, alpha: float = 1.0, beta: float = 1.0, name: str | None = None
) -> Tensor:
    return tensor.addmm(input, x, y, beta=beta, alpha=alpha)


@legacy
def cos_sim(X: Tensor, Y: Tensor) -> Tensor:
    """The cosine between each row of `X` and that row of `Y`, or `Y`'s only row."""
    expect(FLOATS, X=X, Y=Y)
    return ops.cos_sim(X, Y)[0]


@legacy
def cross(input: Tensor, other: Tensor, dim: int | None = None) -> Tensor:
    return tensor.cross(input, other) if dim is None else tensor.cross(input, other, dim)


@legacy
def kron(x: Tensor, y: Tensor, out: Tensor | None = None, name: str | None = None) -> Tensor:
    return into(out, tensor.kron(x, y))


@legacy
def trace(
    input: Tensor,
    offset: int = 0,
    dim1: int = 0,
    dim2: int = 1,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    return into(out, tensor.trace(input, offset, dim1, dim2))
