"""Binary ops that broadcast."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._core.dtype import BOOL, NUMBER
from .._core.op_table import Meta, gradient, op
from .shape_rules import broadcast_shapes


def _padded(shape: Sequence[int], rank: int, axis: int) -> tuple[int, ...]:
    """`axis` says where in the longer shape the shorter one starts. Its trailing 1s may overhang."""
    if len(shape) == rank or axis == -1:
        return tuple(shape)
    if not 0 <= axis < rank or any(size != 1 for size in shape[rank - axis :]):
        raise ValueError(f"axis {axis} doesn't fit the shape {list(shape)} into {rank} dimensions.")
    return (*shape[: rank - axis], *[1] * (rank - axis - len(shape)))


def aligned(x: Tensor, y: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    """The operands, reshaped so that NumPy's broadcasting does what Paddle's `axis` asks."""
    rank = max(x.ndim, y.ndim)
    return x.reshape(_padded(x.shape, rank, axis)), y.reshape(_padded(y.shape, rank, axis))


def broadcast_rule(x: Meta, y: Meta, *, axis: int = -1, **_: Any) -> Meta:
    rank = max(len(x.shape), len(y.shape))
    shape = broadcast_shapes(_padded(x.shape, rank, axis), _padded(y.shape, rank, axis))
    return Meta(shape, torch.promote_types(x.dtype, y.dtype), x.lod_level or y.lod_level)


def _reduced_to(grad: Tensor, shape: Sequence[int], axis: int) -> Tensor:
    """The gradient of a broadcast operand."""
    if grad.shape == shape:
        return grad
    return grad.sum_to_size(_padded(shape, grad.ndim, axis)).reshape(shape)


@op("elementwise_add", "X Y -> Out", dtypes=NUMBER | BOOL, infer=broadcast_rule)
def add(x: Tensor, y: Tensor, *, axis: int = -1) -> Tensor:
    return torch.add(x, y) if axis == -1 else torch.add(*aligned(x, y, axis))


@gradient("elementwise_add", "X.shape Y.shape Out@GRAD")
def add_grad(needs: Sequence[bool], x: torch.Size, y: torch.Size, grad: Tensor, *, axis: int = -1) -> Any:
    return [_reduced_to(grad, shape, axis) if need else None for need, shape in zip(needs, (x, y))]


@op("elementwise_sub", "X Y -> Out", dtypes=NUMBER, infer=broadcast_rule)
def subtract(x: Tensor, y: Tensor, *, axis: int = -1) -> Tensor:
    return torch.sub(x, y) if axis == -1 else torch.sub(*aligned(x, y, axis))


@op("elementwise_mul", "X Y -> Out", dtypes=NUMBER | BOOL, infer=broadcast_rule)
def multiply(x: Tensor, y: Tensor, *, axis: int = -1) -> Tensor:
    return torch.mul(x, y) if axis == -1 else torch.mul(*aligned(x, y, axis))
