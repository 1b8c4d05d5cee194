"""Nested structures, version checks, the weights cache and DLPack."""

from .._core.namespace import lazy_names as _lazy_names
from .arguments import *
from .installation import *
from .nests import *

__getattr__ = _lazy_names(__name__)
