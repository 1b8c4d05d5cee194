"""Tools for fleet jobs."""

from ...._core.namespace import lazy_names as _lazy_names
from .recomputation import *

__getattr__ = _lazy_names(__name__, {"distributed.fleet.utils.fs": "HDFSClient LocalFS"})
