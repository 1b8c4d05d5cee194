"""Layers with torch's arguments and weight layouts."""

from ..._core.namespace import lazy_names as _lazy_names
from . import functional
from .layers import *
from .transformer import *

__getattr__ = _lazy_names(__name__)
