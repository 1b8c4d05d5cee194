"""The first values of parameters."""

from ..._core.namespace import lazy_names as _lazy_names
from .base import *
from .drawn import *
from .fixed import *
from .scaled import *

__getattr__ = _lazy_names(__name__)
