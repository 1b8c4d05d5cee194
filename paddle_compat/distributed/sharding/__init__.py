"""Data parallelism in which each rank keeps only a part of the optimizer's state, the gradients or the weights."""

from ..._core.namespace import lazy_names as _lazy_names
from .levels import *
from .owners import GroupShardedOptimizerStage2
from .slices import GroupShardedStage3

__getattr__ = _lazy_names(__name__)
