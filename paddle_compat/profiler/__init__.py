"""Paddle's profiler, on torch's."""

from .._core.namespace import lazy_names as _lazy_names
from .profiler import *
from .results import *

__getattr__ = _lazy_names(__name__)
