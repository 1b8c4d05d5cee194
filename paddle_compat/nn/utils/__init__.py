"""Tools that act on a layer's parameters and their gradients."""

import sys as _sys

from ..._core.namespace import lazy_names as _lazy_names
from . import clipping
from .clipping import *
from .reparametrization import *
from .vectors import *

# Paddle has a module for each of these functions. As legacy paths, importing one would hide its function.
for _name in clipping.__all__:
    _sys.modules.setdefault(f"paddle.nn.utils.{_name}", clipping)

__getattr__ = _lazy_names(__name__)
