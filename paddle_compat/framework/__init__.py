"""Flags, places and the other process-wide settings."""

from typing import TYPE_CHECKING

from .._core.dtype import get_default_dtype as get_default_dtype
from .._core.dtype import set_default_dtype as set_default_dtype
from .._core.namespace import lazy_names as _lazy_names
from .._core.place import CPUPlace as CPUPlace
from .._core.place import CUDAPinnedPlace as CUDAPinnedPlace
from .._core.place import CUDAPlace as CUDAPlace
from .._core.random import seed as seed
from .._graph.modes import in_dynamic_mode as in_dynamic_mode
from .flags import *
from .places import *

if TYPE_CHECKING:
    from .._editor.framework import *

__getattr__ = _lazy_names(
    __name__, {"_graph.block": "Block", "_graph.program": "Program", "_graph.variable": "Variable"}
)
