"""In Paddle 3, functions and layers that behave as torch's do. Before 2.5, helpers for Python 2."""

from .._core.namespace import lazy_names as _lazy_names
from .functions import *
from .proxy import *
from .text import *

__getattr__ = _lazy_names(__name__)
