"""Layers as functions."""

from ..._core.namespace import lazy_names as _lazy_names
from .activation import *
from .classification import *
from .conv import *
from .dense import *
from .regression import *

__getattr__ = _lazy_names(__name__)
