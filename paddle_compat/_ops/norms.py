"""Norms, distances and covariances."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._core.dtype import COMPLEX, FLOAT, FLOAT32_64
from .._core.op_table import Meta, op

_INEXACT = FLOAT | COMPLEX


def _norm(x: Tensor, p: float, axes: Sequence[int] | None, keepdim: bool) -> Tensor:
    if p == 0 and x.requires_grad:  # Paddle's gradient is zeros, where torch has none.
        return _norm(x.detach(), p, axes, keepdim) + x.flatten()[:0].abs().sum()
    if not (math.isinf(p) and x.requires_grad):
        return torch.linalg.vector_norm(x, p, axes, keepdim)
    # Each element that ties for the extreme gets the whole gradient, where torch would share it out.
    size, summed = x.abs(), None if axes is None else list(axes)
    extreme = torch.linalg.vector_norm(x.detach(), p, axes, keepdim=True)
    slope = torch.where((size == extreme) & size.isfinite(), size - size.detach(), 0).sum(summed, keepdim)
    return extreme.reshape(slope.shape) + slope


def _reduced(x: Meta, axes: Sequence[int] | None, keepdim: bool) -> Meta:
    rank = max(len(x.shape), 1)
    if axes is not None and not all(-rank <= axis < rank for axis in axes):
        raise ValueError(f"The axes {list(axes)} must be in [{-rank}, {rank}).")
    gone = range(rank) if axes is None else {axis % rank for axis in axes}
    shape = tuple(1 if i in gone else size for i, size in enumerate(x.shape) if keepdim or i not in gone)
    return Meta(shape, x.dtype.to_real())


def _p_norm_rule(x: Meta, *, axis: int, keepdim: bool, asvector: bool, **_: Any) -> Meta:
    return _reduced(x, None if asvector else [axis], keepdim)


@op("p_norm", "X -> Out", dtypes=_INEXACT, ignores="epsilon", infer=_p_norm_rule)
def p_norm(
    x: Tensor, *, porder: float = 2.0, axis: int = -1, keepdim: bool = False, asvector: bool = False
) -> Tensor:
    return _norm(x, porder, None if asvector else [axis], keepdim)


def _frobenius_rule(x: Meta, *, dim: Sequence[int], keep_dim: bool, reduce_all: bool) -> Meta:
    return _reduced(x, None if reduce_all or not dim else dim, keep_dim)


@op(
    "frobenius_norm",
    "X -> Out",
    dtypes=FLOAT32_64 | COMPLEX,
    ignores="in_dtype out_dtype",
    infer=_frobenius_rule,
)
def frobenius_norm(
    x: Tensor, *, dim: Sequence[int] = (0,), keep_dim: bool = False, reduce_all: bool = False
) -> Tensor:
    return torch.linalg.vector_norm(x, 2, None if reduce_all or not dim else dim, keep_dim)


@op("vector_norm", "X -> Out", dtypes=_INEXACT)
def vector_norm(x: Tensor, *, p: float = 2.0, axes: Sequence[int] = (), keepdim: bool = False) -> Tensor:
    """`p_norm` over several axes at once."""
    return _norm(x, p, axes, keepdim)


@op("matrix_norm", "X -> Out", dtypes=_INEXACT)
def matrix_norm(
    x: Tensor, *, p: float = 2.0, nuclear: bool = False, axes: Sequence[int] = (-2, -1), keepdim: bool = False
) -> Tensor:
    return torch.linalg.matrix_norm(x, "nuc" if nuclear else p, axes, keepdim)


@op("l1_norm", "X -> Out", dtypes=FLOAT, infer=lambda x: Meta((), x.dtype))
def l1_norm(x: Tensor) -> Tensor:
    return x.abs().sum()


@op("renorm", "X -> Out", dtypes=FLOAT)
def renorm(x: Tensor, *, p: float, axis: int, max_norm: float) -> Tensor:
    slices = x.movedim(axis, 0).unsqueeze(-1)
    norms = torch.linalg.vector_norm(slices, p, list(range(1, slices.ndim)), keepdim=True)
    over = norms > max_norm
    factor = torch.where(over, max_norm / torch.where(over, norms, 1), 1)
    return (slices * factor).squeeze(-1).movedim(0, axis)


@op("dist", "X Y -> Out", dtypes={"X": FLOAT, "Y": FLOAT})
def dist(x: Tensor, y: Tensor, *, p: float = 2.0) -> Tensor:
    return _norm(x - y, p, None, False)


@op("cdist", "X Y -> Out", dtypes={"X": FLOAT32_64, "Y": FLOAT32_64})
def cdist(
    x: Tensor, y: Tensor, *, p: float = 2.0, compute_mode: str = "use_mm_for_euclid_dist_if_necessary"
) -> Tensor:
    return torch.cdist(x, y, p, compute_mode)


def _pdist_rule(x: Meta, **_: Any) -> Meta:
    return Meta((-1 if x.shape[0] < 0 else math.comb(x.shape[0], 2),), x.dtype)


@op("pdist", "X -> Out", dtypes=FLOAT32_64, infer=_pdist_rule)
def pdist(x: Tensor, *, p: float = 2.0) -> Tensor:
    return torch.pdist(x, p)


def _observations(x: Tensor, rowvar: bool) -> Tensor:
    """`x` as a matrix with a row for each variable."""
    x = torch.atleast_2d(x)
    return x if rowvar or len(x) == 1 else x.mT


def _check_weights(weights: Tensor, name: str, count: int) -> None:
    if weights.shape != (count,):
        raise ValueError(f"{name} must have the shape [{count}], not {list(weights.shape)}.")
    if not weights.is_meta and (weights < 0).any():
        raise ValueError(f"{name} can't be negative.")


@op("cov", "X FWeights? AWeights? -> Out", dtypes=FLOAT32_64 | COMPLEX, no_grad="FWeights")
def cov(
    x: Tensor, fweights: Tensor | None, aweights: Tensor | None, *, rowvar: bool = True, ddof: int = 1
) -> Tensor:
    x = _observations(x, rowvar)
    weights = x.new_ones(x.shape[1], dtype=x.dtype.to_real())
    for given, name in ((fweights, "fweights"), (aweights, "aweights")):
        if given is not None:
            _check_weights(given, name, x.shape[1])
            weights = weights * given.to(weights.dtype)
    total = weights.sum()
    if not x.is_meta:
        if fweights is not None and (fweights % 1).any():
            raise ValueError("fweights must be whole numbers.")
        if x.numel() and total == 0:
            raise ValueError("The weights can't all be zero.")
    lost = ddof if aweights is None else ddof * (weights * aweights.to(weights.dtype)).sum() / total
    centered = x - (x * weights).sum(1, keepdim=True) / total
    return ((centered * weights) @ centered.mH / (total - lost).clamp(min=0)).squeeze()


@op("corrcoef", "X -> Out", dtypes=FLOAT32_64 | COMPLEX)
def corrcoef(x: Tensor, *, rowvar: bool = True) -> Tensor:
    return torch.corrcoef(_observations(x, rowvar))
