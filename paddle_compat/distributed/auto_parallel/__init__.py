"""Tensors that are spread over a mesh of ranks, on torch's DTensor."""

from ..._core.namespace import lazy_names as _lazy_names
from .dist_model import *
from .loader import *
from .local import *
from .mesh import *
from .optimizers import *
from .parallelization import *
from .plans import *
from .tensors import *

__getattr__ = _lazy_names(
    __name__,
    {
        "distributed.auto_parallel.local": "api.dtensor_from_local api.dtensor_to_local api.is_dist_tensor",
        "distributed.auto_parallel.mesh": "api.split_mesh moe_utils._cal_local_shape",
        "distributed.auto_parallel.recomputation": "recompute interface.recompute",
        "distributed.auto_parallel.loader": "api.ShardDataloader",
        "distributed.auto_parallel.plans": "intermediate.tensor_parallel.PlanBase",
        "distributed.auto_parallel.parallelization": """interface.create_mesh intermediate.parallelize.parallelize_model
            intermediate.parallelize.parallelize_optimizer""",
    },
)
