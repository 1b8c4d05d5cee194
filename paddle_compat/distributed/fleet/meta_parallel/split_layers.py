"""Tensor parallelism: layers whose weights are split evenly among the ranks of a group."""

from contextlib import nullcontext
from typing import Any

from ...._core.errors import RequirementError, at_user_line
from ...._core.state import state
from ...._core.tensor import Tensor
from ....nn import Layer
from ....nn import functional as F
from ....nn.initializer import Constant
from ...communication import Group
from ..random_streams import get_rng_state_tracker
from ..topology import current_groups
from .split_ops import (
    _c_concat,
    _c_identity,
    _c_lookup_table,
    _c_softmax_with_cross_entropy,
    _c_split,
    _mp_allreduce,
)

__all__ = ["ColumnParallelLinear", "ParallelCrossEntropy", "RowParallelLinear", "VocabParallelEmbedding"]


class SplitLayer(Layer):
    #: Toolkits' subclasses read these switches, which only tune Paddle's engine.
    mp_async_allreduce = mp_skip_c_identity = mp_fused_linear_param_grad_add = False
    linear = staticmethod(F.linear)

    def __init__(self, mp_group: Group | None, name: str | None) -> None:
        super().__init__()
        group = self.model_parallel_group = mp_group or current_groups().get_model_parallel_group()
        self.world_size, self.rank, self.is_mp, self._name = group.nranks, group.rank, group.nranks > 1, name

    def _share_of(self, size: int, argument: str) -> int:
        if size % self.world_size:
            message = f"{argument} is {size}, which can't be split evenly among {self.world_size} ranks."
            raise RequirementError(at_user_line(message))
        return size // self.world_size

    def _part(self, shape: list[int], attr: Any, axis: int, is_bias: bool = False) -> Any:
        """This rank's part of a parameter, drawn from a stream of its own."""
        draws_apart = self.is_mp and not state.static
        with get_rng_state_tracker().rng_state() if draws_apart else nullcontext():
            parameter = self.create_parameter(shape, attr, self._dtype, is_bias)
        if self.is_mp:
            parameter.is_distributed, parameter.split_axis = True, axis
            parameter._split_group = self.model_parallel_group
        return parameter


class VocabParallelEmbedding(SplitLayer):
    """Each rank has a run of the rows, and all get the whole result."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        weight_attr: Any = None,
        mp_group: Group | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(mp_group, name)
        rows = self._share_of(num_embeddings, "num_embeddings")
        self.num_embeddings = self.origin_num_embeddings = num_embeddings
        self.vocab_start_index, self._size = self.rank * rows, [rows, embedding_dim]
        self._weight_attr, self.weight = weight_attr, self._part(self._size, weight_attr, 0)

    def forward(self, x: Tensor) -> Tensor:
        if not self.is_mp:
            return F.embedding(x, self.weight)
        own = _c_lookup_table(self.weight, x, self.vocab_start_index, self.num_embeddings)
        return _mp_allreduce(own, group=self.model_parallel_group)


class ColumnLinear(SplitLayer):
    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: Any = None,
        has_bias: bool | None = None,
        gather_output: bool = True,
        fuse_matmul_bias: bool = False,
        mp_group: Group | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(mp_group, name)
        self.gather_output, self.fuse_matmul_bias = gather_output, fuse_matmul_bias
        width = self.output_size_per_partition = self._share_of(out_features, "out_features")
        self._weight_attr, self.weight = weight_attr, self._part([in_features, width], weight_attr, 1)
        self.bias = self._part([width], Constant(0.0), 0, is_bias=True) if has_bias else None


class ColumnParallelLinear(ColumnLinear):
    """Each rank computes a run of the outputs. Without `gather_output`, it keeps only those."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.is_mp:
            return self.linear(x, self.weight, self.bias)
        own = self.linear(_c_identity(x, self.model_parallel_group), self.weight, self.bias)
        return _c_concat(own, self.model_parallel_group) if self.gather_output else own


class RowLinear(SplitLayer):
    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: Any = None,
        has_bias: bool = True,
        input_is_parallel: bool = False,
        fuse_matmul_bias: bool = False,
        mp_group: Group | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(mp_group, name)
        self.in_features, self.out_features = in_features, out_features
        self.input_is_parallel, self.fuse_matmul_bias = input_is_parallel, fuse_matmul_bias
        rows = self.input_size_per_partition = self._share_of(in_features, "in_features")
        self._weight_attr, self.weight = weight_attr, self._part([rows, out_features], weight_attr, 0)
        self.bias = (
            self.create_parameter([out_features], Constant(0.0), self._dtype, True) if has_bias else None
        )


class RowParallelLinear(RowLinear):
    """Each rank takes a run of the inputs, or with `input_is_parallel` is given only those. All get the sum."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.is_mp:
            return self.linear(x, self.weight, self.bias)
        own = x if self.input_is_parallel else _c_split(x, self.model_parallel_group)
        total = _mp_allreduce(self.linear(own, self.weight), group=self.model_parallel_group)
        return total if self.bias is None else total + self.bias


class ParallelCrossEntropy(SplitLayer):
    """Each row's softmax cross entropy, where each rank has a run of the classes' logits."""

    def __init__(
        self, mp_group: Group | None = None, name: str | None = None, ignore_index: int = -100
    ) -> None:
        super().__init__(mp_group, name)
        self.name, self.ignore_index = name, ignore_index

    def forward(self, input: Tensor, label: Tensor) -> Tensor:
        group = self.model_parallel_group
        return _c_softmax_with_cross_entropy(input, label, group, ignore_index=self.ignore_index)
