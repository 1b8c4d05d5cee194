"""Factorizations of matrices, and the numbers that come from them."""

import math
from numbers import Real
from typing import Any

from .._core.checks import check_choice, check_type, require
from .._core.dtype import VarType
from .._core.state import state
from .._core.tensor import Tensor
from .._graph.variable import is_variable
from .._ops import ops
from ._keywords import with_out
from ._methods import method
from .products import matrix_transpose

__all__ = [
    "cholesky",
    "cond",
    "det",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "householder_product",
    "lu",
    "lu_unpack",
    "matrix_rank",
    "ormqr",
    "pca_lowrank",
    "qr",
    "slogdet",
    "svd",
    "svd_lowrank",
    "svdvals",
]

Triple = tuple[Tensor, Tensor, Tensor]


def check_matrices(x: Tensor, name: str = "x", square: bool = False) -> None:
    check_type(x, name, Tensor)
    require(x.ndim >= 2, f"{name} needs at least 2 dimensions, not {x.ndim}.")
    if square:
        require(
            len(set(x.shape[-2:]) - {-1}) <= 1,
            f"{name} must hold square matrices, not the shape {list(x.shape)}.",
        )


def check_not_empty(x: Tensor) -> None:
    check_type(x, "x", Tensor)
    if 0 in x.shape and not state.level.linalg_takes_empty_tensors:
        raise ValueError(f"x needs elements, but its shape is {list(x.shape)}.")


def _as_rank(rank: Tensor) -> Tensor:
    """An op's int32 rank in the level's type."""
    return ops.cast(rank, out_dtype=VarType.INT64) if state.level.matrix_rank_is_int64 else rank


