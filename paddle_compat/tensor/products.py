"""Products of matrices and vectors."""

from .._core.tensor import Tensor
from .._ops import ops
from ._methods import method

__all__ = ["matmul"]


@method
def matmul(
    x: Tensor, y: Tensor, transpose_x: bool = False, transpose_y: bool = False, name: str | None = None
) -> Tensor:
    return ops.matmul_v2(x, y, trans_x=transpose_x, trans_y=transpose_y)
