"""Fleet: turning a one-process training program into one rank of a job."""

from typing import TYPE_CHECKING

from ..._core.namespace import lazy_names as _lazy_names
from .host_collectives import UtilBase as UtilBase
from .job import Fleet as Fleet
from .job import fleet as fleet
from .role_maker import PaddleCloudRoleMaker as PaddleCloudRoleMaker
from .role_maker import Role as Role
from .role_maker import UserDefinedRoleMaker as UserDefinedRoleMaker
from .strategy import DistributedStrategy as DistributedStrategy
from .topology import CommunicateTopology as CommunicateTopology
from .topology import HybridCommunicateGroup as HybridCommunicateGroup

init, distributed_optimizer, minimize = fleet.init, fleet.distributed_optimizer, fleet.minimize
worker_index = rank = fleet.worker_index
worker_num = nranks = world_size = fleet.worker_num
worker_endpoints, barrier_worker = fleet.worker_endpoints, fleet.barrier_worker
is_worker, is_first_worker, is_server = fleet.is_worker, fleet.is_first_worker, fleet.is_server
distributed_model, get_hybrid_communicate_group = fleet.distributed_model, fleet.get_hybrid_communicate_group
distributed_scaler, local_rank, util = fleet.distributed_scaler, fleet.local_rank, fleet.util
init_worker, stop_worker = fleet.init_worker, fleet.stop_worker
init_server, run_server = fleet.init_server, fleet.run_server
server_num, server_index, server_endpoints = fleet.server_num, fleet.server_index, fleet.server_endpoints
save_persistables, save_inference_model = fleet.save_persistables, fleet.save_inference_model
load_model = load_inference_model = fleet.load_model
_final_strategy = fleet._final_strategy

if TYPE_CHECKING:
    from ..._editor.distributed_fleet import *

__getattr__ = _lazy_names(
    __name__,
    {
        "io.slot_datasets": "DatasetBase InMemoryDataset QueueDataset",
        "io.slot_generators": """DataGenerator MultiSlotDataGenerator MultiSlotStringDataGenerator
            data_generator.data_generator.DataGenerator""",
        "distributed.fleet.meta_parallel.split_ops": """layers.mpu.mp_ops._c_concat
            layers.mpu.mp_ops._c_identity layers.mpu.mp_ops._c_lookup_table
            layers.mpu.mp_ops._c_softmax_with_cross_entropy layers.mpu.mp_ops._c_split
            layers.mpu.mp_ops._mp_allreduce layers.mpu.mp_layers.InnerOverlapLinear
            layers.mpu.mp_layers.MPScale""",
        "distributed.sharding.levels": """
            meta_optimizers.dygraph_optimizer.sharding_optimizer_stage2.ShardingOptimizerStage2""",
        "distributed.fleet.strategy_groups": """base.orthogonal_strategy.OrthogonalStrategy
            base.strategy_group.DPGroup base.strategy_group.MPGroup base.strategy_group.PPGroup
            base.strategy_group.ShardingGroup base.strategy_group.StrategyGroupBase""",
        "distributed.fleet.utils.recomputation": """recompute.recompute.check_recompute_necessary
            recompute.recompute.detach_variable recompute.recompute.switch_rng_state_tracker""",
        "distributed.fleet.role_maker": "base.role_maker.RoleMakerBase",
        "distributed.fleet.meta_parallel": "layers.mpu.random.MODEL_PARALLEL_RNG",
        "distributed.fleet.utils": """recompute.recompute.recompute
            recompute.recompute.recompute_sequential recompute.recompute_hybrid.recompute_hybrid""",
    },
)
