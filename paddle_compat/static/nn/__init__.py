"""Layers and control flow for static programs."""

from ..._core.namespace import lazy_names as _lazy_names
from .control_flow import *
from .dense import *
from .sequence import *
from .convolution import *
from .normalization import *

__getattr__ = _lazy_names(__name__)
