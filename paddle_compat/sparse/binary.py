"""Arithmetic and products of sparse tensors."""

from typing import Any

from .. import tensor as T
from .._core.tensor import Tensor
from .._ops import ops
from ..tensor.sparse_arithmetic import add, divide, matmul, multiply, product_shape, subtract
from ..tensor.sparsity import SparseTensor, sparse_operand, values_at
from .rearranging import transpose

__all__ = [
    "add",
    "addmm",
    "divide",
    "mask_as",
    "masked_matmul",
    "matmul",
    "multiply",
    "mv",
    "pca_lowrank",
    "subtract",
]


def mask_as(x: Tensor, mask: Tensor, name: str | None = None) -> SparseTensor:
    """The values of the dense `x` at the positions of `mask`."""
    mask = sparse_operand(mask)
    return mask._with(values_at(x, mask))


def masked_matmul(x: Tensor, y: Tensor, mask: Tensor, name: str | None = None) -> SparseTensor:
    """The product of two dense tensors, at the positions of `mask` alone."""
    mask = sparse_operand(mask)
    if (shape := product_shape(x, y)) != mask.shape:
        raise ValueError(f"The product has shape {shape}, but the mask has {mask.shape}.")
    return mask._with(ops.sparse_sampled_product(x, y, mask._indices))


def mv(x: Tensor, vec: Tensor, name: str | None = None) -> Tensor:
    return matmul(x, vec.unsqueeze(-1)).squeeze(-1)


def addmm(
    input: Tensor, x: Tensor, y: Tensor, beta: float = 1.0, alpha: float = 1.0, name: str | None = None
) -> Tensor:
    return input * beta + matmul(x, y) * alpha


def pca_lowrank(
    x: Tensor, q: int | None = None, center: bool = True, niter: int = 2, name: str | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """A randomized SVD of a sparse matrix less its columns' means, which is never formed."""
    rows, columns = sparse_operand(x).shape
    q = min(6, rows, columns) if q is None else q
    if not 0 <= q <= min(rows, columns) or niter < 0:
        raise ValueError(f"q ({q}) must be from 0 to {min(rows, columns)}, and niter ({niter}) not negative.")
    flipped = transpose(x, [1, 0])
    means: Any = matmul(flipped, T.full([rows, 1], center / rows, x.dtype))

    def span(probe: Tensor) -> Tensor:
        return T.qr(matmul(x, probe) - means.t() @ probe)[0]

    def back(basis: Tensor) -> Tensor:
        return matmul(flipped, basis) - means * basis.sum(0, keepdim=True)

    basis = span(T.randn([columns, q], x.dtype))
    for _ in range(niter):
        basis = span(T.qr(back(basis))[0])
    left, singular, right = T.svd(back(basis).t())
    return basis @ left, singular, right.t()
