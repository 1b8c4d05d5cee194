"""Jobs with several ranks, on torch.distributed."""

from .._core.namespace import lazy_names as _lazy_names
from .environment import *

__getattr__ = _lazy_names(__name__)
