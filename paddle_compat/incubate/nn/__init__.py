"""Fused layers."""

from . import functional
from ..._core.namespace import lazy_names as _lazy_names
from .fused_blocks import *
from .fused_linear import *

__getattr__ = _lazy_names(__name__)
