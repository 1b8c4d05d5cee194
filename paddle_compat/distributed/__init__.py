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
            to_static unshard_dtensor""",
        "distributed.checkpoint": "load_state_dict save_state_dict",
        "distributed.data_parallel": "DataParallel",
        "distributed.fleet.topology": "ParallelMode",
        "io.slot_datasets": "InMemoryDataset QueueDataset",
        "distributed.environment": "parallel_helper._is_parallel_ctx_initialized",
        "distributed.communication.group": "collective._get_default_group collective._get_global_group",
        "distributed.spawning": "spawn",
        "distributed.split_layers": "split",
        "distributed.gloo": "gloo_barrier gloo_init_parallel_env gloo_release",
    },
)
