"""Fused layers."""

from typing import TYPE_CHECKING

from ..._core.namespace import lazy_names as _lazy_names
from ...tensor._signatures import follow_releases as _follow_releases
from . import functional
from .fused_blocks import *
from .fused_linear import *

if TYPE_CHECKING:
    from ..._editor.incubate_nn import *

_follow_releases(__name__)
__getattr__ = _lazy_names(__name__, {"nn.dropout": "FusedDropout"})
