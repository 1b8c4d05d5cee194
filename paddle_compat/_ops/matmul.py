"""Matrix products."""

import math
from collections.abc import Sequence
from typing import Any

from torch import Tensor

from .. import kernels
from .._core.dtype import NUMBER
from .._core.op_table import Meta, gradient, op
from .shape_rules import broadcast_shapes


def _matmul_rule(x: Meta, y: Meta, *, trans_x: bool, trans_y: bool) -> Meta | None:
    if len(x.shape) < 2 or len(y.shape) < 2:
        return None
    rows, inner_x = x.shape[:-3:-1] if trans_x else x.shape[-2:]
    inner_y, columns = y.shape[:-3:-1] if trans_y else y.shape[-2:]
    if inner_x != inner_y and -1 not in (inner_x, inner_y):
        raise ValueError(f"The inner sizes {inner_x} and {inner_y} must be equal.")
    return x._replace(shape=(*broadcast_shapes(x.shape[:-2], y.shape[:-2]), rows, columns))


@op("matmul_v2", "X Y -> Out", dtypes={"X": NUMBER, "Y": NUMBER}, infer=_matmul_rule)
def matmul_v2(x: Tensor, y: Tensor, *, trans_x: bool = False, trans_y: bool = False) -> Tensor:
    return kernels.matmul(x.mT if trans_x and x.ndim > 1 else x, y.mT if trans_y and y.ndim > 1 else y)


@gradient("matmul_v2", "X Y Out@GRAD")
def matmul_v2_grad(
    needs: Sequence[bool], x: Tensor, y: Tensor, grad: Tensor, *, trans_x: bool = False, trans_y: bool = False
) -> Any:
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


def _mul_rule(x: Meta, y: Meta, *, x_num_col_dims: int, y_num_col_dims: int) -> Meta:
    inner_x, inner_y = x.shape[x_num_col_dims:], y.shape[:y_num_col_dims]
    if -1 not in inner_x + inner_y and math.prod(inner_x) != math.prod(inner_y):
        raise ValueError(f"The inner sizes {list(inner_x)} and {list(inner_y)} must have equal products.")
    return x._replace(shape=x.shape[:x_num_col_dims] + y.shape[y_num_col_dims:])


@op("mul", "X Y -> Out", dtypes={"X": NUMBER, "Y": NUMBER}, infer=_mul_rule)
def mul(x: Tensor, y: Tensor, *, x_num_col_dims: int = 1, y_num_col_dims: int = 1) -> Tensor:
    """A product of two tensors, each flattened to a matrix."""
    rows, columns = x.shape[:x_num_col_dims], y.shape[y_num_col_dims:]
    a = x.reshape(math.prod(rows), math.prod(x.shape[x_num_col_dims:]))
    b = y.reshape(math.prod(y.shape[:y_num_col_dims]), math.prod(columns))
    return kernels.matmul(a, b).reshape(rows + columns)
