"""Factorizations of matrices, and the numbers that come from them."""

from typing import Any

import torch
from torch import Tensor

from .._core.dtype import COMPLEX, FLOAT32_64, HALF
from .._core.op_table import op

#: The types that LAPACK works in.
LAPACK = FLOAT32_64 | COMPLEX


@op("cholesky", "X -> Out", dtypes=LAPACK)
def cholesky(x: Tensor, *, upper: bool = False) -> Tensor:
    return torch.linalg.cholesky(x, upper=upper)


@op("qr", "X -> Q R", dtypes=LAPACK)
def qr(x: Tensor, *, mode: str = "reduced") -> tuple[Tensor, Tensor]:
    if mode == "r" and x.requires_grad:  # The gradient needs Q.
        return x.new_empty(0), torch.linalg.qr(x).R
    return tuple(torch.linalg.qr(x, mode))


@op("householder_product", "X Tau -> Out", dtypes={"X": LAPACK, "Tau": LAPACK})
def householder_product(x: Tensor, tau: Tensor) -> Tensor:
    return torch.linalg.householder_product(x, tau)


@op("svd", "X -> U S VH", dtypes=LAPACK)
def svd(x: Tensor, *, full_matrices: bool = False) -> tuple[Tensor, Tensor, Tensor]:
    return tuple(torch.linalg.svd(x, full_matrices))


@op("svdvals", "X -> S", dtypes=LAPACK)
def svdvals(x: Tensor) -> Tensor:
    return torch.linalg.svdvals(x)


@op("svd_lowrank", "X M? -> U S V", dtypes=LAPACK)
def svd_lowrank(
    x: Tensor, m: Tensor | None, *, q: int, niter: int = 2, center: bool = False
) -> tuple[Tensor, Tensor, Tensor]:
    if m is not None:
        x = x - m
    return torch.svd_lowrank(x - x.mean(-2, keepdim=True) if center else x, q, niter)


@op("lu", "X -> Out Pivots Infos", dtypes=LAPACK)
def lu(x: Tensor, *, pivots: bool = True) -> tuple[Tensor, Tensor, Tensor]:
    factors, swaps, infos = torch.linalg.lu_factor_ex(x, pivot=pivots)
    return factors, swaps, torch.atleast_1d(infos)


@op("lu_unpack", "X Pivots -> Pmat L U", dtypes=LAPACK)
def lu_unpack(
    x: Tensor, pivots: Tensor, *, unpack_ludata: bool = True, unpack_pivots: bool = True
) -> tuple[Tensor, Tensor, Tensor]:
    permutation, lower, upper = torch.lu_unpack(x, pivots.int(), unpack_ludata, unpack_pivots)
    return permutation, lower, upper


class _Eig(torch.autograd.Function):
    """torch refuses a loss that depends on an eigenvector's phase. Paddle differentiates it with the phase held."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> tuple[Tensor, Tensor]:
        values, vectors = torch.linalg.eig(x)
        ctx.save_for_backward(values, vectors)
        ctx.is_complex = x.is_complex()
        return values, vectors

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Tensor:
        (values, vectors), (d_values, d_vectors) = ctx.saved_tensors, grads
        inner = vectors.mH @ d_vectors
        inner = inner - vectors.mH @ (vectors * inner.diagonal(0, -2, -1).real.unsqueeze(-2))
        gaps = (values.unsqueeze(-2) - values.unsqueeze(-1)).conj()
        inner = (inner / torch.where(inner == 0, 1, gaps)).diagonal_scatter(d_values, 0, -2, -1)
        grad = torch.linalg.solve(vectors.mH, inner @ vectors.mH)
        return grad if ctx.is_complex else grad.real


@op("eig", "X -> Eigenvalues Eigenvectors", dtypes=LAPACK)
def eig(x: Tensor) -> tuple[Tensor, Tensor]:
    return _Eig.apply(x)


@op("eigvals", "X -> Out", dtypes=LAPACK)
def eigvals(x: Tensor) -> Tensor:
    return torch.linalg.eigvals(x)


@op("eigh", "X -> Eigenvalues Eigenvectors", dtypes=LAPACK)
def eigh(x: Tensor, *, UPLO: str = "L") -> tuple[Tensor, Tensor]:
    return tuple(torch.linalg.eigh(x, UPLO))


@op("eigvalsh", "X -> Eigenvalues Eigenvectors?", dtypes=LAPACK)
def eigvalsh(x: Tensor, *, UPLO: str = "L", all_outputs: bool = False) -> tuple[Tensor, Tensor | None]:
    return eigh(x, UPLO=UPLO) if all_outputs else (torch.linalg.eigvalsh(x, UPLO), None)


@op("determinant", "Input -> Out", dtypes=LAPACK | HALF)
def determinant(x: Tensor) -> Tensor:
    return torch.linalg.det(x.float()).to(x.dtype) if x.dtype in HALF else torch.linalg.det(x)


@op("slogdeterminant", "Input -> Out", dtypes=LAPACK)
def slogdeterminant(x: Tensor) -> Tensor:
    return torch.stack(torch.linalg.slogdet(x))


def _singular_values(x: Tensor, hermitian: bool) -> Tensor:
    return torch.linalg.eigvalsh(x).abs() if hermitian else torch.linalg.svdvals(x)


@op(
    "matrix_rank",
    "X TolTensor? -> Out",
    dtypes=LAPACK,
    differentiable=False,
    kernels="matrix_rank_tol",
    spellings="atol_tensor=TolTensor",
)
def matrix_rank(
    x: Tensor,
    limit: Tensor | None,
    *,
    tol: float = 0.0,
    use_default_tol: bool = True,
    hermitian: bool = False,
) -> Tensor:
    if use_default_tol and limit is None:
        return torch.linalg.matrix_rank(x, hermitian=hermitian).int()
    values = _singular_values(x, hermitian)
    return (values > (tol if limit is None else limit.to(values.dtype).unsqueeze(-1))).sum(
        -1, dtype=torch.int32
    )


@op("matrix_rank_atol_rtol", "X Atol? Rtol? -> Out", dtypes=LAPACK, differentiable=False)
def matrix_rank_atol_rtol(
    x: Tensor, atol: Tensor | None, rtol: Tensor | None, *, hermitian: bool = False
) -> Tensor:
    return torch.linalg.matrix_rank(x, atol=atol, rtol=rtol, hermitian=hermitian).int()


@op("condition_number", "X -> Out", dtypes=LAPACK)
def condition_number(x: Tensor, *, p: float = 2.0, named: str = "") -> Tensor:
    """`named` is "fro" or "nuc", in place of `p`."""
    if x.requires_grad and x.numel() and (named or abs(p) != 2):  # torch's own has no gradient for these.
        return torch.linalg.matrix_norm(x, named or p) * torch.linalg.matrix_norm(
            torch.linalg.inv(x), named or p
        )
    return torch.linalg.cond(x, named or p)
