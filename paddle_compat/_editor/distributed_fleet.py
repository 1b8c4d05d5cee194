# Written by tools/editor_stubs.py.
import paddle_compat.distributed.fleet.meta_parallel as meta_parallel
import paddle_compat.distributed.fleet.pipeline as pipeline
import paddle_compat.distributed.fleet.servers as servers
import paddle_compat.distributed.fleet.utils as utils
from ..distributed.fleet.host_collectives import (UtilBase)
from ..distributed.fleet.job import (Fleet, fleet)
from ..distributed.fleet.role_maker import (PaddleCloudRoleMaker, Role, UserDefinedRoleMaker)
from ..distributed.fleet.strategy import (DistributedStrategy)
from ..distributed.fleet.topology import (CommunicateTopology, HybridCommunicateGroup)
from ..io.slot_datasets import (DatasetBase, InMemoryDataset, QueueDataset)
from ..io.slot_generators import (DataGenerator, MultiSlotDataGenerator, MultiSlotStringDataGenerator)
__all__ = ["CommunicateTopology", "DataGenerator", "DatasetBase", "DistributedStrategy", "Fleet",
    "HybridCommunicateGroup", "InMemoryDataset", "MultiSlotDataGenerator", "MultiSlotStringDataGenerator",
    "PaddleCloudRoleMaker", "QueueDataset", "Role", "UserDefinedRoleMaker", "UtilBase", "fleet",
    "meta_parallel", "pipeline", "servers", "utils"]
