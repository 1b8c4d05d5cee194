"""Reading and writing a value that may be a DTensor, without importing that class, which is slow."""

from typing import Any

import torch


def is_dtensor(value: Any) -> bool:
    return hasattr(value, "device_mesh")


def local_part(value: Any) -> torch.Tensor:
    """The memory that this rank holds."""
    return value._local_tensor if is_dtensor(value) else value


def whole(value: Any) -> torch.Tensor:
    """All the elements. Every rank of a DTensor's mesh must ask."""
    return value.full_tensor() if is_dtensor(value) else value


def replicated(value: torch.Tensor, mesh: Any) -> Any:
    """A plain tensor that is the same on every rank, as a DTensor."""
    from torch.distributed.tensor import DTensor

    return DTensor.from_local(value, mesh)


def overwrite(target: Any, value: Any) -> None:
    """Copy the elements, unseen by autograd. Each rank keeps its own part of them."""
    if not is_dtensor(target):
        target.data.copy_(whole(value))
        return
    with torch.no_grad():
        mesh = target.device_mesh
        if not (is_dtensor(value) and value.device_mesh == mesh):
            value = replicated(whole(value).to(target.device), mesh)
        local_part(target).data.copy_(local_part(value.redistribute(mesh, target.placements)))
