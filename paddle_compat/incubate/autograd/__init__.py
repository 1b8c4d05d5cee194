"""Derivatives of functions, and the switch to Paddle's engine of primitive ops."""

from ..._core.namespace import lazy_names as _lazy_names
from .functional import *
from .primapi import *

__getattr__ = _lazy_names(
    __name__,
    {
        "incubate.autograd.functional": "utils.as_tensors",
    },
)
