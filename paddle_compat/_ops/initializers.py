"""Ops that make structured first values for parameters."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from .._core.dtype import torch_dtype
from .._core.op_table import op
from .._core.place import current_device
from .._core.random import generator_for
from .basic import from_shape_attr


@op("orthogonal_random", "-> Out", infer=from_shape_attr, differentiable=False)
def orthogonal_random(
    *, shape: Sequence[int] = (), dtype: int = 5, gain: float = 1.0, seed: int = 0
) -> Tensor:
    target, device = torch_dtype(dtype), current_device()
    out = torch.empty(
        shape[0], math.prod(shape[1:]), dtype=torch.promote_types(target, torch.float32), device=device
    )
    return torch.nn.init.orthogonal_(out, gain, generator_for(seed, device)).reshape(shape).to(target)
