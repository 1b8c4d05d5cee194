"""Dygraph models that are split among ranks: within their layers, or into a pipeline's stages."""

from ...._core.namespace import lazy_names as _lazy_names
from ..random_streams import *
from .pipeline_layer import *
from .pipeline_parallel import *
from .split_layers import *
from .wrappers import *

__getattr__ = _lazy_names(
    __name__,
    {
        "distributed.fleet.meta_parallel": "parallel_layers.pp_layers.SegmentLayers",
        "distributed.fleet.meta_parallel.pipeline_layer": "parallel_layers.pp_layers.PipelineLayerChunk",
        "distributed.sharding.levels": """sharding.group_sharded_utils.Type sharding.sharding_stage2.ShardingStage2
            sharding.sharding_utils.ShardingScaler""",
        "distributed.sharding": """sharding.group_sharded_optimizer_stage2.GroupShardedOptimizerStage2
            sharding.group_sharded_stage2.GroupShardedStage2 sharding.group_sharded_stage3.GroupShardedStage3
            sharding.group_sharded_utils.GroupShardedScaler""",
    },
)
