"""Tensors that are spread over a mesh of ranks, on torch's DTensor."""

from ..._core.namespace import lazy_names as _lazy_names
from .dist_model import *
from .mesh import *
from .optimizers import *
from .tensors import *

__getattr__ = _lazy_names(__name__)
