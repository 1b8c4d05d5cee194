"""Tensors that are spread over a mesh of ranks, on torch's DTensor."""

from ..._core.namespace import lazy_names as _lazy_names
from .dist_model import *
from .loader import *
from .local import *
from .mesh import *
from .optimizers import *
from .parallelization import *
from .plans import *
from .tensors import *

__getattr__ = _lazy_names(__name__)
