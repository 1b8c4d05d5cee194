"""Choosing the wrapper for a dygraph model."""

from collections.abc import Callable

from ...amp import decorate
from ...nn import Layer
from ..data_parallel import DataParallel
from .meta_parallel import PipelineParallel, SegmentParallel, ShardingParallel, TensorParallel
from .strategy import DistributedStrategy
from .topology import HybridCommunicateGroup, ParallelMode

_WRAPPERS: dict[int, Callable[..., Layer]] = {
    ParallelMode.TENSOR_PARALLEL: TensorParallel,
    ParallelMode.PIPELINE_PARALLEL: PipelineParallel,
    ParallelMode.SHARDING_PARALLEL: ShardingParallel,
    ParallelMode.SEGMENT_PARALLEL: SegmentParallel,
}


def wrapped_model(model: Layer, hcg: HybridCommunicateGroup, strategy: DistributedStrategy) -> Layer:
    amp = strategy.amp_configs
    if strategy.amp and (amp["use_pure_fp16"] or amp["use_pure_bf16"]):
        decorate(model, level="O2", dtype="float16" if amp["use_pure_fp16"] else "bfloat16")
    if wrapper := _WRAPPERS.get(hcg.get_parallel_mode()):
        return wrapper(model, hcg, strategy)
    sizes = strategy.fuse_grad_size_in_MB, strategy.last_comm_group_size_MB
    return DataParallel(model, None, *sizes, strategy.find_unused_parameters)
