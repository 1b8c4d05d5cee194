"""The whole tensors of a model that ranks share, one at a time."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import torch

from ...._core.checks import require
from ...._core.dtensors import whole
from ...._core.dtype import torch_dtype
from ...._core.place import current_device
from ...._core.tensor import Tensor, wrap
from ...communication import Group, broadcast
from ...communication.objects import gathered
from ..aoa.conversion import Conversion
from .metadata import LocalTensorMetadata
from .parts import Part, from_parts
from .sharded_weight import ShardedStateDict


def full_param(
    sharded_state_dict: ShardedStateDict,
    aoa_config: Mapping[str, Any] | None = None,
    *,
    process_group: Group | None = None,
    h_group: Group | None = None,
    v_group: Group | None = None,
    num_splits: int = 1,
    shard_idx: int = 0,
    memory_growth_threshold: int | None = None,
) -> Iterator[tuple[str, Tensor]]:
    """Names and copies. Every rank must go through to the end, and gets run `shard_idx` of `num_splits`."""
    require(0 <= shard_idx < num_splits, f"shard_idx must be in [0, {num_splits}), not {shard_idx}.")
    require((h_group is None) == (v_group is None), "Give both h_group and v_group, or neither.")
    groups = [h_group, v_group] if h_group and v_group else [process_group or Group(0)]
    here = [max(group.rank, 0) for group in groups]

    def fetch(name: str, place: LocalTensorMetadata, owner: list[int]) -> torch.Tensor:
        if owner == here:
            value = whole(sharded_state_dict[name].local_tensor._t.detach()).contiguous()
        else:
            shape = [len(range(*place.flattened_range))] if place.flattened_range else place.local_shape
            value = torch.empty(shape, dtype=torch_dtype(place.dtype), device=current_device())
        for axis, group in enumerate(groups):
            if group.nranks > 1 and owner[axis + 1 :] == here[axis + 1 :]:
                broadcast(wrap(value), group.ranks[owner[axis]], group)
        return value

    held = [(name, weight._described(), here) for name, weight in sharded_state_dict.items()]
    for group in groups:
        held = [item for own in gathered(held, group) for item in own]
    parts: dict[str, list[Part]] = defaultdict(list)
    for name, place, owner in held:
        parts[name].append((place, partial(fetch, name, place, owner)))
    conversion = Conversion(aoa_config or {}, {name: from_parts(name, own) for name, own in parts.items()})
    names = sorted(conversion.results())
    wanted = {names[i] for i in np.array_split(np.arange(len(names)), num_splits)[shard_idx]}
    for name in names:
        value = conversion.read(name)
        if name in wanted:
            yield name, wrap(value.clone(memory_format=torch.contiguous_format))
