"""Layers."""

from .._core.namespace import lazy_names as _lazy_names
from . import functional, initializer
from .base_layer import Layer
from .dense import *

__getattr__ = _lazy_names(__name__)
