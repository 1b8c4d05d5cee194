"""Norms of gradients, and clipping by them."""

from typing import Any

import torch
from torch import Tensor

from ..._core.dtype import FLOAT, HALF
from ..._core.op_table import Meta, op
from ..shape_rules import like_first


def _sum_of_squares(x: Tensor) -> Tensor:
    values = (x.coalesce().values() if x.is_sparse else x).flatten()
    if values.dtype in HALF:
        values = values.float()
    return torch.dot(values, values)


def _one_number(x: Meta, **_: Any) -> Meta:
    return Meta((1,), x.dtype)


@op("squared_l2_norm", "X -> Out", dtypes=FLOAT, infer=_one_number)
def squared_l2_norm(x: Tensor) -> Tensor:
    total = _sum_of_squares(x)
    return (total if total.dtype is x.dtype else total.to(x.dtype)).unsqueeze(0)


@op("clip_by_norm", "X -> Out", dtypes=FLOAT, infer=like_first)
def clip_by_norm(x: Tensor, *, max_norm: float) -> Tensor:
    if max_norm <= 0:
        raise ValueError(f"max_norm must be greater than 0, not {max_norm}.")
    scale = (_sum_of_squares(x).double() / max_norm**2).clamp(min=1).rsqrt()
    return ((x.coalesce() if x.is_sparse else x) * scale).to(x.dtype)
