"""The optimizers of 1.x. They take `parameter_list` and `regularization`, and a variable as the rate."""

from ..._core.namespace import lazy_names as _lazy_names
from ...optimizer.wrappers import *
from .averaging import *
from .base import *
from .classic import *
from .retired import *

__getattr__ = _lazy_names(
    __name__,
    {
        "distributed.fleet.meta_optimizers": "DGCMomentumOptimizer",
        "distributed.fleet.pipeline.optimizer": "PipelineOptimizer",
    },
)
