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
from ..distributed.alignment import (in_auto_parallel_align_mode)
from ..distributed.auto_parallel import (ColWiseParallel, ConvParallel, DistAttr, DistModel, LocalLayer,
    Partial, Placement, PrepareLayerInput, PrepareLayerOutput, ProcessMesh, ReduceType, Replicate,
    RowWiseParallel, SequenceParallelBegin, SequenceParallelDisable, SequenceParallelEnable,
    SequenceParallelEnd, Shard, ShardingStage1, ShardingStage2, ShardingStage3, SplitPoint, Strategy,
    dtensor_from_fn, get_mesh, local_map, parallelize, reshard, set_mesh, shard_dataloader, shard_layer,
    shard_optimizer, shard_scaler, shard_tensor, to_static, unshard_dtensor)
from ..distributed.checkpoint import (load_merged_state_dict, load_state_dict, save_state_dict)
from ..distributed.communication import (stream)
from ..distributed.data_parallel import (DataParallel)
from ..distributed.fleet.topology import (ParallelMode)
from ..distributed.flex_checkpoint.dcp.sharded_weight import (ShardedStateDict, ShardedWeight,
    build_sharded_state_dict, shard_weight)
from ..distributed.gloo import (gloo_barrier, gloo_init_parallel_env, gloo_release)
from ..distributed.spawning import (spawn)
from ..distributed.split_layers import (split)
from ..io.slot_datasets import (InMemoryDataset, QueueDataset)
__all__ = ["ColWiseParallel", "ConvParallel", "DataParallel", "DistAttr", "DistModel", "InMemoryDataset",
    "LocalLayer", "ParallelMode", "Partial", "Placement", "PrepareLayerInput", "PrepareLayerOutput",
    "ProcessMesh", "QueueDataset", "ReduceType", "Replicate", "RowWiseParallel", "SequenceParallelBegin",
    "SequenceParallelDisable", "SequenceParallelEnable", "SequenceParallelEnd", "Shard", "ShardedStateDict",
    "ShardedWeight", "ShardingStage1", "ShardingStage2", "ShardingStage3", "SplitPoint", "Strategy",
    "auto_parallel", "build_sharded_state_dict", "checkpoint", "communication", "dtensor_from_fn", "fleet",
    "flex_checkpoint", "get_mesh", "gloo_barrier", "gloo_init_parallel_env", "gloo_release",
    "in_auto_parallel_align_mode", "io", "launch", "load_merged_state_dict", "load_state_dict", "local_map",
    "parallelize", "passes", "reshard", "save_state_dict", "set_mesh", "shard_dataloader", "shard_layer",
    "shard_optimizer", "shard_scaler", "shard_tensor", "shard_weight", "sharding", "spawn", "split", "stream",
    "to_static", "unshard_dtensor"]
