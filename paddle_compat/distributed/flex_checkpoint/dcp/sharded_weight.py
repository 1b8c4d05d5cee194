"""A rank's part of a tensor, with its place in the whole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...._core.checks import check_axis, require
from ...._core.dtype import dtype_name
from ...._core.tensor import Tensor
from ...communication import Group
from ...fleet.topology import current_groups
from ...optimizer_wrapper import innermost
from .metadata import LocalTensorMetadata

__all__ = ["ShardedStateDict", "ShardedWeight", "build_sharded_state_dict", "shard_weight"]


@dataclass(eq=False)
class ShardedWeight:
    key: str
    local_tensor: Tensor
    local_shape: Sequence[int]
    global_shape: Sequence[int]
    global_offset: Sequence[int]
    is_flattened: bool = False
    #: With `is_flattened`, the run of the part's elements that `local_tensor` holds.
    flattened_range: slice | None = None

    def _described(self) -> LocalTensorMetadata:
        run = self.flattened_range and (self.flattened_range.start, self.flattened_range.stop)
        offset, shape, dtype = (
            tuple(self.global_offset),
            tuple(self.local_shape),
            dtype_name(self.local_tensor.dtype),
        )
        return LocalTensorMetadata(offset, shape, dtype, tuple(self.global_shape), self.is_flattened, run)


ShardedStateDict = dict[str, ShardedWeight]


def make_replicated_sharded_weight(key: str, tensor: Tensor) -> ShardedWeight:
    return ShardedWeight(key, tensor, tuple(tensor.shape), tuple(tensor.shape), (0,) * tensor.ndim)


def shard_weight(key: str, weight: Tensor, axis: int, group: Group) -> ShardedWeight:
    """`weight` is this rank's run of a tensor that `group` splits evenly along `axis`."""
    axis, shape, offset = check_axis(axis, weight.ndim), list(weight.shape), [0] * weight.ndim
    offset[axis], shape[axis] = shape[axis] * max(group.rank, 0), shape[axis] * group.nranks
    return ShardedWeight(key, weight, tuple(weight.shape), tuple(shape), tuple(offset))


def make_tp_sharded_weight_for_checkpoint(
    key: str, tensor: Tensor, tensor_parallel_axis: int = 0
) -> ShardedWeight:
    group = getattr(tensor, "_split_group", None) or current_groups().get_model_parallel_group()
    return shard_weight(key, tensor, tensor_parallel_axis, group)


def build_sharded_state_dict(
    state_dict: Mapping[str, Tensor], shard_rules: Mapping[str, int] | None = None, prefix: str = ""
) -> ShardedStateDict:
    """`shard_rules` gives the axis of each tensor that tensor parallelism splits."""
    return {
        prefix + key: make_tp_sharded_weight_for_checkpoint(prefix + key, tensor, shard_rules[key])
        if shard_rules and key in shard_rules
        else make_replicated_sharded_weight(prefix + key, tensor)
        for key, tensor in state_dict.items()
    }


def create_sharded_weight_with_new_local(
    new_key: str, new_local_tensor: Tensor, reference_tensor: ShardedWeight
) -> ShardedWeight:
    shape, wanted = list(new_local_tensor.shape), list(reference_tensor.local_shape)
    require(shape == wanted, f"{new_key} has the shape {shape}, but {reference_tensor.key} has {wanted}.")
    return replace(reference_tensor, key=new_key, local_tensor=new_local_tensor)


def sharded_optimizer_state(optimizer: Any, model: ShardedStateDict) -> ShardedStateDict:
    """Each accumulator under its parameter's key, as `linear.weight.moment1_0`. A master weight is `.w_0`."""
    inner, found = innermost(optimizer), {}
    weights = {weight.local_tensor.name: weight for _, weight in sorted(model.items(), reverse=True)}
    owners = weights | {master.name: weights[name] for name, master in inner._master_weights.items()}
    kinds = {f"{kind}_0": made for kind, made in inner._accumulators.items()} | {"w_0": inner._master_weights}
    for kind, made in kinds.items():
        for owner, tensor in made.items():
            key = f"{owners[owner].key}.{kind}"
            found[key] = (
                make_replicated_sharded_weight(key, tensor)
                if "_pow_acc" in kind
                else create_sharded_weight_with_new_local(key, tensor, owners[owner])
            )
    return found
