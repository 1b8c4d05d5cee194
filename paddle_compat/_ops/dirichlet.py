"""Samples on the simplex."""

from torch import Tensor

from .. import _torch_private as private
from .._core.dtype import FLOAT, HALF
from .._core.op_table import op
from .shape_rules import like_first


@op("dirichlet", "Alpha -> Out", dtypes=FLOAT, infer=like_first, differentiable=False)
def dirichlet(alpha: Tensor) -> Tensor:
    return private.sample_dirichlet(alpha.float() if alpha.dtype in HALF else alpha).to(alpha.dtype)
