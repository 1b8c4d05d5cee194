"""Arithmetic and products of sparse tensors."""

from typing import Any

from .. import tensor as T
from .._core.tensor import Tensor
from .._ops import ops
from ..tensor.attributes import is_same_shape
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


def _pair(x: Tensor, y: Tensor) -> tuple[SparseTensor, SparseTensor]:
    x = sparse_operand(x)
    y = sparse_operand(y, x._is_csr)
    if not is_same_shape(x, y) or x.sparse_dim() != y.sparse_dim():
        raise ValueError(f"The shapes {x.shape} and {y.shape}, and their sparse axes, must be equal.")
    return x, y._with(y._values.astype(x.dtype))


def add(x: Tensor, y: Tensor, name: str | None = None) -> SparseTensor:
    """A dense `y` is a bias: it is added to each stored row of values."""
    if not isinstance(y, SparseTensor):
        return sparse_operand(x)._with(x.values() + y)
    x, y = _pair(x, y)
    indices = T.concat([x._indices, y._indices.astype(x._indices.dtype)], 1)
    return SparseTensor(indices, T.concat([x._values, y._values]), x.shape)._merged(x._is_csr)


def subtract(x: Tensor, y: Tensor, name: str | None = None) -> SparseTensor:
    return add(x, -y)


def multiply(x: Tensor, y: Tensor | float, name: str | None = None) -> SparseTensor:
    if not isinstance(y, Tensor):
        return sparse_operand(x)._with(x.values() * y)
    x, y = _pair(x, y)
    return x._with(x._values * y._at(x))


def divide(x: Tensor, y: Tensor | float, name: str | None = None) -> SparseTensor:
    """By a tensor, 0 / 0 is NaN, so as in Paddle the result stores every position."""
    if not isinstance(y, Tensor):
        return sparse_operand(x)._with(x.values() / y)
    x, y = _pair(x, y)
    everywhere = T.ones(x._sparse_sizes, "bool").nonzero().t().astype(x._indices.dtype)
    quotients = T.divide(x.to_dense(), y.to_dense()).flatten(0, x.sparse_dim() - 1)
    return SparseTensor(everywhere, quotients, x.shape, x._is_csr)


def mask_as(x: Tensor, mask: Tensor, name: str | None = None) -> SparseTensor:
    """The values of the dense `x` at the positions of `mask`."""
    mask = sparse_operand(mask)
    return mask._with(values_at(x, mask))


def _check_product(x: Tensor, y: Tensor) -> list[int]:
    """The product's shape."""
    left, right = list(x.shape), list(y.shape)
    if min(len(left), len(right)) < 2 or left[:-2] != right[:-2] or left[-1] != right[-2]:
        raise ValueError(f"Matrices of shapes {left} and {right} can't be multiplied.")
    if any(isinstance(operand, SparseTensor) and operand.dense_dim() for operand in (x, y)):
        raise ValueError("Every axis of a sparse matrix must be sparse.")
    return [*left[:-1], right[-1]]


def matmul(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The result is dense if `y` is."""
    x, shape = sparse_operand(x), _check_product(x, y)
    if not isinstance(y, SparseTensor):
        return ops.sparse_times_dense(x._indices, x._values, y, sizes=x.shape)
    indices, values = ops.sparse_times_sparse(x._indices, x._values, y._indices, y._values)
    return SparseTensor(indices, values, shape, x._is_csr)


def masked_matmul(x: Tensor, y: Tensor, mask: Tensor, name: str | None = None) -> SparseTensor:
    """The product of two dense tensors, at the positions of `mask` alone."""
    mask = sparse_operand(mask)
    if (shape := _check_product(x, y)) != mask.shape:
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
