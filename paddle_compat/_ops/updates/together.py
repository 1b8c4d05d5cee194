"""Clipping and weight decay for a list of gradients at once, which is how a dygraph step takes them."""

import torch
from torch import Tensor

from ... import _torch_private as private
from ..._core.dtype import FLOAT32_64
from .operands import Tensors

#: Above this many elements, a dot product is quicker than a norm on a CPU, and loses less to rounding.
_LARGE = 1 << 13


def are_plain(values: Tensors) -> bool:
    """Whether they are dense, of one wide type and on one device, and nothing traces them."""
    if len(values) < 2 or torch.compiler.is_compiling():
        return False
    kinds = {(type(x) in (Tensor, torch.nn.Parameter), x.is_sparse, x.dtype, x.device) for x in values}
    return values[0].dtype in FLOAT32_64 and kinds == {(True, False, values[0].dtype, values[0].device)}


def squared_norms(values: Tensors) -> Tensor:
    large = {i: x.reshape(-1) for i, x in enumerate(values) if x.is_cpu and x.numel() > _LARGE}
    small = [x for i, x in enumerate(values) if i not in large]
    norms = iter(private.foreach_norm(small, 2) if small else ())
    every = [large[i].dot(large[i]).sqrt() if i in large else next(norms) for i in range(len(values))]
    return torch.stack(every).square()


def clipped_by_norm(values: Tensors, max_norm: float) -> Tensors:
    factors = (squared_norms(values).double() / max_norm**2).clamp(min=1).rsqrt().to(values[0].dtype)
    clipped: Tensors = private.foreach_mul(values, factors.unbind())
    return clipped


def clipped_by_value(values: Tensors, low: float, high: float) -> Tensors:
    clipped: Tensors = private.foreach_clamp_min(values, low)
    private.foreach_clamp_max_(clipped, high)
    return clipped
