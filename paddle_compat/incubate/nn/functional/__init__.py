"""Fused layers as functions."""

from ...._core.namespace import lazy_names as _lazy_names
from .fused_gemm import *
from .attention import *
from .blocks import *
from .pointwise import *

__getattr__ = _lazy_names(__name__)
