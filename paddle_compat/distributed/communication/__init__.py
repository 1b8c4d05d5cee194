"""Collectives and point-to-point messages, and the groups that they run in."""

from ..._core.namespace import lazy_names as _lazy_names
from . import stream
from .group import *
from .objects import *
from .tasks import ReduceOp
from .tensors import *

__getattr__ = _lazy_names(
    __name__,
    {
        "distributed.communication.tasks": "reduce._get_reduce_op",
    },
)
