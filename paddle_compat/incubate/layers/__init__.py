"""Layers for recommendation models, which 1.x kept in `fluid.contrib.layers`."""

from ..._core.namespace import lazy_names as _lazy_names
from . import nn
from .nn import *

__all__ = nn.__all__
__getattr__ = _lazy_names(__name__)
