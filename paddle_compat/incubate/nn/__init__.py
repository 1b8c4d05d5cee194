"""Fused layers."""

from ..._core.namespace import lazy_names as _lazy_names
from .fused_linear import *
from . import functional
from .fused_blocks import *

__getattr__ = _lazy_names(__name__)
