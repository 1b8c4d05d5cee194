"""Making the ranks of a hybrid job agree on their parameters, inputs and gradients."""

from collections.abc import Iterable
from typing import Any

import torch
import torch.distributed as dist

from ...._core.place import current_device
from ...._core.tensor import Tensor
from ....amp.grad_scaler import parameters_of
from ....nn import Layer
from ...buckets import BUCKET_BYTES, average_gradients, sum_gradients
from ...communication import Group, broadcast
from ...data_parallel import sync_params_buffers
from ..topology import HybridCommunicateGroup

obtain_optimizer_parameters_list = parameters_of


def unwrap_optimizer(optimizer: Any, optimizer_instances: Any = ()) -> Any:
    while isinstance(optimizer, optimizer_instances):
        optimizer = optimizer._inner_opt
    return optimizer


def _from_first(model: Layer, group: Group, is_model_parallel: bool = False) -> None:
    if group.nranks > 1:
        sync_params_buffers(model, group, group.ranks[0], is_model_parallel)


def broadcast_mp_parameters(model: Layer, hcg: HybridCommunicateGroup) -> None:
    _from_first(model, hcg.get_model_parallel_group(), is_model_parallel=True)


def broadcast_dp_parameters(model: Layer, hcg: HybridCommunicateGroup) -> None:
    _from_first(model, hcg.get_data_parallel_group())


def broadcast_sharding_parameters(model: Layer, hcg: HybridCommunicateGroup) -> None:
    _from_first(model, hcg.get_sharding_parallel_group())


def broadcast_sep_parameters(model: Layer, hcg: HybridCommunicateGroup) -> None:
    _from_first(model, hcg.get_sep_parallel_group())


def broadcast_input_data(hcg: HybridCommunicateGroup, *inputs: Any, **kwargs: Any) -> tuple[Any, Any]:
    """Change each tensor, in place, to the one that the first rank of the model-parallel group has."""
    group = hcg.get_model_parallel_group()
    tensors = [x for x in (*inputs, *(kwargs[key] for key in sorted(kwargs))) if isinstance(x, Tensor)]
    if group.nranks > 1:
        shapes = [[x._t.shape for x in tensors]]
        dist.broadcast_object_list(shapes, group.ranks[0], group.process_group)
        for tensor, shape in zip(tensors, shapes[0], strict=True):
            value = tensor._t
            if group.rank:  # Its memory may be shared with the rest of a batch.
                value.data = torch.empty(shape, dtype=value.dtype, device=current_device())
            elif value.device != current_device():
                value.data = value.data.to(current_device())
            broadcast(tensor, group.ranks[0], group)
    return inputs, kwargs


def fused_allreduce_gradients_with_group(
    parameter_list: Iterable[Any], group: Group | None, bucket_size: int = BUCKET_BYTES, scale: Any = None
) -> None:
    """Sum the gradients, times `scale`. Without one, that is their mean."""
    group = group or Group(0)
    sum_gradients(parameter_list, group, 1 / group.nranks if scale is None else float(scale), bucket_size)


def fused_allreduce_gradients(parameter_list: Iterable[Any], hcg: HybridCommunicateGroup | None) -> None:
    """Average the gradients over the replicas, and sum them over a sequence's parts. Without `hcg`, over all."""
    if hcg is None:
        average_gradients(parameter_list, Group(0))
    else:
        sum_gradients(parameter_list, hcg.get_dp_sep_parallel_group(), 1 / hcg.get_data_parallel_world_size())
