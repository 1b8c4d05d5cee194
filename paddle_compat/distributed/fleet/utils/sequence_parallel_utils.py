"""Sequence parallelism: between split layers, each rank keeps only its run of the first axis."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from ...._core.checks import require
from ...._core.tensor import Tensor, wrap
from ...._ops import ops
from ...._ops.collective import reduced
from ....nn import Layer
from ....nn.functional import linear
from ...communication import Group
from ..meta_parallel.split_layers import ColumnLinear, RowLinear
from ..meta_parallel.split_ops import _c_concat, _c_split
from ..topology import current_groups

_hooked = WeakIdKeyDictionary()


def _group() -> Group:
    return current_groups().get_model_parallel_group()


def _along(axis: int, function: Callable[[Tensor, Group], Tensor], x: Tensor) -> Tensor:
    """A function of the last axis, applied to another."""
    return wrap(function(wrap(x._t.movedim(axis, -1)), _group())._t.movedim(-1, axis).contiguous())


def scatter(input: Tensor, axis: int = 0) -> Tensor:
    """This rank's run of a value that all have."""
    return _along(axis, _c_split, input)


def all_gather(input: Tensor, group: Group | None = None) -> Tensor:
    """The whole sequence, for a split layer: its gradient is summed over the ranks."""
    group = group or _group()
    return ops.c_allgather(input, ring_id=group.id, nranks=group.nranks)


def reduce_scatter(input: Tensor, group: Group | None = None) -> Tensor:
    """This rank's run of the sum over the ranks."""
    group = group or _group()
    return ops.c_reducescatter(input, ring_id=group.id, nranks=group.nranks)


class ScatterOp:
    apply = staticmethod(scatter)


class GatherOp:
    @staticmethod
    def apply(input: Tensor, axis: int = 0) -> Tensor:
        """The whole sequence, of which every rank computes the same function."""
        return _along(axis, _c_concat, input)


class AllGatherOp:
    apply = staticmethod(all_gather)


class ReduceScatterOp:
    apply = staticmethod(reduce_scatter)


class SPInnerOverlapLinear:
    @staticmethod
    def apply(x: Tensor, weight: Tensor, bias: Tensor | None, *switches_and_group: Any) -> Tensor:
        """The three switches before the group only tune Paddle's engine."""
        return linear(all_gather(x, switches_and_group[-1]), weight, bias)


def mark_as_sequence_parallel_parameter(parameter: Any) -> None:
    """Say that each rank applies this parameter to its own run, and so has a part of its gradient."""
    parameter.sequence_parallel = True


def is_sequence_parallel_parameter(parameter: Any) -> bool:
    return getattr(parameter, "sequence_parallel", False)


def register_sequence_parallel_allreduce_hooks(
    model: Layer, accumulation_steps: int, fuse_sequence_parallel_allreduce: bool
) -> None:
    """Sum the marked parameters' gradients over the ranks, in each backward pass."""
    if accumulation_steps <= 0:
        return
    for parameter in filter(is_sequence_parallel_parameter, model.parameters()):
        if parameter.trainable and parameter._t not in _hooked:
            _hooked[parameter._t] = True
            hook = partial(reduced, ring_id=_group().id)
            parameter._t.register_hook(torch.utils.hooks.unserializable_hook(hook))


class ColumnSequenceParallelLinear(ColumnLinear):
    """Takes a run of the sequence, and gives this rank's columns for all of it."""

    def forward(self, x: Tensor) -> Tensor:
        require(not self.gather_output, "ColumnSequenceParallelLinear needs gather_output=False.")
        return self.linear(all_gather(x, self.model_parallel_group), self.weight, self.bias)


class RowSequenceParallelLinear(RowLinear):
    """Takes this rank's columns for the whole sequence, and gives a run of it."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        require(self.input_is_parallel, "RowSequenceParallelLinear needs input_is_parallel=True.")
        if self.is_mp and self.bias is not None:
            mark_as_sequence_parallel_parameter(self.bias)

    def forward(self, x: Tensor) -> Tensor:
        own = reduce_scatter(self.linear(x, self.weight), self.model_parallel_group)
        return own if self.bias is None else own + self.bias
