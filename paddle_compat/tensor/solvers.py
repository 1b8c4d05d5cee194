"""Linear systems, inverses and functions of a matrix."""

from .._core.checks import check_choice, check_type, require
from .._core.dtype import FLOAT32_64, VarType, torch_dtype
from .._core.place import current_device
from .._core.state import state
from .._core.tensor import Tensor
from .._ops import ops
from ._keywords import with_out
from ._methods import method
from .decompositions import check_matrices, check_not_empty
from .products import matrix_transpose

__all__ = [
    "cholesky_inverse",
    "cholesky_solve",
    "inverse",
    "lstsq",
    "lu_solve",
    "matrix_exp",
    "matrix_power",
    "pinv",
    "solve",
    "triangular_solve",
]


@method
def inverse(x: Tensor, name: str | None = None) -> Tensor:
    check_type(name, "name", (str, type(None)))
    return ops.inverse(x)


@method
def pinv(x: Tensor, rcond: float = 1e-15, hermitian: bool = False, name: str | None = None) -> Tensor:
    """The pseudo-inverse. Singular values up to `rcond` times the largest count as zero."""
    check_not_empty(x)
    return ops.pinv(x, rcond=rcond, hermitian=hermitian)


@method
def cholesky_inverse(x: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """The inverse of the matrix whose Cholesky factor is `x`."""
    check_matrices(x, square=True)
    return ops.cholesky_inverse(x, upper=upper)


@method
def matrix_power(x: Tensor, n: int, name: str | None = None) -> Tensor:
    check_type(n, "n", int)
    check_type(name, "name", (str, type(None)))
    return ops.matrix_power(x, n=n)


def matrix_exp(x: Tensor, name: str | None = None) -> Tensor:
    return ops.matrix_exp(x)


@method
@with_out
def solve(x: Tensor, y: Tensor, left: bool = True, name: str | None = None) -> Tensor:
    """The `z` for which `x @ z` is `y`, or `z @ x` if `left` is False."""
    if left:
        return ops.solve(x, y)
    return matrix_transpose(ops.solve(matrix_transpose(x), matrix_transpose(y)))


def triangular_solve(
    x: Tensor,
    y: Tensor,
    upper: bool = True,
    transpose: bool = False,
    unitriangular: bool = False,
    name: str | None = None,
) -> Tensor:
    return ops.triangular_solve(x, y, upper=upper, transpose=transpose, unitriangular=unitriangular)


@method
def cholesky_solve(x: Tensor, y: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """The `z` for which `a @ z` is `x`, where `y` is the Cholesky factor of `a`."""
    return ops.cholesky_solve(x, y, upper=upper)


def lu_solve(b: Tensor, lu: Tensor, pivots: Tensor, trans: str = "N", name: str | None = None) -> Tensor:
    """The `z` for which `a @ z` is `b`, from `lu(a)`. `trans` is "T" for its transpose, or "C" for its adjoint."""
    check_choice(trans, "trans", ("N", "T", "C"))
    check_matrices(b, "b")
    check_matrices(lu, "lu", square=True)
    return ops.lu_solve(b, lu, pivots, trans=trans)


@method
def lstsq(
    x: Tensor, y: Tensor, rcond: float | None = None, driver: str | None = None, name: str | None = None
) -> tuple[Tensor, ...]:
    """The least-squares solution, its residuals, and the rank and singular values of `x` if the driver finds them."""
    if driver is None:
        driver = "gelsy" if current_device().type == "cpu" else "gels"
    check_choice(driver, "driver", ("gels", "gelsy", "gelsd", "gelss"))
    check_matrices(x)
    check_matrices(y, "y")
    require(
        x.dtype == y.dtype and torch_dtype(x.dtype) in FLOAT32_64,
        "x and y must both be float32 or both be float64.",
    )
    require(
        len({x.shape[-2], y.shape[-2]} - {-1}) <= 1, f"x has {x.shape[-2]} rows, but y has {y.shape[-2]}."
    )
    solution, residuals, rank, values = ops.lstsq(x, y, rcond=-1.0 if rcond is None else rcond, driver=driver)
    if driver == "gelsy" and not state.level.gelsy_gives_residuals:
        residuals = ops.empty(shape=[0], dtype=x.dtype)
    if driver == "gels" and state.level.matrix_rank_is_int64:
        rank = ops.empty(shape=[0], dtype=VarType.INT64)
    return solution, residuals, rank, values
