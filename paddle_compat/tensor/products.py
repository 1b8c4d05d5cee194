"""Products of matrices and vectors."""

from .. import kernels
from .._core.checks import check_dtype
from .._core.dtype import COMPLEX, FLOAT
from .._core.errors import ArgumentTypeError
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.storage import write_to
from .._graph.variable import is_variable
from .._ops import ops
from ._keywords import with_out
from ._methods import inplace, method
from ._shortcuts import shortcut

__all__ = [
    "addmm",
    "addmm_",
    "baddbmm",
    "baddbmm_",
    "bmm",
    "cross",
    "dot",
    "ger",
    "inner",
    "kron",
    "matmul",
    "matrix_transpose",
    "mm",
    "multi_dot",
    "mv",
    "outer",
    "t",
    "t_",
    "vecdot",
]


@method
@shortcut(kernels.matmul)
def matmul(
    x: Tensor,
    y: Tensor,
    transpose_x: bool = False,
    transpose_y: bool = False,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    result = ops.matmul_v2(x, y, trans_x=transpose_x, trans_y=transpose_y)
    return result if out is None else write_to(out, result)


@method
def mm(input: Tensor, mat2: Tensor, name: str | None = None) -> Tensor:
    if is_variable(input):
        check_dtype(input.dtype, "input", FLOAT | COMPLEX)
    return ops.matmul_v2(input, mat2)


@method
@with_out
def bmm(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return ops.bmm(x, y)


@method
def mv(x: Tensor, vec: Tensor, name: str | None = None) -> Tensor:
    return ops.mv(x, vec)


@method
def addmm(
    input: Tensor, x: Tensor, y: Tensor, beta: float = 1.0, alpha: float = 1.0, name: str | None = None
) -> Tensor:
    """`beta * input + alpha * x @ y`."""
    return ops.addmm(input, x, y, Alpha=alpha, Beta=beta)


@method
def baddbmm(
    input: Tensor, x: Tensor, y: Tensor, beta: float = 1.0, alpha: float = 1.0, name: str | None = None
) -> Tensor:
    """`addmm` for batches of matrices."""
    return ops.baddbmm(input, x, y, Alpha=alpha, Beta=beta)


@method
def multi_dot(x: list[Tensor], name: str | None = None) -> Tensor:
    """The product of a chain of matrices, in the cheapest order."""
    if isinstance(x, list | tuple) and len({item.dtype for item in x if isinstance(item, Tensor)}) > 1:
        raise ArgumentTypeError("The tensors of multi_dot must have one dtype.")
    return ops.multi_dot(x)


@method
@with_out
def dot(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The product of two vectors, or of each pair of rows. Neither is conjugated."""
    result = ops.dot(x, y)
    if x.ndim == 2 and not state.level.zero_dim:
        result = ops.unsqueeze2(result, axes=[-1])
    return result


def vecdot(x: Tensor, y: Tensor, axis: int = -1, name: str | None = None) -> Tensor:
    """The sum of `conj(x) * y` along an axis."""
    return ops.vecdot(x, y, axis=axis)


@method
def inner(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return ops.inner(x, y)


@method
@with_out
def outer(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return ops.outer(x, y)


@method
def kron(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return ops.kron(x, y)


@method
@with_out
def cross(x: Tensor, y: Tensor, axis: int | None = 9, name: str | None = None) -> Tensor:
    """The cross product. The default `axis`, 9, means the first one of size 3."""
    return ops.cross(x, y) if axis is None else ops.cross(x, y, dim=axis)


@method
def t(input: Tensor, name: str | None = None) -> Tensor:
    """The transpose of a matrix. A vector or scalar is returned as it is."""
    if input.ndim > 2:
        raise ValueError(f"t takes at most 2 dimensions, not {input.ndim}. Use transpose for more.")
    return matrix_transpose(input) if input.ndim == 2 else input


@method
def matrix_transpose(x: Tensor, name: str | None = None) -> Tensor:
    """`x` with its last two axes swapped."""
    if x.ndim < 2:
        raise ValueError(f"matrix_transpose needs at least 2 dimensions, not {x.ndim}.")
    return x.transpose([*range(x.ndim - 2), x.ndim - 1, x.ndim - 2])


ger = outer
addmm_, baddbmm_, t_ = inplace(addmm), inplace(baddbmm), inplace(t)
