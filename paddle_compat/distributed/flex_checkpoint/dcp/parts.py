"""Whole tensors that are put together from their parts only when they are needed."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import torch

from ...._core.dtensors import overwrite
from .metadata import LocalTensorMetadata
from .sharded_weight import ShardedWeight

#: Where a part lies, and how to get its elements.
Part = tuple[LocalTensorMetadata, Callable[[], torch.Tensor]]


class Whole(NamedTuple):
    #: How many ways tensor parallelism splits it.
    split: int
    read: Callable[[], torch.Tensor]


def _region(whole: torch.Tensor, place: LocalTensorMetadata) -> torch.Tensor:
    return whole[
        tuple(slice(start, start + size) for start, size in zip(place.global_offset, place.local_shape))
    ]


def _count(place: LocalTensorMetadata) -> int:
    return len(range(*place.flattened_range)) if place.flattened_range else math.prod(place.local_shape)


def from_parts(name: str, parts: Iterable[Part]) -> Whole:
    """Of several copies of a part, the first is used."""
    distinct: dict[object, Part] = {}
    for place, get in parts:
        distinct.setdefault((tuple(place.global_offset), place.flattened_range), (place, get))
    places = [place for place, _ in distinct.values()]

    def read() -> torch.Tensor:
        ends = ([start + size for start, size in zip(p.global_offset, p.local_shape)] for p in places)
        shape = tuple(places[0].global_shape or map(max, zip(*ends)))
        if (held := sum(map(_count, places))) != math.prod(shape):
            raise ValueError(f"The parts of {name} hold {held} elements, but its shape is {list(shape)}.")
        whole = None
        for place, get in distinct.values():
            value = get()
            if len(places) == 1:
                return value.reshape(shape)
            whole = value.new_empty(shape) if whole is None else whole
            region = _region(whole, place)
            if place.flattened_range:
                value = region.flatten().slice_scatter(value.flatten(), 0, *place.flattened_range)
            region.copy_(value.reshape(region.shape))
        assert whole is not None
        return whole

    return Whole(len({tuple(place.global_offset) for place in places}), read)


def fill(target: ShardedWeight, whole: torch.Tensor) -> None:
    """Copy into `target` its own part of `whole`."""
    wanted = list(target.global_shape)
    if list(whole.shape) != wanted and not whole.numel() == math.prod(wanted) == 1:
        raise ValueError(
            f"{target.key} has the shape {wanted}, but the checkpoint gives {list(whole.shape)}."
        )
    value = _region(whole.reshape(wanted), target._described())
    if target.flattened_range:
        value = value.flatten()[target.flattened_range]
    held = target.local_tensor._t
    overwrite(held, value.reshape(held.shape).to(held.device, held.dtype))
