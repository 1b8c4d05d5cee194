"""Gradients in dygraph mode, on torch's autograd."""

from .._core.namespace import lazy_names as _lazy_names
from ..tensor.gradients import *
from .derivatives import *
from .py_layer import *
from .reverse import *

__getattr__ = _lazy_names(__name__)
