"""Checkpoints that a job of any size and layout can resume from, on torch.distributed.checkpoint."""

from ..._core.namespace import lazy_names as _lazy_names
from .state_dicts import *

__getattr__ = _lazy_names(__name__)
