"""Matrix products."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .. import kernels
from .._core.dtype import FLOAT, NUMBER
from .._core.op_table import Meta, gradient, op
from .shape_rules import broadcast_shapes

#: The spare rows and columns of an `fc` weight that an inference pass has padded.
_FC_PADDING = 4


def same_type(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """The operands of a product: a real one joins a complex one, and any other mix is an error."""
    if x.dtype not in NUMBER:
        raise RuntimeError(f"A product can't be computed in {x.dtype}.")
    if x.dtype is y.dtype:
        return x, y
    if not (x.is_complex() or y.is_complex()):
        raise ValueError(f"The operands must have one dtype, not {x.dtype} and {y.dtype}.")
    dtype = torch.promote_types(x.dtype, y.dtype)
    return x.to(dtype), y.to(dtype)


def _matmul_rule(x: Meta, y: Meta, *, trans_x: bool, trans_y: bool) -> Meta | None:
    if len(x.shape) < 2 or len(y.shape) < 2 or (y.dtype.is_complex and y.dtype != x.dtype):
        return None
    rows, inner_x = x.shape[:-3:-1] if trans_x else x.shape[-2:]
    inner_y, columns = y.shape[:-3:-1] if trans_y else y.shape[-2:]
    if inner_x != inner_y and -1 not in (inner_x, inner_y):
        raise ValueError(f"The inner sizes {inner_x} and {inner_y} must be equal.")
    return x._replace(shape=(*broadcast_shapes(x.shape[:-2], y.shape[:-2]), rows, columns))


@op("matmul_v2", "X Y -> Out", dtypes={"X": NUMBER, "Y": NUMBER}, infer=_matmul_rule)
def matmul_v2(x: Tensor, y: Tensor, *, trans_x: bool = False, trans_y: bool = False) -> Tensor:
    if x.dtype is not y.dtype and (x.is_complex() or y.is_complex()):
        x, y = same_type(x, y)
    return kernels.matmul(x.mT if trans_x and x.ndim > 1 else x, y.mT if trans_y and y.ndim > 1 else y)


@gradient("matmul_v2", "X Y Out@GRAD")
def matmul_v2_grad(
    needs: Sequence[bool], x: Tensor, y: Tensor, grad: Tensor, *, trans_x: bool = False, trans_y: bool = False
) -> Any:
    if x.ndim == y.ndim == 2 and not (trans_x or trans_y):
        return kernels.matmul(grad, y.t()) if needs[0] else None, kernels.matmul(x.t(), grad) if needs[
            1
        ] else None
    flip_x, flip_y = trans_x and x.ndim > 1, trans_y and y.ndim > 1
    if y.ndim == 1:
        grad = grad.unsqueeze(-1)
    if x.ndim == 1:
        grad = grad.unsqueeze(-2)
    a = x.mT if flip_x else x.unsqueeze(0) if x.ndim == 1 else x
    b = y.mT if flip_y else y.unsqueeze(1) if y.ndim == 1 else y
    da = db = None
    if needs[0]:
        da = kernels.matmul(grad, b.mT).sum_to_size(a.shape)
        da = da.mT if flip_x else da.reshape(x.shape)
    if needs[1]:
        if math.prod(b.shape[:-2]) == 1:  # One product over the whole batch, and nothing to sum.
            a, grad = a.flatten(0, -2), grad.flatten(0, -2)
            db = kernels.matmul(a.mT, grad).reshape(b.shape)
        else:
            db = kernels.matmul(a.mT, grad).sum_to_size(b.shape)
        db = db.mT if flip_y else db.reshape(y.shape)
    return da, db


def _as_matrix(x: Tensor, split: int) -> Tensor:
    return (
        x if x.ndim == 2 and split == 1 else x.reshape(math.prod(x.shape[:split]), math.prod(x.shape[split:]))
    )


def _mul_rule(x: Meta, y: Meta, *, x_num_col_dims: int, y_num_col_dims: int) -> Meta:
    inner_x, inner_y = x.shape[x_num_col_dims:], y.shape[:y_num_col_dims]
    if -1 not in inner_x + inner_y and math.prod(inner_x) != math.prod(inner_y):
        raise ValueError(f"The inner sizes {list(inner_x)} and {list(inner_y)} must have equal products.")
    return x._replace(shape=x.shape[:x_num_col_dims] + y.shape[y_num_col_dims:])


@op(
    "mul matmul_with_flatten",
    "X Y -> Out",
    dtypes={"X": NUMBER, "Y": NUMBER},
    ignores="scale_x scale_y scale_out force_fp32_output",
    infer=_mul_rule,
)
def mul(x: Tensor, y: Tensor, *, x_num_col_dims: int = 1, y_num_col_dims: int = 1) -> Tensor:
    """A product of two tensors, each flattened to a matrix."""
    a, b = _as_matrix(x, x_num_col_dims), _as_matrix(y, y_num_col_dims)
    out = kernels.matmul(a, b)
    return out if a is x and b is y else out.reshape(x.shape[:x_num_col_dims] + y.shape[y_num_col_dims:])


@gradient("mul", "X Y Out@GRAD")
def mul_grad(
    needs: Sequence[bool],
    x: Tensor,
    y: Tensor,
    grad: Tensor,
    *,
    x_num_col_dims: int = 1,
    y_num_col_dims: int = 1,
) -> Any:
    a, b = _as_matrix(x, x_num_col_dims), _as_matrix(y, y_num_col_dims)
    da, db = matmul_v2_grad(needs, a, b, _as_matrix(grad, len(x.shape[:x_num_col_dims])))
    return da if da is None or a is x else da.reshape(x.shape), db if db is None or b is y else db.reshape(
        y.shape
    )


def _old_matmul_rule(x: Meta, y: Meta, *, transpose_X: bool, transpose_Y: bool, **_: Any) -> Meta | None:
    row, column = len(x.shape) == 1, len(y.shape) == 1
    a, b = x._replace(shape=(1,) * row + x.shape), y._replace(shape=y.shape + (1,) * column)
    out = _matmul_rule(a, b, trans_x=transpose_X, trans_y=transpose_Y)
    if out is None:
        return None
    shape = list(out.shape)
    if row and shape[-2] == 1:
        del shape[-2]
    if column and shape[-1] == 1:
        del shape[-1]
    return out._replace(shape=tuple(shape))


@op(
    "matmul",
    "X Y -> Out",
    dtypes={"X": NUMBER, "Y": NUMBER},
    ignores="Scale_x Scale_y Scale_out force_fp32_output",
    infer=_old_matmul_rule,
)
def matmul(
    x: Tensor,
    y: Tensor,
    *,
    transpose_X: bool = False,
    transpose_Y: bool = False,
    alpha: float = 1.0,
    head_number: int = 1,
    fused_reshape_X: Sequence[int] = (),
    fused_reshape_Y: Sequence[int] = (),
    fused_reshape_Out: Sequence[int] = (),
    fused_transpose_X: Sequence[int] = (),
    fused_transpose_Y: Sequence[int] = (),
    fused_transpose_Out: Sequence[int] = (),
) -> Tensor:
    """The product of Paddle 1.x, in which a vector becomes a matrix before it is transposed."""
    reshapes = fused_reshape_X or fused_reshape_Y or fused_reshape_Out
    if head_number != 1 or reshapes or fused_transpose_X or fused_transpose_Y or fused_transpose_Out:
        raise NotImplementedError(
            "matmul: head_number, fused_reshape_* and fused_transpose_* are not supported."
        )
    a, b = x.unsqueeze(0) if x.ndim == 1 else x, y.unsqueeze(1) if y.ndim == 1 else y
    out = matmul_v2(a, b, trans_x=transpose_X, trans_y=transpose_Y)
    if x.ndim == 1:
        out = out.squeeze(-2)
    if y.ndim == 1:
        out = out.squeeze(-1)
    return out if alpha == 1 else out * alpha


def _check_ranks(x: Sequence[int], y: Sequence[int], ranks: tuple[int, int]) -> None:
    if (len(x), len(y)) != ranks:
        raise ValueError(
            f"The operands need {ranks[0]} and {ranks[1]} dimensions, not the shapes {list(x)} and {list(y)}."
        )


def _check_batches(x: Sequence[int], y: Sequence[int]) -> None:
    _check_ranks(x, y, (3, 3))
    if x[0] != y[0] and -1 not in (x[0], y[0]):
        raise ValueError(f"The batch sizes {x[0]} and {y[0]} must be equal.")


def _bmm_rule(x: Meta, y: Meta) -> Meta | None:
    _check_batches(x.shape, y.shape)
    return _matmul_rule(x, y, trans_x=False, trans_y=False)


@op("bmm", "X Y -> Out", dtypes={"X": NUMBER, "Y": NUMBER}, infer=_bmm_rule)
def bmm(x: Tensor, y: Tensor) -> Tensor:
    _check_batches(x.shape, y.shape)
    return kernels.matmul(x, y)


@op("mv", "X Vec -> Out", dtypes={"X": FLOAT, "Vec": FLOAT})
def mv(x: Tensor, vec: Tensor) -> Tensor:
    _check_ranks(x.shape, vec.shape, (2, 1))
    return kernels.matmul(x, vec)


@op("addmm", "Input X Y -> Out", dtypes={"Input": FLOAT, "X": FLOAT, "Y": FLOAT})
def addmm(input: Tensor, x: Tensor, y: Tensor, *, Alpha: float = 1.0, Beta: float = 1.0) -> Tensor:
    _check_ranks(x.shape, y.shape, (2, 2))
    rows, columns = x.shape[0], y.shape[1]
    if input.ndim not in (1, 2) or broadcast_shapes(input.shape, (rows, columns)) != (rows, columns):
        raise ValueError(
            f"input must be a vector or matrix that broadcasts to {[rows, columns]}, not {list(input.shape)}."
        )
    return torch.addmm(input, x, y, beta=Beta, alpha=Alpha)


@op("baddbmm", "Input X Y -> Out", dtypes={"Input": FLOAT, "X": FLOAT, "Y": FLOAT})
def baddbmm(input: Tensor, x: Tensor, y: Tensor, *, Alpha: float = 1.0, Beta: float = 1.0) -> Tensor:
    _check_batches(x.shape, y.shape)
    return torch.baddbmm(input, x, y, beta=Beta, alpha=Alpha)


@op("multi_dot", "X* -> Out", dtypes=FLOAT)
def multi_dot(xs: Sequence[Tensor]) -> Tensor:
    return torch.linalg.multi_dot(xs)


def _fc_rule(
    x: Meta, w: Meta, _: Meta | None, *, in_num_col_dims: int, padding_weights: bool, **__: Any
) -> Meta:
    if padding_weights:
        w = w._replace(shape=tuple(size - _FC_PADDING for size in w.shape))
    return _mul_rule(x, w, x_num_col_dims=in_num_col_dims, y_num_col_dims=1)


@op(
    "fc",
    "Input W Bias? -> Out",
    dtypes=FLOAT,
    ignores="Scale_in Scale_weights Scale_out force_fp32_output @ALL_KERNELS_MUST_COMPUTE_RUNTIME_SHAPE@",
    infer=_fc_rule,
)
def fc(
    x: Tensor,
    w: Tensor,
    bias: Tensor | None,
    *,
    in_num_col_dims: int = 1,
    activation_type: str = "",
    padding_weights: bool = False,
) -> Tensor:
    if activation_type not in ("", "relu"):
        raise NotImplementedError(f"fc: activation_type must be '' or 'relu', not {activation_type!r}.")
    out = mul(x, w[:-_FC_PADDING, :-_FC_PADDING] if padding_weights else w, x_num_col_dims=in_num_col_dims)
    if bias is not None:
        out = out + bias.reshape(-1)
    return out.relu() if activation_type else out
