"""What `fleet.distributed_model` wraps a model in, when the job is more than data parallel."""

from typing import Any

from ....nn import Layer
from ...model_wrapper import ModelWrapper
from ..topology import HybridCommunicateGroup
from ..utils import hybrid_parallel_util as exchange

__all__ = ["MetaParallelBase", "SegmentParallel", "ShardingParallel", "TensorParallel"]


class MetaParallelBase(ModelWrapper):
    """Starts every copy of a parameter from the first rank's. The fleet optimizer's `step` joins the gradients."""

    def __init__(self, layers: Layer, hcg: HybridCommunicateGroup, strategy: Any = None) -> None:
        super().__init__(layers, "meta_parallel_base")
        self._hcg, self._strategy = hcg, strategy
        exchange.broadcast_mp_parameters(layers, hcg)
        exchange.broadcast_sep_parameters(layers, hcg)
        exchange.broadcast_sharding_parameters(layers, hcg)
        exchange.broadcast_dp_parameters(layers, hcg)


class ShardingParallel(MetaParallelBase):
    pass


class SegmentParallel(MetaParallelBase):
    pass


class TensorParallel(MetaParallelBase):
    """Every rank of a split layer gets the first one's input tensors, unless `need_broadcast_data` is off."""

    def forward(self, *inputs: Any, **kwargs: Any) -> Any:
        if self._strategy is None or self._strategy.hybrid_configs["mp_configs"].need_broadcast_data:
            exchange.broadcast_input_data(self._hcg, *inputs, **kwargs)
        return self._layers(*inputs, **kwargs)
