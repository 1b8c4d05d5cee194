"""Fused layers as functions."""

from ...._core.namespace import lazy_names as _lazy_names
from .attention import *
from .blocks import *
from .fused_gemm import *
from .pointwise import *

__getattr__ = _lazy_names(__name__)
