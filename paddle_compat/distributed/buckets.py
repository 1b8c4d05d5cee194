"""Sending many tensors in few messages, in dygraph mode."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
import torch.distributed as dist

from .._core.dtensors import local_part
from .communication import Group

BUCKET_BYTES = 2**27


def _gradient_dtype(value: torch.Tensor) -> torch.dtype:
    return value.grad_dtype or value.dtype


def in_buckets(parameters: Iterable[Any], limit: int = BUCKET_BYTES) -> list[list[Any]]:
    """Trainable parameters of one type together, in order. A bucket is closed once it has `limit` bytes."""
    buckets: list[list[Any]] = []
    filling: dict[Any, tuple[list[Any], int]] = {}
    for parameter in dict.fromkeys(parameters):
        if (value := parameter._t).requires_grad:
            kind = value.dtype, _gradient_dtype(value), value.device
            bucket, size = filling.pop(kind, ([], 0))
            if not bucket:
                buckets.append(bucket)
            bucket.append(parameter)
            if (size := size + value.numel() * value.element_size()) < limit:
                filling[kind] = bucket, size
    return buckets


def _flat_gradient(parameter: Any) -> torch.Tensor:
    value = parameter._t
    if value.grad is None:
        return local_part(value).new_zeros(local_part(value).numel(), dtype=_gradient_dtype(value))
    if value.grad.is_sparse:
        raise NotImplementedError(
            f"The gradient of {parameter.name!r} is sparse, which only DataParallel supports. Use sparse=False."
        )
    return local_part(value.grad).reshape(-1)


@torch.no_grad()
def sum_bucket(bucket: Sequence[Any], group: Group, scale: float = 1.0, owner: int | None = None) -> None:
    """Replace each gradient with `scale` times its sum over the ranks. With an `owner`, the others drop theirs.

    A parameter that no rank used is left without a gradient, so the message ends with a flag for each.
    """
    values, parts = [parameter._t for parameter in bucket], [_flat_gradient(p) for p in bucket]
    have = [value.grad is not None for value in values]
    flat = torch.cat(
        [*parts, torch.tensor(have, dtype=parts[0].dtype).to(parts[0].device, non_blocking=True)]
    )
    *sums, users = flat.split([*(part.numel() for part in parts), len(parts)])
    if scale != 1:
        flat[: -len(parts)] *= scale
    if owner is None:
        dist.all_reduce(flat, group=group.process_group)
    else:
        dist.reduce(flat, group.ranks[owner], group=group.process_group)
    for value, total, used in zip(values, sums, have if all(have) else users.tolist()):
        if owner not in (None, group.rank):
            value.grad = None
        elif value.grad is not None or used:
            if value.grad is None:
                value.grad = torch.empty_like(value, dtype=flat.dtype)
            local_part(value.grad).copy_(total.view(local_part(value).shape))


def sum_gradients(
    parameters: Iterable[Any], group: Group, scale: float = 1.0, limit: int = BUCKET_BYTES
) -> None:
    for bucket in in_buckets(parameters, limit) if group.nranks > 1 else ():
        sum_bucket(bucket, group, scale)


def average_gradients(parameters: Iterable[Any], group: Group) -> None:
    sum_gradients(parameters, group, 1 / group.nranks)


@torch.no_grad()
def broadcast_values(parameters: Iterable[Any], group: Group, owner: int) -> None:
    """Give every rank the values that the group's rank `owner` has."""
    for bucket in in_buckets(parameters) if group.nranks > 1 else ():
        values = [parameter._t.data for parameter in bucket]
        flat = torch.cat([value.reshape(-1) for value in values])
        dist.broadcast(flat, group.ranks[owner], group.process_group)
        for value, part in zip(values, flat.split([value.numel() for value in values])):
            value.copy_(part.view(value.shape))
