# Written by tools/editor_stubs.py.
from ..distributed import (communication, fleet, io, launch, passes)
from ..distributed.communication import (stream)
from ..distributed.data_parallel import (DataParallel)
from ..distributed.fleet.topology import (ParallelMode)
from ..distributed.gloo import (gloo_barrier, gloo_init_parallel_env, gloo_release)
from ..distributed.spawning import (spawn)
from ..distributed.split_layers import (split)
from ..io.slot_datasets import (InMemoryDataset, QueueDataset)
__all__ = ["DataParallel", "InMemoryDataset", "ParallelMode", "QueueDataset", "communication", "fleet",
    "gloo_barrier", "gloo_init_parallel_env", "gloo_release", "io", "launch", "passes", "spawn", "split",
    "stream"]
