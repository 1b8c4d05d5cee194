"""Linear systems, inverses and functions of a matrix."""

import torch
from torch import Tensor

from .._core.op_table import Meta, op
from .decompositions import LAPACK
from .shape_rules import broadcast_shapes

_BOTH = {"X": LAPACK, "Y": LAPACK}


@op("inverse", "Input -> Output", dtypes=LAPACK)
def inverse(x: Tensor) -> Tensor:
    return torch.linalg.inv(x)


@op("pinv", "X -> Out", dtypes=LAPACK)
def pinv(x: Tensor, *, rcond: float = 1e-15, hermitian: bool = False) -> Tensor:
    return torch.linalg.pinv(x, rtol=rcond, hermitian=hermitian)


@op("cholesky_inverse", "X -> Out", dtypes=LAPACK)
def cholesky_inverse(x: Tensor, *, upper: bool = False) -> Tensor:
    return torch.cholesky_inverse(x, upper)


@op("matrix_power", "X -> Out", dtypes=LAPACK)
def matrix_power(x: Tensor, *, n: int) -> Tensor:
    if 0 in x.shape[-2:]:
        raise ValueError(f"matrix_power needs a matrix with elements, not the shape {list(x.shape)}.")
    out = torch.linalg.matrix_power(x, n)
    # The identity still has a gradient, of zero.
    return torch.where(x.new_ones((), dtype=torch.bool), out, x) if n == 0 else out


@op("matrix_exp", "X -> Out", dtypes=LAPACK)
def matrix_exp(x: Tensor) -> Tensor:
    return x.exp() if x.ndim == 0 else torch.linalg.matrix_exp(x.contiguous())


@op("solve", "X Y -> Out", dtypes=_BOTH)
def solve(x: Tensor, y: Tensor) -> Tensor:
    return torch.linalg.solve(x, y)


@op("triangular_solve", "X Y -> Out", dtypes=_BOTH)
def triangular_solve(
    x: Tensor, y: Tensor, *, upper: bool = True, transpose: bool = False, unitriangular: bool = False
) -> Tensor:
    return torch.linalg.solve_triangular(
        x.mT if transpose else x, y, upper=bool(upper) != bool(transpose), unitriangular=unitriangular
    )


@op("cholesky_solve", "X Y -> Out", dtypes=_BOTH)
def cholesky_solve(x: Tensor, factor: Tensor, *, upper: bool = False) -> Tensor:
    # The triangle that isn't read must get no gradient.
    return torch.cholesky_solve(x, factor.triu() if upper else factor.tril(), upper)


@op("lu_solve", "B Lu Pivots -> Out", dtypes=LAPACK)
def lu_solve(b: Tensor, lu: Tensor, pivots: Tensor, *, trans: str = "N") -> Tensor:
    batch = broadcast_shapes(lu.shape[:-2], pivots.shape[:-1])
    lu, pivots = lu.expand(*batch, -1, -1), pivots.int().expand(*batch, -1).contiguous()
    return torch.linalg.lu_solve(lu.conj() if trans == "T" else lu, pivots, b, adjoint=trans != "N")


def _lstsq_rule(x: Meta, y: Meta, *, driver: str, **_: object) -> tuple[Meta, ...]:
    (rows, columns), count = x.shape[-2:], y.shape[-1]
    batch, real = broadcast_shapes(x.shape[:-2], y.shape[:-2]), x.dtype.to_real()
    return (
        Meta((*batch, columns, count), x.dtype),
        Meta((0,) if 0 <= rows <= columns else (*batch, count), real),
        Meta((0,) if driver == "gels" else batch, torch.int32),
        Meta((0,) if driver in ("gels", "gelsy") else (*batch, min(rows, columns)), real),
    )


@op("lstsq", "X Y -> Solution Residuals? Rank SingularValues", dtypes=_BOTH, infer=_lstsq_rule)
def lstsq(x: Tensor, y: Tensor, *, rcond: float = 0.0, driver: str = "gels") -> tuple[Tensor, ...]:
    """A negative `rcond` is the type's precision times the longer side."""
    if rcond < 0:
        rcond = (1e-7 if x.dtype.to_real() is torch.float32 else 1e-15) * max(x.shape[-2:])
    # Only "gels" runs on a GPU.
    device = x.device if driver == "gels" else "cpu"
    found = torch.linalg.lstsq(x.to(device), y.to(device), rcond, driver=driver)
    solution, _, rank, values = (part.to(x.device) for part in found)
    tall = x.shape[-2] > x.shape[-1]
    residuals = (x @ solution - y).abs().square().sum(-2) if tall else values.new_empty(0)
    return solution, residuals, rank.int(), values
