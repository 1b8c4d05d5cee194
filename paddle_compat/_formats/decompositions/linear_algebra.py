"""Products, norms and inverses."""

import math
from collections.abc import Sequence
from string import ascii_letters
from typing import Any

from ..._core.dtype import FLOAT, TO_TORCH
from ..._core.state import state
from ..._core.tensor import Tensor
from ..._ops import ops
from .table import Results, lowers, reduced, replaced, unsqueezed


@lowers("vector_norm")
def _vector_norm(x: Tensor, *, p: float, axes: Sequence[int], keepdim: bool) -> Results:
    if p == 0:
        return None
    if math.isinf(p):
        return reduced(ops.reduce_max if p > 0 else ops.reduce_min, ops.abs(x), axes, keepdim)
    return ops.pow(reduced(ops.reduce_sum, ops.pow(ops.abs(x), factor=p), axes, keepdim), factor=1 / p)


@lowers("outer")
def _outer(x: Tensor, y: Tensor) -> Results:
    return ops.elementwise_mul(ops.reshape2(x, shape=[-1, 1]), ops.reshape2(y, shape=[1, -1]))


@lowers("inner")
def _inner(x: Tensor, y: Tensor) -> Results:
    fits = x.ndim and 0 < y.ndim <= 2 and max(abs(x.shape[-1]), abs(y.shape[-1])) > 1
    return ops.matmul_v2(x, y, trans_y=y.ndim == 2) if fits else None


@lowers("matmul_with_flatten")
def _matmul_with_flatten(x: Tensor, y: Tensor, **attrs: Any) -> Results:
    return ops.mul(x, y, **attrs)


@lowers("matmul_v2")
def _matmul_v2(x: Tensor, y: Tensor, *, trans_x: bool, trans_y: bool) -> Results:
    return ops.matmul(x, y, transpose_X=trans_x, transpose_Y=trans_y)


@lowers("vecdot")
def _vecdot(x: Tensor, y: Tensor, *, axis: int) -> Results:
    return reduced(ops.reduce_sum, ops.elementwise_mul(ops.conj(x), y), [axis], False)


@lowers("baddbmm")
def _baddbmm(input: Tensor, x: Tensor, y: Tensor, *, Alpha: float, Beta: float) -> Results:
    product = ops.scale(ops.matmul_v2(x, y), scale=Alpha)
    return ops.elementwise_add(product, ops.scale(input, scale=Beta)) if Beta else product


@lowers("tensordot")
def _tensordot(x: Tensor, y: Tensor, *, axes_x: Sequence[int], axes_y: Sequence[int]) -> Results:
    left, right = list("abcdefghijklm"[: x.ndim]), list("nopqrstuvwxyz"[: y.ndim])
    if x.dtype != y.dtype or any(
        x.shape[i] != y.shape[j] and 1 in (x.shape[i], y.shape[j]) for i, j in zip(axes_x, axes_y)
    ):
        return None
    for i, j in zip(axes_x, axes_y):
        right[j] = left[i]
    kept = [letter for letter in left + right if (letter in left) != (letter in right)]
    return ops.einsum([x, y], equation=f"{''.join(left)},{''.join(right)}->{''.join(kept)}")


@lowers("einsum", always=True)
def _einsum(operands: list[Tensor], *, equation: str) -> Results:
    """Paddle's op takes at most two operands, and since Paddle 3 no ellipsis."""
    spell_out = "..." in equation and not state.level.einsum_op_takes_ellipsis
    if len(operands) < 3 and not spell_out:
        return None
    sources, arrow, wanted = equation.replace(" ", "").partition("->")
    if not arrow:
        once = sorted(letter for letter in sources if letter.isalpha() and sources.count(letter) == 1)
        wanted = "..." * ("..." in sources) + "".join(once)
    if spell_out:
        spare, parts = "".join(c for c in ascii_letters if c not in equation), sources.split(",")
        covered = [
            spare[: x.ndim + 3 - len(part)][::-1] * ("..." in part) for x, part in zip(operands, parts)
        ]
        sources = ",".join(part.replace("...", letters) for part, letters in zip(parts, covered))
        return ops.einsum(operands, equation=f"{sources}->{wanted.replace('...', max(covered, key=len))}")
    (labels, *others), out = sources.split(","), operands[0]
    for i, (x, own) in enumerate(zip(operands[1:], others), 1):
        later, both = "".join(others[i:]) + wanted, labels + own
        kept = "..." * ("..." in both) + "".join(c for c in dict.fromkeys(both) if c.isalpha() and c in later)
        kept = kept if others[i:] else wanted
        out, labels = ops.einsum([out, x], equation=f"{labels},{own}->{kept}"), kept
    return out


@lowers("cdist")
def _cdist(x: Tensor, y: Tensor, *, p: float) -> Results:
    gaps = ops.elementwise_sub(unsqueezed(x, x.ndim - 1), unsqueezed(y, y.ndim - 2))
    return ops.p_norm(gaps, porder=p, axis=gaps.ndim - 1)


@lowers("svdvals")
def _svdvals(x: Tensor) -> Results:
    return ops.svd(x)[1]


@lowers("matrix_norm")
def _matrix_norm(x: Tensor, *, p: float, nuclear: bool, axes: Sequence[int], keepdim: bool) -> Results:
    rows, columns = (axis % x.ndim for axis in axes)
    extreme = ops.reduce_max if p > 0 else ops.reduce_min
    if not nuclear and abs(p) != 2:
        sums = reduced(ops.reduce_sum, ops.abs(x), [rows if abs(p) == 1 else columns], True)
        return reduced(extreme, sums, [rows, columns], keepdim)
    others = [axis for axis in range(x.ndim) if axis not in (rows, columns)]
    values = _svdvals(ops.transpose2(x, axis=[*others, rows, columns]))
    out = reduced(ops.reduce_sum if nuclear else extreme, values, [len(others)], False)
    return unsqueezed(out, *sorted((rows, columns))) if keepdim else out


@lowers("pinv")
def _pinv(x: Tensor, *, rcond: float, hermitian: bool) -> Results:
    if hermitian or TO_TORCH[x.dtype] not in FLOAT:
        return None
    u, values, vh = ops.svd(x)
    cutoff = ops.scale(reduced(ops.reduce_max, values, [values.ndim - 1], True), scale=rcond)
    inverses = replaced(ops.less_equal(values, cutoff), 0.0, ops.reciprocal(values))
    scaled = ops.elementwise_mul(vh, unsqueezed(inverses, values.ndim))
    return ops.matmul_v2(scaled, u, trans_x=True, trans_y=True)


@lowers("cholesky_inverse")
def _cholesky_inverse(x: Tensor, *, upper: bool) -> Results:
    if TO_TORCH[x.dtype] not in FLOAT:
        return None
    factor = ops.tril_triu(x, lower=not upper)
    return ops.inverse(ops.matmul_v2(factor, factor, trans_x=upper, trans_y=not upper))
