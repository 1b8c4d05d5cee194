# Written by tools/editor_stubs.py.
import paddle_compat.distributed.auto_parallel as auto_parallel
import paddle_compat.distributed.checkpoint as checkpoint
import paddle_compat.distributed.communication as communication
import paddle_compat.distributed.fleet as fleet
import paddle_compat.distributed.flex_checkpoint as flex_checkpoint
import paddle_compat.distributed.io as io
import paddle_compat.distributed.launch as launch
import paddle_compat.distributed.passes as passes
import paddle_compat.distributed.sharding as sharding
from ..distributed.auto_parallel import (DistAttr, DistModel, Partial, Placement, ProcessMesh, ReduceType,
    Replicate, Shard, ShardingStage1, Strategy, dtensor_from_fn, reshard, shard_layer, shard_optimizer,
    shard_scaler, shard_tensor, to_static, unshard_dtensor)
from ..distributed.checkpoint import (load_state_dict, save_state_dict)
from ..distributed.communication import (stream)
from ..distributed.data_parallel import (DataParallel)
from ..distributed.fleet.topology import (ParallelMode)
from ..distributed.gloo import (gloo_barrier, gloo_init_parallel_env, gloo_release)
from ..distributed.spawning import (spawn)
from ..distributed.split_layers import (split)
from ..io.slot_datasets import (InMemoryDataset, QueueDataset)
__all__ = ["DataParallel", "DistAttr", "DistModel", "InMemoryDataset", "ParallelMode", "Partial", "Placement",
    "ProcessMesh", "QueueDataset", "ReduceType", "Replicate", "Shard", "ShardingStage1", "Strategy",
    "auto_parallel", "checkpoint", "communication", "dtensor_from_fn", "fleet", "flex_checkpoint",
    "gloo_barrier", "gloo_init_parallel_env", "gloo_release", "io", "launch", "load_state_dict", "passes",
    "reshard", "save_state_dict", "shard_layer", "shard_optimizer", "shard_scaler", "shard_tensor",
    "sharding", "spawn", "split", "stream", "to_static", "unshard_dtensor"]
