"""Fused layers."""

from ..._core.namespace import lazy_names as _lazy_names
from . import functional
from .fused_blocks import *
from .fused_linear import *

__getattr__ = _lazy_names(__name__, {"nn.dropout": "FusedDropout"})