@method
def cholesky(x: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    check_type(upper, "upper", bool)
    return ops.cholesky(x, upper=upper)


@method
def qr(x: Tensor, mode: str = "reduced", name: str | None = None) -> Any:
    """`(Q, R)`, or `R` alone if `mode` is "r"."""
    check_choice(mode, "mode", ("reduced", "complete", "r"))
    q, r = ops.qr(x, mode=mode)
    return r if mode == "r" else (q, r)


@method
def householder_product(x: Tensor, tau: Tensor, name: str | None = None) -> Tensor:
    """The first columns of the product of the reflections that `x` and `tau` encode."""
    check_matrices(x)
    require(x.dtype == tau.dtype, "x and tau must have one dtype.")
    fits = tau.ndim == x.ndim - 1 and list(x.shape[:-2]) == list(tau.shape[:-1])
    require(
        fits and x.shape[-2] >= x.shape[-1] >= tau.shape[-1],
        f"x and tau must be [*, m, n] and [*, k], with m >= n >= k, not {list(x.shape)} and {list(tau.shape)}.",
    )
    return ops.householder_product(x, tau)


@method
def ormqr(
    x: Tensor, tau: Tensor, y: Tensor, left: bool = True, transpose: bool = False, name: str | None = None
) -> Tensor:
    """`y` multiplied by `householder_product(x, tau)`, or by its transpose."""
    require(
        x.dtype == y.dtype and x.ndim == y.ndim, "x and y must have one dtype and one number of dimensions."
    )
    q = householder_product(x, tau)
    q = matrix_transpose(q) if transpose else q
    return ops.matmul_v2(q, y) if left else ops.matmul_v2(y, q)


@with_out
def svd(x: Tensor, full_matrices: bool = False, name: str | None = None) -> Any:
    """`(U, S, VH)`."""
    check_type(full_matrices, "full_matrices", bool)
    check_not_empty(x)
    return ops.svd(x, full_matrices=full_matrices)


def svdvals(x: Tensor, name: str | None = None) -> Tensor:
    return ops.svdvals(x)


def _lowrank(x: Tensor, m: Tensor | None, q: int | None, niter: int, center: bool) -> Triple:
    check_matrices(x)
    most = min(x.shape[-2:])
    q = min(6, most) if q is None else q
    if not 0 <= q <= most:
        raise ValueError(f"q must be in [0, {most}], not {q}.")
    if niter < 0:
        raise ValueError(f"niter can't be negative, but is {niter}.")
    return ops.svd_lowrank(x, m, q=q, niter=niter, center=center)


@method
def svd_lowrank(
    x: Tensor, q: int | None = None, niter: int = 2, M: Tensor | None = None, name: str | None = None
) -> Triple:
    """A randomized `(U, S, V)` of rank `q` for `x - M`."""
    return _lowrank(x, M, q, niter, center=False)


@method
def pca_lowrank(
    x: Tensor, q: int | None = None, center: bool = True, niter: int = 2, name: str | None = None
) -> Triple:
    """A randomized `(U, S, V)` of rank `q`, in which the columns of `V` are the principal directions."""
    return _lowrank(x, None, q, niter, center)


@method
def lu(x: Tensor, pivot: bool = True, get_infos: bool = False, name: str | None = None) -> tuple[Tensor, ...]:
    """The packed factors, and the row swaps counted from 1."""
    check_not_empty(x)
    factors, swaps, infos = ops.lu(x, pivots=pivot)
    if x.ndim == 2 and state.level.lu_info_is_zero_dim:
        infos = ops.reshape2(infos, shape=[])
    return (factors, swaps, infos) if get_infos else (factors, swaps)


@method
def lu_unpack(
    x: Tensor, y: Tensor, unpack_ludata: bool = True, unpack_pivots: bool = True, name: str | None = None
) -> Triple:
    """`(P, L, U)` from the results of `lu`."""
    check_matrices(x)
    require(y.ndim >= 1, "The pivots need at least 1 dimension.")
    return ops.lu_unpack(x, y, unpack_ludata=unpack_ludata, unpack_pivots=unpack_pivots)


@method
def eig(x: Tensor, name: str | None = None) -> tuple[Tensor, Tensor]:
    return ops.eig(x)


@method
def eigvals(x: Tensor, name: str | None = None) -> Tensor:
    return ops.eigvals(x)


def eigh(x: Tensor, UPLO: str = "L", name: str | None = None) -> tuple[Tensor, Tensor]:
    check_choice(UPLO, "UPLO", ("L", "U"))
    return ops.eigh(x, UPLO=UPLO)


@method
def eigvalsh(x: Tensor, UPLO: str = "L", name: str | None = None) -> Tensor:
    check_choice(UPLO, "UPLO", ("L", "U"))
    return ops.eigvalsh(x, UPLO=UPLO)[0]


def det(x: Tensor, name: str | None = None) -> Tensor:
    check_matrices(x, square=True)
    return ops.determinant(x)


@method
def slogdet(x: Tensor, name: str | None = None) -> Tensor:
    """The determinant's sign, stacked on the logarithm of its size."""
    check_matrices(x, square=True)
    result = ops.slogdeterminant(x)
    return ops.unsqueeze2(result, axes=[-1]) if x.ndim == 2 and not state.level.zero_dim else result


def _tolerance(value: Any) -> Tensor | None:
    return ops.fill_constant(shape=[], value=value, dtype=VarType.FP64) if isinstance(value, Real) else value


def matrix_rank(
    x: Tensor,
    tol: Any = None,
    hermitian: bool = False,
    atol: Any = None,
    rtol: Any = None,
    name: str | None = None,
) -> Tensor:
    """The number of singular values above `tol`, or above both `atol` and `rtol` times the largest."""
    if atol is not None or rtol is not None:
        if tol is not None:
            raise ValueError("Give either tol, or atol and rtol.")
        return _as_rank(ops.matrix_rank_atol_rtol(x, _tolerance(atol), _tolerance(rtol), hermitian=hermitian))
    if isinstance(tol, Tensor):
        return _as_rank(ops.matrix_rank(x, tol, use_default_tol=False, hermitian=hermitian))
    return _as_rank(ops.matrix_rank(x, tol=float(tol or 0), use_default_tol=tol is None, hermitian=hermitian))


@method
def cond(x: Tensor, p: Any = None, name: str | None = None) -> Tensor:
    """The condition number in a matrix norm. Only the norms 2 and -2 allow a matrix that isn't square."""
    p = 2 if p is None else p
    check_choice(p, "p", ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf))
    check_matrices(x, square=p not in (2, -2))
    if is_variable(x):
        check_not_empty(x)
    return ops.condition_number(x, named=p) if isinstance(p, str) else ops.condition_number(x, p=float(p))
