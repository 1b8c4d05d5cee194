"""Jobs with several ranks, on torch.distributed."""

from .._core.namespace import lazy_names as _lazy_names
from .communication import *
from .communication import stream
from .environment import *

__getattr__ = _lazy_names(
    __name__,
    {
        "distributed.data_parallel": "DataParallel",
        "distributed.fleet.topology": "ParallelMode",
        "io.slot_datasets": "InMemoryDataset QueueDataset",
        "distributed.spawning": "spawn",
        "distributed.split_layers": "split",
        "distributed.gloo": "gloo_barrier gloo_init_parallel_env gloo_release",
    },
)
