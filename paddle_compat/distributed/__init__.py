"""Jobs with several ranks, on torch.distributed."""

from typing import TYPE_CHECKING

from .._core.namespace import lazy_names as _lazy_names
from .communication import *
from .communication import stream as stream
from .environment import *

if TYPE_CHECKING:
    from .._editor.distributed import *

__getattr__ = _lazy_names(
    __name__,
    {
        "distributed.auto_parallel": """DistAttr DistModel Partial Placement ProcessMesh ReduceType Replicate Shard
            ShardingStage1 Strategy dtensor_from_fn reshard shard_layer shard_optimizer shard_scaler shard_tensor
            to_static unshard_dtensor ShardingStage2 ShardingStage3 LocalLayer local_map get_mesh set_mesh
            shard_dataloader parallelize ColWiseParallel RowWiseParallel ConvParallel PrepareLayerInput
            PrepareLayerOutput SequenceParallelBegin SequenceParallelDisable SequenceParallelEnable
            SequenceParallelEnd SplitPoint""",
        "distributed.flex_checkpoint.dcp.sharded_weight": """ShardedStateDict ShardedWeight
            build_sharded_state_dict shard_weight""",
        "distributed.flex_checkpoint.dcp.files": "flex_checkpoint.dcp.utils.flatten_state_dict",
        "distributed.checkpoint": "load_merged_state_dict load_state_dict save_state_dict",
        "distributed.data_parallel": "DataParallel",
        "distributed.fleet.topology": "ParallelMode",
        "io.slot_datasets": "InMemoryDataset QueueDataset",
        "distributed.environment": "parallel_helper._is_parallel_ctx_initialized",
        "distributed.communication.group": "collective._get_default_group collective._get_global_group",
        "distributed.alignment": "in_auto_parallel_align_mode",
        "distributed.experts": """models.moe.utils._assign_pos models.moe.utils._limit_by_capacity
            models.moe.utils._number_count models.moe.utils._prune_gate_by_capacity models.moe.utils._random_routing
            utils.moe_utils.global_gather utils.moe_utils.global_scatter""",
        "distributed.spawning": "spawn",
        "distributed.split_layers": "split",
        "distributed.gloo": "gloo_barrier gloo_init_parallel_env gloo_release",
    },
)
