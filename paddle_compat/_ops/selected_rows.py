"""Ops on sparse gradients, which Paddle calls SelectedRows."""

from torch import Tensor

from .. import _torch_private as private
from .._core.op_table import Meta, op
from .shape_rules import like_first


def _check_sparse(x: Tensor) -> None:
    if not x.is_sparse:
        raise ValueError("X must be a sparse gradient (SelectedRows), but is a dense tensor.")


@op("merge_selected_rows", "X -> Out", differentiable=False, infer=like_first)
def merge_selected_rows(x: Tensor) -> Tensor:
    """Rows of the same index are added together."""
    _check_sparse(x)
    return x.coalesce()


@op(
    "get_tensor_from_selected_rows",
    "X -> Out",
    differentiable=False,
    infer=lambda x: Meta((-1, *x.shape[1:]), x.dtype),
)
def get_tensor_from_selected_rows(x: Tensor) -> Tensor:
    """The stored rows, without their indices."""
    _check_sparse(x)
    return private.sparse_values(x).clone()
