"""What `fleet.distributed_optimizer` gives in dygraph mode."""

from collections.abc import Sequence
from typing import Any

from ...._core.checks import check_choice
from ...._core.tensor import Tensor, wrap
from ....amp.grad_scaler import any_rank, parameters_of
from ...communication import ReduceOp, all_reduce, broadcast
from ...optimizer_wrapper import (
    OptimizerWrapper,
    Spread,
    clip_across,
    innermost,
    make_state,
)
from ...sharding.owners import DygraphShardingOptimizer
from ..topology import HybridCommunicateGroup, ParallelMode
from ..utils.hybrid_parallel_util import fused_allreduce_gradients

__all__ = ["DygraphShardingOptimizer", "HybridParallelOptimizer"]


def model_spreads(hcg: HybridCommunicateGroup) -> list[Spread]:
    """A parameter that several ranks of a layer or stages of a pipeline have is counted by the first."""
    split = hcg.get_model_parallel_group()
    return [
        (split, lambda p: p.is_distributed or split.rank == 0),
        (hcg.get_pipe_parallel_group(), lambda p: getattr(p, "is_firstly_shared", True)),
    ]


class HybridParallelOptimizer(OptimizerWrapper):
    """`step` averages the gradients over the replicas, unless DataParallel has, and then updates."""

    _hcg: Any = None
    _strategy: Any = None
    _dp_enable = _sharding_enable = _sep_enable = False

    def __init__(self, optimizer: Any, hcg: HybridCommunicateGroup, strategy: Any) -> None:
        if hasattr(optimizer, "_reduce_found_inf"):
            raise ValueError(f"This {type(optimizer).__name__} is already distributed. Use it as it is.")
        check_choice(strategy.hybrid_configs["mp_configs"].sync_mode, "sync_mode", ("broadcast", "average"))
        self._hcg, self._strategy = hcg, strategy
        is_split = hcg.get_parallel_mode() != ParallelMode.DATA_PARALLEL
        self._dp_enable = is_split and hcg.get_data_parallel_world_size() > 1
        self._sharding_enable = hcg.get_sharding_parallel_world_size() > 1
        self._sep_enable = hcg.get_sep_parallel_world_size() > 1
        super().__init__(DygraphShardingOptimizer(optimizer, hcg) if self._sharding_enable else optimizer)
        if is_split:
            clip_across(optimizer, *model_spreads(hcg))

    _reduce_found_inf = staticmethod(any_rank)

    def step(self) -> None:
        parameters = parameters_of(self)
        shared = parameters
        if self._sharding_enable:
            self._inner_opt.reduce_gradients(parameters)
            shared = self._inner_opt.filter_parameters(parameters)
        if self._dp_enable or self._sep_enable:
            fused_allreduce_gradients(shared, self._hcg)
        self._step(parameters)

    def _step(self, parameters_list: Sequence[Any]) -> None:
        """Update from gradients that are already averaged. `mp_configs` says which copies to keep from drifting."""
        configs, words = self._strategy.hybrid_configs["mp_configs"], self._strategy.sync_param_name
        copies = []
        if self._hcg.get_model_parallel_world_size() > 1:
            whole = (p for p in parameters_list if not (p.is_distributed or p.stop_gradient))
            copies = [p for p in whole if any(word in p.name for word in words)]
        if configs.sync_grad:
            self._agree([wrap(p._t.grad) for p in copies if p._t.grad is not None])
        self._update_inner()
        if not copies:
            return
        inner = innermost(self)
        masters = [inner._master_weights[p.name] for p in copies if p.name in inner._master_weights]
        if configs.sync_param:
            self._agree(copies + masters)
        for kind in ("moment1", "moment2") if configs.sync_moment else ():
            moments = inner._accumulators.get(inner._key(kind), {})
            self._agree([moments[x.name] for x in copies + masters if x.name in moments])

    def _agree(self, tensors: Sequence[Tensor]) -> None:
        group = self._hcg.get_model_parallel_group()
        for tensor in tensors:
            if self._strategy.hybrid_configs["mp_configs"].sync_mode == "broadcast":
                broadcast(tensor, group.ranks[0], group)
            else:
                all_reduce(tensor, ReduceOp.AVG, group)

    def state_dict(self) -> dict[str, Any]:
        if not self._sharding_enable and hasattr(self._inner_opt, "_create_accumulators"):
            make_state(self, parameters_of(self))
        return self._inner_opt.state_dict()
