"""Reading and writing a value that may be a DTensor, without importing that class, which is slow."""

from collections.abc import Sequence
from typing import Any

import torch

from .. import _torch_private as private


def is_dtensor(value: Any) -> bool:
    return hasattr(value, "device_mesh")


def local_part(value: Any) -> torch.Tensor:
    """The memory that this rank holds."""
    return private.local_tensor(value) if is_dtensor(value) else value


def whole(value: Any) -> torch.Tensor:
    """All the elements. Every rank of a DTensor's mesh must ask."""
    return value.full_tensor() if is_dtensor(value) else value


def replicated(value: torch.Tensor, mesh: Any) -> Any:
    """A plain tensor that is the same on every rank, as a DTensor."""
    from torch.distributed.tensor import DTensor

    return DTensor.from_local(value, mesh)


def placed(value: Any, mesh: Any, placements: Sequence[Any]) -> Any:
    """The same value on this mesh, with these of torch's placements, and with a path for its gradient."""
    from torch.distributed.tensor import DTensor, Partial, Replicate

    if not (is_dtensor(value) and value.device_mesh == mesh):
        value = replicated(whole(value), mesh)
    if tuple(value.placements) == tuple(placements):
        return value
    value = value.redistribute(mesh, [Replicate() if p.is_partial() else p for p in placements])
    if not any(p.is_partial() for p in placements):
        return value
    part = value.to_local()
    if any(p == Partial("sum") and index for p, index in zip(placements, mesh.get_coordinate())):
        part = part.clone()
        part.data.zero_()  # The first rank has all of a sum, and each still gets the gradient.
    return DTensor.from_local(part, mesh, placements, shape=value.shape, stride=value.stride())


def overwrite(target: Any, value: Any) -> None:
    """Copy the elements, unseen by autograd. Each rank keeps its own part of them."""
    if not is_dtensor(target):
        target.data.copy_(whole(value))
        return
    local_part(target).data.copy_(local_part(placed(value.detach(), target.device_mesh, target.placements)))
