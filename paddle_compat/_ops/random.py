"""Ops that draw random numbers."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .._core.dtype import torch_dtype
from .._core.op_table import op
from .._core.place import current_device
from .._core.random import generator_for
from .basic import SHAPE_SLOTS, from_shape_attr


@op("uniform_random", "-> Out", attr_slots=SHAPE_SLOTS, infer=from_shape_attr, differentiable=False)
def uniform_random(
    *,
    shape: Sequence[int] = (),
    dtype: int = 5,
    min: float = -1.0,
    max: float = 1.0,
    seed: int = 0,
    diag_num: int = 0,
    diag_step: int = 0,
    diag_val: float = 1.0,
) -> Tensor:
    out = torch.empty(shape, dtype=torch_dtype(dtype), device=current_device())
    out.uniform_(min, max, generator=generator_for(seed, out.device))
    if diag_num:
        out.view(-1)[: diag_num * (diag_step + 1) : diag_step + 1] = diag_val
    return out


@op("gaussian_random", "-> Out", attr_slots=SHAPE_SLOTS, infer=from_shape_attr, differentiable=False)
def gaussian_random(
    *, shape: Sequence[int] = (), dtype: int = 5, mean: float = 0.0, std: float = 1.0, seed: int = 0
) -> Tensor:
    out = torch.empty(shape, dtype=torch_dtype(dtype), device=current_device())
    return out.normal_(mean, std, generator=generator_for(seed, out.device))
