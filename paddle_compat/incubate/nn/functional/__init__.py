"""Fused layers as functions."""

from ...._core.namespace import lazy_names as _lazy_names
from ....tensor._signatures import follow_releases as _follow_releases
from .attention import *
from .backward_steps import *
from .blocks import *
from .experts import *
from .fused_gemm import *
from .pointwise import *

_follow_releases(__name__)
__getattr__ = _lazy_names(__name__)
